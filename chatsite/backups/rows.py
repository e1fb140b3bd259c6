"""A table's rows as lines of JSON, which mean the same to SQLite and to PostgreSQL."""

import base64
import json
from collections.abc import Iterable, Iterator
from typing import Any

from django.apps import apps
from django.db import DataError, IntegrityError, connection, transaction
from django.db.migrations.loader import MigrationLoader
from django.db.models import Model

Migrations = list[tuple[str, str]]

# Rows can be megabytes each.
ROWS_AT_ONCE = 20
# The cache is of the moment. Callboard leaves django-allauth's tables empty.
LEFT_OUT_TABLES = {"callboard_cache"}
LEFT_OUT_APPS = {"account", "socialaccount"}


def is_backed_up(app_label: str) -> bool:
    return app_label in apps.app_configs and app_label not in LEFT_OUT_APPS


def unknown(migrations: Migrations) -> list[str]:
    known = MigrationLoader(None).graph.nodes
    return [".".join(migration) for migration in migrations if migration not in known]


def models_at(migrations: Migrations) -> dict[str, type[Model]]:
    """By table, and as those migrations left them, so that an older version's rows still fit."""
    state = MigrationLoader(None).project_state(migrations)
    models = state.apps.get_models(include_auto_created=True)
    return {model._meta.db_table: model for model in models}


def columns(model: type[Model]) -> list[str]:
    return [field.attname for field in model._meta.concrete_fields]


def dump(model: type[Model]) -> Iterator[bytes]:
    for row in model._base_manager.order_by().values_list(*columns(model)).iterator(ROWS_AT_ONCE):
        yield _encoder.encode(row).encode() + b"\n"


def load(model: type[Model], names: list[str], lines: Iterable[bytes]) -> None:
    """Plain inserts: a model's own saving would set defaults and send signals."""
    fields: list[Any] = [model._meta.get_field(name) for name in names]
    quote = connection.ops.quote_name
    statement = (
        f"INSERT INTO {quote(model._meta.db_table)} ({', '.join(quote(f.column) for f in fields)})"
        f" VALUES ({', '.join(['%s'] * len(fields))})"
    )
    with connection.cursor() as cursor:
        values = [
            [
                field.get_db_prep_save(field.to_python(value), cursor.db)
                for field, value in zip(fields, json.loads(line), strict=True)
            ]
            for line in lines
        ]
        try:
            with transaction.atomic():
                cursor.executemany(statement, values)
        except (DataError, IntegrityError):
            # Again, one by one: whoever is to mend the row must know which it is.
            for row in values:
                try:
                    cursor.execute(statement, row)
                except (DataError, IntegrityError) as error:
                    key = next(v for f, v in zip(fields, row, strict=True) if f.primary_key)
                    raise ValueError(f"the one with the id {key}: {error}") from error


def _as_text(value: object) -> str:
    """In the form that the field's `to_python` reads. Django's own encoder drops microseconds."""
    return base64.b64encode(value).decode() if isinstance(value, bytes | memoryview) else str(value)


_encoder = json.JSONEncoder(default=_as_text, separators=(",", ":"))
