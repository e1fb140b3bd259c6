"""Tells what a file is by its first bytes, and reads it. It runs as a script."""

import contextlib
import json
import re
import sys
from pathlib import PurePath
from typing import Any

from conversations.attachments import limits
from conversations.attachments.reading.found import Document, Unreadable

IMAGE = re.compile(
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a..[^\n -~]|GIF8[79]a.[\0-\x1f]|RIFF....WEBP|BM....\0\0\0\0"
    rb"|....ftypavi[fs]",
    re.DOTALL,
)
OTHER_IMAGE = re.compile(rb"....ftyp(hei|hev|mif|msf)|II\*\0|MM\0\*", re.DOTALL)
ARCHIVE = (b"\x1f\x8b", b"7z\xbc\xaf", b"Rar!\x1a", b"\xfd7zXZ")
OFFICE_CONTAINER = b"\xd0\xcf\x11\xe0"
BINARY_SUFFIXES = {".pdf", ".docx", ".png", ".jpg", ".jpeg", ".gif", ".webp"}


def read(name: str, data: bytes) -> dict[str, Any]:
    """Fields of an Attachment, with its picture or its passages and index."""
    if IMAGE.match(data):
        from conversations.attachments.reading import image

        return image.read(data)
    document = _document(PurePath(name).suffix.lower(), data)
    from conversations.attachments.reading import passages

    return passages.indexed(document)


def _document(suffix: str, data: bytes) -> Document:
    if not data:
        raise Unreadable("empty")
    # Readers allow anything before a PDF's mark, but a text may only be speaking of it.
    if data.startswith(b"%PDF-") or (suffix == ".pdf" and b"%PDF-" in data[:1024]):
        from conversations.attachments.reading import pdf

        return pdf.read(data)
    if data.startswith((b"PK\3\4", b"PK\5\6")):
        from conversations.attachments.reading import word

        return word.read(data)
    if cause := _why_not_text(suffix, data):
        raise Unreadable(cause)
    from conversations.attachments.reading import text

    return text.read(data, is_table=suffix in (".csv", ".tsv"))


def _why_not_text(suffix: str, data: bytes) -> str:
    if data.startswith(OFFICE_CONTAINER):
        streams = {"EncryptedPackage": "locked", "WordDocument": "old word"}
        causes = (cause for name, cause in streams.items() if name.encode("utf-16-le") in data)
        by_suffix = {".xls": "spreadsheet", ".doc": "old word"}
        return by_suffix.get(suffix) or next(causes, "other office")
    if data.startswith(b"{\\rtf"):
        return "old word"
    if data.startswith(ARCHIVE):
        return "archive"
    if OTHER_IMAGE.match(data):
        return "other image"
    return "damaged" if suffix in BINARY_SUFFIXES else ""


def _limit_memory() -> None:
    if sys.platform != "win32":
        import resource

        with contextlib.suppress(ValueError):  # macOS may refuse, and a lower limit may be set.
            resource.setrlimit(resource.RLIMIT_DATA, (limits.MEMORY_BYTES, limits.MEMORY_BYTES))


if __name__ == "__main__":
    _limit_memory()
    try:
        answer = read(json.loads(sys.stdin.buffer.readline()), sys.stdin.buffer.read())
    except Unreadable as error:
        answer = {"refusal": error.args[0]}
    except MemoryError:
        answer = {"refusal": "out of memory"}
    json.dump(answer, sys.stdout)
