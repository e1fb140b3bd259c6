"""Where backups go, and how a file gets there whole or not at all."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path

from django.conf import settings
from django.core.management import CommandError


def folder() -> Path:
    (path := Path(settings.DATA_DIR, "backups")).mkdir(mode=0o700, exist_ok=True)
    return path


def stamp() -> str:
    return f"{datetime.now(UTC):%Y%m%dT%H%M%SZ}"


@contextmanager
def new_file(path: Path) -> Iterator[Path]:
    """A private file to write, which takes this name only once it is complete and on the disk."""
    _refuse_if_taken(path)
    descriptor, name = tempfile.mkstemp(".partial", ".callboard-", path.parent)
    os.close(descriptor)
    partial = Path(name)
    try:
        yield partial
        with partial.open("r+b") as file:
            os.fsync(file.fileno())
        _refuse_if_taken(path)
        partial.rename(path)
    finally:
        partial.unlink(missing_ok=True)


def _refuse_if_taken(path: Path) -> None:
    if os.path.lexists(path):
        raise CommandError(f"{path} is already there. Choose another name.")
