"""The names of the users, tools and models that the call log holds."""

from typing import Literal

from django.db import connection

from tools.models import ToolCall

Column = Literal["username", "tool_name", "model"]
COLUMNS: dict[Column, str] = {"tool_name": "tool", "model": "model", "username": "user"}

# It hops from one name to the next in the column's index. DISTINCT would read every call.
HOPS = """
WITH RECURSIVE names (name) AS (
    SELECT MIN({column}) FROM {table}
    UNION ALL
    SELECT (SELECT MIN({column}) FROM {table} WHERE {column} > names.name)
    FROM names WHERE name IS NOT NULL
)
SELECT name FROM names WHERE name <> ''
"""


def logged_names(column: Column) -> list[str]:
    with connection.cursor() as cursor:
        cursor.execute(HOPS.format(column=column, table=ToolCall._meta.db_table))
        return [name for (name,) in cursor.fetchall()]


def name_choices(column: Column, chosen: str) -> list[str]:
    return sorted({*logged_names(column), chosen} - {""}, key=str.casefold)
