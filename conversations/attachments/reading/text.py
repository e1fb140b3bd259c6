"""Text, code and CSV, in whatever encoding they were saved."""

import io
from itertools import islice

import chardet

from conversations.attachments import limits
from conversations.attachments.reading.found import Document, Unreadable

# Unicode, and what Windows saves in each part of the world.
ENCODINGS = [
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp874", "cp932", "cp949", "gb18030", "big5hkscs"),
    *(f"cp{number}" for number in range(1250, 1259)),
]
# The share of its characters that a text may have lost.
MOST_STRAYS = 0.05
# A title, blank rows or Excel's "sep=" line can stand above a table's header.
HEADING_LINES = 4
HEADING_CHARACTERS = 600


def read(data: bytes, *, is_table: bool) -> Document:
    found = chardet.detect(
        data, max_bytes=len(data), include_encodings=ENCODINGS, compat_names=False
    )
    # A log full of colour codes looks like no text at all.
    encoding = found["encoding"] or "utf-8"
    text = io.TextIOWrapper(io.BytesIO(data), encoding, "replace").read(limits.CHARACTERS + 1)
    strays = text.count("\0") + text.count("\N{REPLACEMENT CHARACTER}")
    if strays > len(text) * MOST_STRAYS:
        raise Unreadable("unknown")
    if len(text) > limits.CHARACTERS:
        raise Unreadable("too long")
    lines = text.removesuffix("\n").split("\n")
    return Document(
        "text/csv" if is_table else "text/plain",
        "line",
        lines,
        heading=_heading(lines) if is_table else "",
        guessed_encoding="" if encoding.startswith(("utf", "ascii")) else encoding,
    )


def _heading(lines: list[str]) -> str:
    top = "\n".join(islice((line for line in lines if line.strip(',;\t "')), HEADING_LINES))
    return top if len(top) <= HEADING_CHARACTERS else f"{top[:HEADING_CHARACTERS]}…"
