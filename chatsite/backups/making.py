"""Making a backup, while others read and write."""

import os
import shutil
import sqlite3
import tempfile
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path

from django.conf import settings
from django.core.files.storage import default_storage
from django.core.management import CommandError
from django.db import connection, transaction
from django.db.migrations.recorder import MigrationRecorder
from django.db.models import FileField, Model

from chatsite import data_folder
from chatsite.backups import archive, places, rows, sqlite_copies
from chatsite.keys import ENCRYPTION_KEY, KEYS
from tools import secrets
from tools.models import KeyFingerprint

SQLITE_SIDE_FILES = ("wal", "shm", "journal")


def back_up(path: Path, warn: Callable[[str], None]) -> archive.Manifest:
    with places.new_file(path) as partial, _one_moment():
        migrations = _applied_migrations()
        models = {
            table: model
            for table, model in rows.models_at(migrations).items()
            if table not in rows.LEFT_OUT_TABLES
        }
        manifest = archive.Manifest(
            callboard_backup=archive.FORMAT,
            version=version("callboard"),
            migrations=migrations,
            tables={
                table: archive.Table(columns=rows.columns(model), rows=model._base_manager.count())
                for table, model in models.items()
            },
        )
        with archive.writing(partial, manifest) as writer:
            for table, model in models.items():
                for number, piece in enumerate(_pieces(rows.dump(model))):
                    writer.add_bytes(f"rows/{table}/{number}.jsonl", piece)
            found = Counter(_add_upload(writer, name, warn) for name in _uploads(models.values()))
            _add_folder(writer)
        # Signs of a shell, such as cron's, that lacks the server's settings.
        lacks = {
            "CALLBOARD_UPLOADS": found[False] > 0 and not found[True],
            ENCRYPTION_KEY.variable: _has_generated_a_wrong_key(manifest),
        }
    if variables := [variable for variable, is_lacking in lacks.items() if is_lacking]:
        raise CommandError(
            f"{path} has the database, but not all that belongs to it. "
            f"Set {' and '.join(variables)} as on the server, and back up again."
        )
    return manifest


def _has_generated_a_wrong_key(manifest: archive.Manifest) -> bool:
    if ENCRYPTION_KEY.is_generated and KeyFingerprint._meta.db_table in manifest.tables:
        try:
            secrets.check_key()
        except secrets.WrongKey:
            return True
    return False


@contextmanager
def _one_moment() -> Iterator[None]:
    """Every query sees the database as the first one did, and no writer waits."""
    if connection.vendor == "postgresql":
        with transaction.atomic():
            connection.cursor().execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY")
            yield
        return
    # Django's own transaction would take the write lock.
    connection.cursor().execute("BEGIN DEFERRED")
    try:
        yield
    finally:
        connection.rollback()


def _applied_migrations() -> rows.Migrations:
    applied = MigrationRecorder(connection).applied_migrations()
    migrations = sorted((app, name) for app, name in applied if rows.is_backed_up(app))
    if not migrations:
        raise CommandError(
            f"There is nothing to back up in {connection.settings_dict['NAME']}. "
            "Set CALLBOARD_DATA_DIR and DATABASE_URL as the server has them."
        )
    if unknown := rows.unknown(migrations):
        raise CommandError(f"The database is from a newer Callboard, and has {unknown[0]}.")
    return migrations


def _pieces(lines: Iterator[bytes]) -> Iterator[bytearray]:
    piece = bytearray()
    for line in lines:
        piece += line
        if len(piece) >= archive.MEGABYTE:
            yield piece
            piece = bytearray()
    if piece:
        yield piece


def _uploads(models: Iterable[type[Model]]) -> Iterator[str]:
    for model in models:
        for field in model._meta.concrete_fields:
            if isinstance(field, FileField):
                names = model._base_manager.order_by().values_list(field.name, flat=True)
                yield from filter(None, names.iterator())


def _add_upload(writer: archive.Writer, name: str, warn: Callable[[str], None]) -> bool:
    try:
        with default_storage.open(name) as file:
            size = file.seek(0, os.SEEK_END)
            file.seek(0)
            writer.add(f"uploads/{name}", file, size)
    except FileNotFoundError:
        warn(f"The upload {name} is left out: it is missing, or has just been deleted.")
        return False
    return True


def _add_folder(writer: archive.Writer) -> None:
    for path in _folder_files():
        # A tool may be writing to it, and tar must know its size beforehand.
        with tempfile.TemporaryDirectory(dir=data_folder.scratch(settings.DATA_DIR / "tmp")) as tmp:
            copy = sqlite_copies.copy if sqlite_copies.is_database(path) else shutil.copyfile
            try:
                copy(path, still := Path(tmp, "copy"))
            except sqlite3.Error as error:
                raise CommandError(f"Cannot read {path}: {error}") from error
            name = f"data/{path.relative_to(settings.DATA_DIR).as_posix()}"
            with still.open("rb") as file:
                writer.add(name, file, still.stat().st_size, is_executable=os.access(path, os.X_OK))
    for key in KEYS:
        if key.is_generated:
            writer.add_bytes(f"data/{key.file}", key.value.encode())


def _folder_files() -> Iterator[Path]:
    for entry in archive.FOLDER_ENTRIES:
        yield from _files_at(settings.DATA_DIR / entry)


def _files_at(path: Path) -> Iterator[Path]:
    """Not `os.walk`, which passes over a folder that it may not read."""
    if path.is_dir():
        for child in path.iterdir():
            yield from _files_at(child)
    elif path.is_file() and path.suffix != ".pyc" and not _is_part_of_a_database(path):
        yield path


def _is_part_of_a_database(path: Path) -> bool:
    """The database's own copy holds what these do."""
    name, _, ending = path.name.rpartition("-")
    main = path.parent / name
    return ending in SQLITE_SIDE_FILES and main.is_file() and sqlite_copies.is_database(main)
