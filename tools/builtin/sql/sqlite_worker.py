"""Reads a SQLite file, in a process of its own. It imports nothing of Callboard's."""

import contextlib
import json
import sqlite3
import sys
import time
from itertools import islice
from typing import Any

MEMORY_BYTES = 200_000_000
READING = {sqlite3.SQLITE_SELECT, sqlite3.SQLITE_READ, sqlite3.SQLITE_RECURSIVE}
UNSAFE_FUNCTIONS = {"load_extension", "fts3_tokenizer"}
TABLES = """SELECT name, sql LIKE 'CREATE VIRTUAL%' FROM sqlite_master
    WHERE type IN ('table', 'view') AND name NOT LIKE 'sqlite!_%' ESCAPE '!' ORDER BY name"""
COLUMNS = """SELECT c.name, c.type, k."table" FROM pragma_table_info(:table) c
    LEFT JOIN pragma_foreign_key_list(:table) k ON k."from" = c.name GROUP BY c.cid"""


def answer(request: dict[str, Any]) -> dict[str, Any]:
    deadline = time.monotonic() + request["seconds"]
    connection = sqlite3.connect(request["uri"], request["seconds"], uri=True)
    connection.text_factory = lambda data: data.decode(errors="replace")
    connection.execute(f"PRAGMA hard_heap_limit = {MEMORY_BYTES}")
    connection.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, request["max_value"])
    tables = dict(connection.execute(TABLES))
    if request["forbidden_table"] in tables:
        return {"is_forbidden": True}
    if (query := request["query"]) is None:
        return {"columns": [column for table in tables for column in columns(connection, table)]}

    # Opening a virtual table does things that the authorizer would refuse.
    for table in filter(tables.get, tables):
        columns(connection, table)
    connection.execute("SELECT 1 FROM json_each('[]'), json_tree('[]')")
    connection.set_progress_handler(lambda: time.monotonic() > deadline, 1000)
    connection.set_authorizer(only_reading)
    cursor = connection.execute(query)
    names = [column[0] for column in cursor.description or ()]
    rows, size = [], 0
    for row in islice(cursor, request["most"]):
        values = [f"[{len(v):,} bytes]" if isinstance(v, bytes) else v for v in row]
        if (size := size + sum(len(str(value)) for value in values)) > request["max_result"]:
            raise MemoryError
        rows.append(list(zip(names, values, strict=True)))
    return {"rows": rows} if names else {"error": "not authorized"}


def columns(connection: sqlite3.Connection, table: str) -> list[list[str]]:
    with contextlib.suppress(sqlite3.OperationalError):  # A view of a table that is gone.
        return [[table, *column] for column in connection.execute(COLUMNS, {"table": table})]
    return []


def only_reading(action: int, first: str | None, second: str | None, *_: str | None) -> int:
    is_safe = (
        action in READING
        or (action == sqlite3.SQLITE_FUNCTION and second not in UNSAFE_FUNCTIONS)
        # Full-text tables ask for this by themselves.
        or (action, first) == (sqlite3.SQLITE_PRAGMA, "data_version")
    )
    return sqlite3.SQLITE_OK if is_safe else sqlite3.SQLITE_DENY


if __name__ == "__main__":
    try:
        result = answer(json.loads(sys.stdin.readline()))
    except (sqlite3.Error, ValueError) as error:
        result = {"error": str(error)}
    except MemoryError:
        result = {"error": "string or blob too big"}
    json.dump(result, sys.stdout)
