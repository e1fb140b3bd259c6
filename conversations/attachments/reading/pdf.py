"""The text of a PDF, page by page."""

import io
from collections.abc import Iterator

import pypdf
from pypdf.errors import LimitReachedError

from conversations.attachments import limits
from conversations.attachments.reading.found import Document, Unreadable, parsing

# A scanner may stamp its name or a number on each page.
MOST_ON_A_SCAN = 30
LIGATURES = str.maketrans({"ﬀ": "ff", "ﬁ": "fi", "ﬂ": "fl", "ﬃ": "ffi", "ﬄ": "ffl"})


def read(data: bytes) -> Document:
    with parsing():
        try:
            return _read(pypdf.PdfReader(io.BytesIO(data)))
        except LimitReachedError:
            raise Unreadable("unpacks too far") from None


def _read(reader: pypdf.PdfReader) -> Document:
    # One that only forbids printing or copying opens with no password.
    if reader.is_encrypted and not reader.decrypt(""):
        raise Unreadable("locked")
    if len(reader.pages) > limits.PAGES:
        raise Unreadable("too many pages")
    pages, scanned, characters = [], 0, 0
    for page in reader.pages:
        text = "\n".join([page.extract_text(), *_filled_in(page)]).translate(LIGATURES).strip()
        if (characters := characters + len(text)) > limits.CHARACTERS:
            raise Unreadable("too long")
        scanned += len(text) <= MOST_ON_A_SCAN and len(page.images) > 0
        pages.append(text)
    if pages and not characters:
        raise Unreadable("scanned")
    return Document("application/pdf", "page", pages, scanned_pages=scanned)


def _filled_in(page: pypdf.PageObject) -> Iterator[str]:
    """A form's answers and people's comments lie above the page, and are not part of its text."""
    for reference in page.annotations or ():
        if not isinstance(note := reference.get_object(), pypdf.generic.DictionaryObject):
            continue
        if note.get("/Subtype") == "/Widget":
            if value := note.get_inherited("/V"):
                label = note.get_inherited("/TU") or note.get_inherited("/T") or ""
                if isinstance(value, str | list):
                    yield f"{label}: {value}"
        elif note.get("/Subtype") != "/Link" and "/Contents" in note and note["/Contents"]:
            yield f"[Comment: {note['/Contents']}]"
