"""What the SQL tool needs of a database, and what it makes of the answers."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Protocol

MAX_VALUE_CHARACTERS = 1_000_000
MAX_RESULT_CHARACTERS = 2_000_000
# Any database with this table is Callboard's, or a copy of it, by whatever address it is reached.
OWN_TABLE = "tools_toolcall"
OWN_DATA = "This is Callboard's own data, which no tool may read."
TOO_SLOW = "The query took more than {:g} seconds."
TOO_LARGE = "The rows are too large. Select fewer or smaller columns."

Row = list[tuple[str, Any]]


@dataclass(frozen=True)
class Column:
    table: str
    name: str
    kind: str
    refers_to: str | None = None


class Database(Protocol):
    dialect: str

    def columns(self) -> list[Column]: ...

    def rows(self, query: str, most: int) -> list[Row]:
        """At most that many, within the limits above, or ToolError."""

    def close(self) -> None: ...


def describe(columns: Iterable[Column]) -> dict[str, str]:
    """One line for each table, by its name."""
    tables: dict[str, list[str]] = {}
    for column in columns:
        reference = f"references {column.refers_to}" if column.refers_to else ""
        words = [quoted(column.name), column.kind.lower(), reference]
        tables.setdefault(column.table, []).append(" ".join(filter(None, words)))
    return {table: f"{table}({', '.join(each)})" for table, each in tables.items()}


def quoted(name: str) -> str:
    return name if re.fullmatch(r"[a-z_][a-z0-9_]*", name) else '"' + name.replace('"', '""') + '"'


def answer(database: Database, query: str, most: int) -> dict[str, Any] | str:
    rows = list(map(_as_object, database.rows(query, most + 1)))
    if len(rows) > most:
        return {"rows": rows[:most], "note": f"Only the first {most} rows. There are more."}
    return {"rows": rows} if rows else "No rows match."


def _as_object(row: Row) -> dict[str, Any]:
    result: dict[str, Any] = {}
    for name, value in row:
        while name in result:  # A join gives two columns one name.
            name += "_"
        result[name] = value
    return result
