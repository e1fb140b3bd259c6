"""A backup's file: a gzipped tar, written and read as a stream.

backup.json            the manifest
rows/TABLE/N.jsonl     a row a line, as a list in the order of the manifest's columns
uploads/NAME           attached files
data/PATH              from the data folder: generated keys, tools/, locale/ and mcp.json
"""

import gzip
import io
import tarfile
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PureWindowsPath
from typing import IO, NamedTuple

from django.core.management import CommandError
from pydantic import BaseModel, ValidationError

FORMAT = 1
MANIFEST = "backup.json"
FOLDER_ENTRIES = ("tools", "locale", "mcp.json")
MEGABYTE = 2**20


class Label(BaseModel):
    """What every format's manifest has."""

    callboard_backup: int
    version: str


class Table(BaseModel):
    columns: list[str]
    rows: int


class Manifest(Label):
    migrations: list[tuple[str, str]]
    tables: dict[str, Table]


class Member(NamedTuple):
    section: str
    name: str
    size: int
    is_executable: bool
    content: IO[bytes]


class Damaged(CommandError):
    def __init__(self, cause: object) -> None:
        super().__init__(f"The backup is damaged: {cause}")


class Newer(CommandError):
    def __init__(self, label: Label, sign: str) -> None:
        super().__init__(
            f"The backup is from a newer Callboard ({label.version}), and has {sign}. "
            "Upgrade, then restore it."
        )


class Writer:
    def __init__(self, tar: tarfile.TarFile) -> None:
        self.tar = tar

    def add(self, name: str, content: IO[bytes], size: int, *, is_executable: bool = False) -> None:
        info = tarfile.TarInfo(name)
        info.size, info.mtime, info.mode = size, int(time.time()), 0o700 if is_executable else 0o600
        self.tar.addfile(info, content)
        _forget_members(self.tar)

    def add_bytes(self, name: str, content: bytes | bytearray) -> None:
        self.add(name, io.BytesIO(content), len(content))


@contextmanager
def writing(path: Path, manifest: Manifest) -> Iterator[Writer]:
    with (
        path.open("wb") as file,
        gzip.GzipFile("", "wb", compresslevel=1, fileobj=file) as packed,
        tarfile.open(fileobj=packed, mode="w|") as tar,
    ):
        writer = Writer(tar)
        writer.add_bytes(MANIFEST, manifest.model_dump_json(indent=1).encode())
        yield writer


def verified_manifest(path: Path) -> Manifest:
    """Reads the file to its end, where its checksum is."""
    foreign = CommandError(f"{path} is not a file that `callboard backup` made.")
    with path.open("rb") as file:
        if file.read(2) != b"\x1f\x8b":
            raise foreign
    with _noticing_damage(), gzip.open(path) as packed:
        while packed.read(MEGABYTE):
            pass
    try:
        with tarfile.open(path, "r:gz") as tar:
            first = tar.next()
            content = tar.extractfile(first) if first and first.name == MANIFEST else None
            text = content.read(MEGABYTE) if content else b""
        label = Label.model_validate_json(text)
        if label.callboard_backup > FORMAT:
            raise Newer(label, f"format {label.callboard_backup}")
        return Manifest.model_validate_json(text)
    except (tarfile.TarError, ValidationError):
        raise foreign from None


def members(path: Path) -> Iterator[Member]:
    """All but the manifest. Each can be read until the next is asked for."""
    with _noticing_damage(), tarfile.open(path, "r:gz") as tar:
        tar.next()
        while info := tar.next():
            _forget_members(tar)
            section, _, name = info.name.partition("/")
            # Windows' rules find both systems' ways out of a folder.
            parts = PureWindowsPath(name)
            is_inside = parts.parts and not parts.anchor and ".." not in parts.parts
            if not (is_inside and info.isfile() and (content := tar.extractfile(info))):
                raise Damaged(f"{info.name!r} does not belong in it.")
            yield Member(section, name, info.size, bool(info.mode & 0o100), content)


@contextmanager
def _noticing_damage() -> Iterator[None]:
    try:
        yield
    except EOFError:
        raise Damaged("it was cut short.") from None
    except (gzip.BadGzipFile, zlib.error, tarfile.TarError) as error:
        raise Damaged(f"it has changed since it was made ({error}).") from None


def _forget_members(tar: tarfile.TarFile) -> None:
    """It would otherwise keep a record of each, and grow with the number of uploads."""
    tar.members.clear()  # type: ignore[attr-defined]
