"""The statements that every message needs, with their SQL built once.

Django takes several times longer to build a short query than the database takes to answer it.
"""

import functools
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime
from typing import Any, ParamSpec, TypeVar, cast
from uuid import UUID

from django.core.exceptions import EmptyResultSet
from django.db import connections
from django.db.models import Expression, Field, Model, QuerySet
from django.db.models.query import FlatValuesListIterable, ModelIterable

Parameters = ParamSpec("Parameters")
Row = TypeVar("Row")
Shape = bool | range | None


class Place(int):
    """The position of a value among those that a statement is given."""


class Slot(Expression):
    """Stands for a value, or for a list of them, while a query is built."""

    def __init__(self, places: range) -> None:
        super().__init__(output_field=Field())
        self.places = places

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, tuple[Place, ...]]:
        if not self.places:
            raise EmptyResultSet
        return ", ".join(["%s"] * len(self.places)), tuple(map(Place, self.places))


def prepared(build: Callable[Parameters, QuerySet[Any, Row]]) -> Callable[Parameters, list[Row]]:
    """Turn a function that builds a query into one that gives its rows.

    It runs once for each shape of its arguments. It sees booleans and None as they are, and a
    Slot for each other value or list, which it may only compare with a column. No field converts
    a value, so give it the column's own type. The query gives whole rows of one model, or a
    `values_list`.
    """

    @functools.lru_cache(maxsize=32)
    def compiled(*shapes: Shape) -> tuple[str, Sequence[Any], Any]:
        query = cast(Any, build)(*(Slot(s) if isinstance(s, range) else s for s in shapes))
        compiler = query.query.get_compiler("default")
        sql, parameters = compiler.as_sql()
        return sql, parameters, _row_reader(query, compiler)

    @functools.wraps(build)
    def run(*arguments: Any) -> list[Row]:
        values: list[Any] = []
        try:
            sql, parameters, read = compiled(*[_shape_of(each, values) for each in arguments])
        except EmptyResultSet:
            return []
        database = connections["default"]
        bound = [_bound(values[p], database) if type(p) is Place else p for p in parameters]
        with database.cursor() as cursor:
            cursor.execute(sql, bound)
            return cast(list[Row], read(cursor.fetchall()))

    return cast(Callable[Parameters, list[Row]], run)


def insert(new: Iterable[Model], *, if_there: tuple[str, ...] | None = None) -> None:
    """Like `bulk_create`, for rows of one model, but an automatic id is not read back.

    Where a row's id is taken, only the columns of `if_there` are written.
    """
    if not (rows := list(new)):
        return
    sql, fields = _insert_sql(type(rows[0]), if_there)
    database = connections["default"]
    values = [[f.get_db_prep_save(f.pre_save(row, True), database) for f in fields] for row in rows]
    with database.cursor() as cursor:
        cursor.executemany(sql, values)
    for row in rows:
        row._state.adding, row._state.db = False, database.alias


def update(model: type[Model], where: dict[str, Any], changes: dict[str, Any]) -> int:
    """Like `filter(**where).update(**changes)`, for plain values. None matches no row."""
    sql, fields = _update_sql(model, tuple(changes), tuple(where))
    database = connections["default"]
    values = zip(fields, [*changes.values(), *where.values()], strict=True)
    with database.cursor() as cursor:
        cursor.execute(sql, [field.get_db_prep_save(value, database) for field, value in values])
        return int(cursor.rowcount)


def _shape_of(argument: object, values: list[object]) -> Shape:
    """Where its values are in `values`, to which they are added."""
    if argument is None or isinstance(argument, bool):
        return argument
    start = len(values)
    values += argument if isinstance(argument, list) else [argument]
    return range(start, len(values))


def _bound(value: object, database: Any) -> Any:
    if isinstance(value, UUID) and not database.features.has_native_uuid_field:
        return value.hex
    return database.ops.adapt_datetimefield_value(value) if isinstance(value, datetime) else value


def _row_reader(query: Any, compiler: Any) -> Callable[[list[Any]], list[Any]]:
    columns = [column for column, _sql, _alias in compiler.select]
    converters = compiler.get_converters(columns)

    def read(found: list[Any]) -> list[Any]:
        rows = compiler.apply_converters(found, converters) if converters else found
        if query._iterable_class is ModelIterable:
            return [query.model.from_db("default", names, row) for row in rows]
        if query._iterable_class is FlatValuesListIterable:
            return [row[0] for row in rows]
        return [tuple(row[: len(columns)]) for row in rows]

    names = [column.target.attname for column in columns if hasattr(column, "target")]
    return read


@functools.cache
def _insert_sql(model: type[Model], if_there: tuple[str, ...] | None) -> tuple[str, list[Any]]:
    fields = [field for field in model._meta.concrete_fields if field != model._meta.auto_field]
    columns = ", ".join(f'"{field.column}"' for field in fields)
    values = ", ".join(["%s"] * len(fields))
    sql = f'INSERT INTO "{model._meta.db_table}" ({columns}) VALUES ({values})'
    if if_there is not None:
        written = ", ".join(f'"{column}" = excluded."{column}"' for column in if_there)
        action = f"UPDATE SET {written}" if written else "NOTHING"
        sql += f' ON CONFLICT ("{model._meta.pk.column}") DO {action}'
    return sql, fields


@functools.cache
def _update_sql(
    model: type[Model], changed: tuple[str, ...], compared: tuple[str, ...]
) -> tuple[str, list[Any]]:
    fields: list[Any] = [model._meta.get_field(name) for name in changed + compared]
    equals = [f'"{field.column}" = %s' for field in fields]
    sets, where = ", ".join(equals[: len(changed)]), " AND ".join(equals[len(changed) :])
    return f'UPDATE "{model._meta.db_table}" SET {sets} WHERE {where}', fields
