"""Sound copies of SQLite databases that are in use."""

import sqlite3
import sys
from contextlib import closing
from pathlib import Path

from django.core.management import CommandError
from django.db import connection

from chatsite.backups import places

KEPT = 3


def copy(source: Path | str, target: Path) -> None:
    with (
        closing(sqlite3.connect(source, timeout=20)) as original,
        closing(sqlite3.connect(target)) as duplicate,
    ):
        original.backup(duplicate)


def is_database(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(16) == b"SQLite format 3\0"


def keep_before_migration() -> None:
    """A plain copy, which the version before can open as it is."""
    try:
        path = places.folder() / f"before-migration-{places.stamp()}.sqlite3"
        with places.new_file(path) as partial:
            copy(connection.settings_dict["NAME"], partial)
        for old in sorted(set(path.parent.glob("before-migration-*.sqlite3")) - {path})[: 1 - KEPT]:
            old.unlink()
    except (OSError, sqlite3.Error) as error:
        raise CommandError(
            f"The database was not migrated, since it could not be copied first: {error}"
        ) from error
    print(f"Migrating the database. A copy from before is at {path}.", file=sys.stderr)
