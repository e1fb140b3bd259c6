"""The data folder, and the files in it that only their owner may read."""

import os
import secrets
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TextIO

import platformdirs
from django.core.exceptions import ImproperlyConfigured
from django.core.files import locks

from chatsite import environment


def create() -> Path:
    chosen = environment.text("CALLBOARD_DATA_DIR")
    default = platformdirs.user_data_path("callboard", appauthor=False)
    folder = Path(chosen or default).expanduser().resolve()
    with _explaining(folder):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder


def scratch(folder: Path) -> Path:
    """A private folder for temporary files, less any that a killed process left long ago."""
    with _explaining(folder):
        folder.mkdir(mode=0o700, exist_ok=True)
    for path in folder.iterdir():
        with suppress(OSError):  # Another process may be using the folder.
            if path.stat().st_mtime < time.time() - 24 * 3600:
                (shutil.rmtree if path.is_dir() else os.remove)(path)
    return folder


def private_file(path: Path) -> Path:
    """Create the file if it is missing. The folder may be one that others can list."""
    with _explaining(path):
        # Closing a file that this process has open in SQLite would drop SQLite's locks.
        if not path.exists():
            path.touch(mode=0o600)
    return path


@contextmanager
def locked(path: Path) -> Iterator[TextIO]:
    """Open a private file, for one process at a time."""
    with _explaining(path):
        file = private_file(path).open("r+", encoding="utf-8")
    with file:
        locks.lock(file, locks.LOCK_EX)
        yield file


def secret(path: Path) -> str:
    """The random text kept at this path, made on first use."""
    with locked(path) as file:
        if not (value := file.read().strip()):
            file.write(value := secrets.token_urlsafe(38))
            file.flush()
            os.fsync(file.fileno())
        return value


@contextmanager
def _explaining(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise ImproperlyConfigured(
            f"Cannot use {path}: {error.strerror}. CALLBOARD_DATA_DIR chooses the data folder."
        ) from error
