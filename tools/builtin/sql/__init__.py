"""The kind of tool that asks a database. Each row is one database."""

import asyncio
import re
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field, SecretStr, field_validator

from tools import ToolContext, ToolError, tool
from tools.builtin.sql.database import Database, answer, describe
from tools.definition import Tool
from tools.signature import with_options

# Past this, the model is told the tables' names, and asks for their columns.
MAX_SCHEMA_CHARACTERS = 3000
# One host and no other options, or the password could be sent somewhere that the row doesn't show.
POSTGRES = re.compile(
    r"postgres(ql)?://([\w.%-]+@)?([\w.-]+|\[[\da-fA-F:]+\])(:\d+)?/[\w.%-]+(\?sslmode=[a-z-]+)?"
)


class SqlSettings(BaseModel):
    database: str = Field(
        description="The full path of a SQLite file, or postgresql://user@host:5432/name."
    )
    password: SecretStr = Field(SecretStr(""), description="Of the PostgreSQL user.")
    max_rows: int = Field(100, ge=1, le=1000, description="The most rows in one answer.")
    seconds: float = Field(10, ge=0.1, le=300, description="The longest that a query may take.")

    @field_validator("database")
    @classmethod
    def _is_only_an_address(cls, database: str) -> str:
        if not (POSTGRES.fullmatch(database) or Path(database).is_absolute()):
            raise ValueError(
                "Give a file's full path, or postgresql://user@host:5432/name, perhaps with "
                "?sslmode=. The password goes in its own field"
            )
        return database


def _open(settings: SqlSettings) -> closing[Database]:
    if not POSTGRES.match(settings.database):
        from tools.builtin.sql.sqlite import SQLite

        return closing(SQLite(settings.database, settings.seconds))
    try:
        from tools.builtin.sql.postgres import PostgreSQL
    except ImportError:
        raise ToolError('PostgreSQL needs `pip install ".[postgres]"` in the clone.') from None
    password = settings.password.get_secret_value()
    return closing(PostgreSQL(settings.database, password, settings.seconds))


def _schema(database: Database) -> str:
    tables = describe(database.columns())
    if len(whole := "; ".join(tables.values())) <= MAX_SCHEMA_CHARACTERS:
        return f"{database.dialect} tables: {whole or 'none'}."
    names = ", ".join(tables)
    more = "…" if len(names) > MAX_SCHEMA_CHARACTERS else "."
    how = "Send DESCRIBE and a table's name, or the start of one, to see its columns."
    return f"{how} {database.dialect} tables: {names[:MAX_SCHEMA_CHARACTERS]}{more}"


async def _find_facts(settings: SqlSettings) -> str:
    def read() -> str:
        with _open(settings) as database:
            return _schema(database)

    return await asyncio.to_thread(read)


def _for_row(kind: Tool, settings: SqlSettings, facts: str) -> Tool:
    return replace(kind, appendix=facts)


@with_options(for_row=_for_row, find_facts=_find_facts, may_echo_secrets=False)
@tool(read_only=True, settings=SqlSettings)
def sql_query(context: ToolContext, query: str) -> dict[str, Any] | str:
    """Answer a question from the database, with SQL.

    Args:
        query: One SELECT statement.
    """
    with _open(context.settings) as database:
        if asked := re.fullmatch(r"\s*describe\s+\"?(.+?)\"?[\s;]*", query[:300], re.IGNORECASE):
            tables = describe(database.columns()).items()
            found = [line for name, line in tables if asked[1].lower() in name.lower()]
            return "\n".join(found) or f"There is no such table. {_schema(database)}"
        try:
            return answer(database, query, context.settings.max_rows)
        except ToolError as error:
            # The tables as they are now, which may be newer than those in the description.
            if re.search("no such|does not exist", str(error)):
                raise ToolError(f"{error} {_schema(database)}") from None
            raise
