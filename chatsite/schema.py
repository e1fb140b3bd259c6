"""Brings the database up to date before a command runs."""

import pkgutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from django.apps import apps
from django.conf import settings
from django.core.management import CommandError, call_command
from django.db import DatabaseError, Error, connection
from django.db.migrations.recorder import MigrationRecorder
from django.db.models.signals import post_migrate, pre_migrate

from chatsite import data_folder
from tools import catalog, registry

ADVISORY_LOCK = int.from_bytes(b"callbord")
# Permissions are made after the last migration is recorded, so a run that was cut short can look
# complete. It leaves this among the records, where every machine sees it.
UNFINISHED = ("callboard", "unfinished")


def prepare_database() -> None:
    migrate()
    registry.current()  # Outside the lock, since a tool's file may take any time to load.
    with changing():
        catalog.sync()
    connection.close()


def migrate() -> None:
    with changing():
        if is_behind():
            call_command("migrate", interactive=False, verbosity=0)


@contextmanager
def changing() -> Iterator[None]:
    """For one process at a time, on whatever machine."""
    own_app = apps.get_app_config("chatsite")
    pre_migrate.connect(_before_migrating, sender=own_app)
    post_migrate.connect(_after_migrating)
    try:
        with explaining_database_errors(), _locked():
            yield
    finally:
        pre_migrate.disconnect(_before_migrating, sender=own_app)
        post_migrate.disconnect(_after_migrating)


@contextmanager
def explaining_database_errors() -> Iterator[None]:
    try:
        yield
    except DatabaseError as error:
        cause = " ".join(str(error).split())
        name = connection.settings_dict["NAME"]
        raise CommandError(f"Cannot use the database {name}: {cause}") from error


@contextmanager
def _locked() -> Iterator[None]:
    if connection.vendor != "postgresql":
        with data_folder.locked(settings.DATA_DIR / "migrate.lock"):
            yield
        return
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_advisory_lock(%s)", [ADVISORY_LOCK])
    try:
        yield
    finally:
        # A connection that is lost takes its lock with it.
        with suppress(Error), connection.cursor() as cursor:
            cursor.execute("SELECT pg_advisory_unlock(%s)", [ADVISORY_LOCK])


def is_behind() -> bool:
    """Goes by file names, which is far quicker than importing every migration."""
    applied = MigrationRecorder(connection).applied_migrations()
    return UNFINISHED in applied or any(
        (app.label, module.name) not in applied
        for app in apps.get_app_configs()
        for module in pkgutil.iter_modules([str(Path(app.path) / "migrations")])
    )


def _before_migrating(plan: list[Any], **_: Any) -> None:
    recorder = MigrationRecorder(connection)
    applied = recorder.applied_migrations()
    # A second try must not push out the copy from before the first.
    if UNFINISHED in applied:
        return
    if plan and applied and connection.vendor == "sqlite":
        from chatsite.backups import sqlite_copies

        sqlite_copies.keep_before_migration()
    recorder.record_applied(*UNFINISHED)


def _after_migrating(app_config: Any, **_: Any) -> None:
    if app_config is [app for app in apps.get_app_configs() if app.models_module][-1]:
        MigrationRecorder(connection).record_unapplied(*UNFINISHED)
