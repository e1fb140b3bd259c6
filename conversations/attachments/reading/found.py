"""What a reader makes of a file."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass


class Unreadable(Exception):
    """Its argument is a key of `refusals.CAUSES`."""


@dataclass
class Document:
    media_type: str
    unit: str
    pieces: list[str]
    """One for each page, line or paragraph."""
    scanned_pages: int = 0
    heading: str = ""
    guessed_encoding: str = ""


@contextmanager
def parsing() -> Iterator[None]:
    """Parsers raise all kinds of error at a broken file."""
    try:
        yield
    except (Unreadable, MemoryError):
        raise
    except Exception as error:
        raise Unreadable("damaged") from error
