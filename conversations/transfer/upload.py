"""The file that a user brought: bare JSON, or a zip, which is never unpacked to disk."""

import contextlib
import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import IO, cast

from django.utils.translation import gettext as _

from conversations.jobs import JobError
from conversations.transfer import limits
from conversations.transfer.records import CHATS_FILE, MANIFEST_FILE

# Finder's shadows of each file, which have the same names.
_MAC_LITTER = re.compile(r"(^|/)(__MACOSX/|\._)")
_CHATGPT_FILE_ID = re.compile(r"file[-_][A-Za-z0-9]+")
_CHATGPT_CHATS = re.compile(r"(^|/)conversations[^/]*$")
_JSON_FILE = re.compile(r"\.(nd)?jsonl?$", re.IGNORECASE)
_ENCRYPTED = 0x1


class Damaged(JobError):
    """Something in the zip can't be unpacked."""


class _IndexGuard(io.BufferedReader):
    """`zipfile` reads a zip's whole index in one piece, however large it claims to be."""

    is_on = True

    def read(self, size: int | None = -1) -> bytes:
        if size and size > limits.ZIP_INDEX_BYTES and self.is_on:
            raise JobError(_("This zip holds more files than an import can take."))
        return super().read(size)


class Upload:
    def __init__(self, name: str, file: io.RawIOBase) -> None:
        self.name = name
        self._file = _IndexGuard(file)
        self._file.seek(0)
        self._zip: zipfile.ZipFile | None = None
        self._members: dict[str, zipfile.ZipInfo] = {}
        self._by_id: dict[str, str] = {}
        if self._file.peek(2).startswith(b"PK"):
            self._open_zip()
        self._file.is_on = False

    def json_files(self) -> list[str]:
        """Those that may hold chats, in the order to read them."""
        if self._zip is None:
            return [self.name]
        if MANIFEST_FILE in self._members:
            return [MANIFEST_FILE, CHATS_FILE]
        found = sorted(filter(_JSON_FILE.search, self._members))
        # ChatGPT's zip also holds the JSON files that the user uploaded, which may be anything.
        return list(filter(_CHATGPT_CHATS.search, found)) or found

    @property
    def is_zip(self) -> bool:
        return self._zip is not None

    def has(self, path: str) -> bool:
        return path in self._members

    def path_of(self, chatgpt_id: str) -> str:
        """ChatGPT starts a file's name with its id."""
        return self._by_id.get(chatgpt_id, "")

    def inner_zips(self) -> list[str]:
        return [name for name in self._members if name.lower().endswith(".zip")]

    @contextlib.contextmanager
    def open(self, path: str) -> Iterator[IO[bytes]]:
        if self._zip is None:
            self._file.seek(0)
            yield self._file
            return
        if path not in self._members:
            raise Damaged(_("%(name)s is missing from the zip.") % {"name": path})
        damaged = Damaged(_("%(name)s is damaged in the zip. Download it again.") % {"name": path})
        try:
            member = self._zip.open(self._members[path])
        except (zipfile.BadZipFile, NotImplementedError, ValueError, OSError) as error:
            raise damaged from error
        try:
            with member:
                yield member
        except (zipfile.BadZipFile, zlib.error, EOFError) as error:
            raise damaged from error

    def _open_zip(self) -> None:
        try:
            self._zip = zipfile.ZipFile(cast(IO[bytes], self._file))
        except (zipfile.BadZipFile, NotImplementedError, ValueError, OSError):
            raise JobError(
                _("This zip is damaged or cut short. Download it again, and import that.")
            ) from None
        entries = self._zip.infolist()
        _check(entries, self._file.seek(0, io.SEEK_END))
        # Some of Windows' tools write backslashes.
        named = {entry.filename.replace("\\", "/"): entry for entry in entries}
        named = {name: entry for name, entry in named.items() if not _MAC_LITTER.search(name)}
        # An archive that was unpacked and packed again has gained a folder.
        manifests = [name for name in named if PurePosixPath(name).name == MANIFEST_FILE]
        folder = min(manifests, key=len, default="").removesuffix(MANIFEST_FILE)
        self._members = {name.removeprefix(folder): entry for name, entry in named.items()}
        self._by_id = {
            found[0]: name
            for name in self._members
            if not name.endswith("/") and (found := _CHATGPT_FILE_ID.match(name.rpartition("/")[2]))
        }


def _check(entries: list[zipfile.ZipInfo], size: int) -> None:
    if any(entry.flag_bits & _ENCRYPTED for entry in entries):
        raise JobError(_("This zip has a password. Pack it again without one."))
    # Only with these two does `zipfile` stop unpacking at the size that an entry declares.
    if any(e.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for e in entries):
        raise JobError(_("This zip uses an unusual compression. Pack it again with Deflate."))
    unpacked = sum(entry.file_size for entry in entries)
    most = min(limits.UNPACKED_BYTES, max(limits.UNPACKED_ALLOWANCE, size * limits.UNPACKED_RATIO))
    if unpacked > most:
        raise JobError(
            _("This zip unpacks to %(size)d MB. The limit for one of its size is %(most)d MB.")
            % {"size": unpacked // 10**6, "most": most // 10**6}
        )
