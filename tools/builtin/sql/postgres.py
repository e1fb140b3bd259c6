"""PostgreSQL: one statement, in a read-only transaction, under a role without special powers."""

import json
from decimal import Decimal
from functools import partial

import psycopg
from django.conf import settings

from tools.builtin.sql.database import (
    MAX_RESULT_CHARACTERS,
    OWN_DATA,
    OWN_TABLE,
    TOO_LARGE,
    TOO_SLOW,
    Column,
    Row,
)
from tools.definition import ToolError

# A query can take on any role that its own is a member of. Callboard's own role, on any
# database of its server, could read its queries in pg_stat_activity.
CHECKS = """
    SELECT
        EXISTS (
            SELECT FROM pg_roles WHERE pg_has_role(session_user, oid, 'member') AND (
                rolsuper OR rolreplication OR rolname IN (
                    'pg_read_server_files', 'pg_write_server_files',
                    'pg_execute_server_program', 'pg_signal_backend', 'pg_read_all_stats'))),
        EXISTS (SELECT FROM pg_class WHERE relname = %s) OR EXISTS (
            SELECT FROM pg_database, pg_roles WHERE datname = %s AND rolname = %s
                AND pg_has_role(session_user, pg_roles.oid, 'member')),
        set_config('statement_timeout', %s, false)
"""
COLUMNS = """
    SELECT t.oid::regclass::text, a.attname, format_type(a.atttypid, NULL), (
        SELECT min(confrelid::regclass::text) FROM pg_constraint
        WHERE conrelid = t.oid AND contype = 'f' AND conkey = ARRAY[a.attnum])
    FROM pg_class t JOIN pg_namespace n ON n.oid = t.relnamespace
    JOIN pg_attribute a ON a.attrelid = t.oid AND a.attnum > 0 AND NOT a.attisdropped
    WHERE t.relkind IN ('r', 'v', 'm', 'p', 'f') AND NOT t.relispartition
        AND n.nspname !~ '^pg_|^information_schema$' AND has_schema_privilege(n.oid, 'usage')
        AND has_column_privilege(t.oid, a.attnum, 'select')
    ORDER BY 1, a.attnum
"""
# The server stops giving text once the rows pass their limit, so that huge ones never arrive.
ROWS = """
    SELECT CASE WHEN sum(length(line)) OVER (ROWS UNBOUNDED PRECEDING) <= {limit} THEN line END
    FROM (SELECT to_json(answer.*)::text AS line FROM (
{query}
    ) answer) lines
"""
MIGHTY = "The database role is a superuser or has such powers. Use one that can only read."


class PostgreSQL:
    dialect = "PostgreSQL"

    def __init__(self, url: str, password: str, seconds: float) -> None:
        self.seconds = seconds
        own = settings.DATABASES["default"]
        facts = [OWN_TABLE, own["NAME"], own.get("USER", ""), str(int(seconds * 1000))]
        try:
            self.connection = psycopg.connect(url, password=password or None, connect_timeout=5)
            self.connection.read_only = True
            [(is_mighty, is_own, _)] = self.connection.execute(CHECKS, facts).fetchall()
        except psycopg.Error as error:
            raise ToolError(f"The database can't be reached: {_first_line(error)}") from None
        if is_mighty or is_own:
            self.close()
            raise ToolError(OWN_DATA if is_own else MIGHTY)

    def columns(self) -> list[Column]:
        try:
            return [Column(*row) for row in self.connection.execute(COLUMNS)]
        except psycopg.Error as error:
            raise ToolError(f"The tables can't be listed: {_first_line(error)}") from None

    def rows(self, query: str, most: int) -> list[Row]:
        statement = ROWS.format(limit=MAX_RESULT_CHARACTERS, query=query.strip().rstrip(";"))
        try:
            # A cursor is declared for one SELECT, and nothing can follow it.
            with self.connection.transaction(), self.connection.cursor("answer") as cursor:
                found = cursor.execute(statement.encode()).fetchmany(most)
        except psycopg.errors.QueryCanceled:
            raise ToolError(TOO_SLOW.format(self.seconds)) from None
        except psycopg.Error as error:
            raise ToolError(f"{_first_line(error)}. Send one SELECT statement.") from None
        if any(line is None for line, *_ in found):
            raise ToolError(TOO_LARGE)
        read = partial(json.loads, parse_float=_number, object_pairs_hook=_Pairs)
        return [read(line).pairs for line, *_ in found]

    def close(self) -> None:
        self.connection.close()


class _Pairs(dict[str, object]):
    """An object that remembers its repeated keys."""

    def __init__(self, pairs: Row) -> None:
        super().__init__(pairs)
        self.pairs = pairs


def _number(text: str) -> float | str:
    """A float where one holds the number exactly as written."""
    return float(text) if Decimal(repr(float(text))) == Decimal(text) else text


def _first_line(error: psycopg.Error) -> str:
    return str(error).strip().partition("\n")[0]
