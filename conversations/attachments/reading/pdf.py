"""The text of a PDF, page by page."""

import io
import re
import unicodedata
from collections.abc import Iterator

import pypdf
from pypdf.errors import LimitReachedError

from conversations.attachments import limits
from conversations.attachments.reading.found import Document, Unreadable, parsing

# A scanner may stamp its name or a number on each page.
MOST_ON_A_SCAN = 30
# Ligatures, joined Arabic letters and radicals, which fonts name in place of the characters.
GLYPH_FORMS = re.compile("[\u2f00-\u2fdf\ufb00-\ufdff\ufe70-\ufefe]+")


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
        text = "\n".join([page.extract_text(), *_filled_in(page)]).strip()
        text = GLYPH_FORMS.sub(lambda forms: unicodedata.normalize("NFKC", forms[0]), text)
        if (characters := characters + len(text)) > limits.CHARACTERS:
            raise Unreadable("too long")
        scanned += len(text) <= MOST_ON_A_SCAN and len(page.images) > 0
        pages.append(text)
    # A glyph that its font gives no character for comes out as NUL.
    if pages and not any(text.replace("\0", "").strip() for text in pages):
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
