"""How files are put to the model."""

from collections.abc import Iterable, Sequence
from itertools import groupby

from conversations.models import Attachment, Passage
from conversations.turn.prompting import tokens

FILE = '<file name="{name}">\n{text}\n</file>'
PASSAGE = '<passage from="{source}">\n{text}\n</passage>'
SEARCHED = (
    "[The file {name} has {length} {unit}s, too many to show. You see only passages of it, and "
    "can search it for more. Name the {unit} that you use.]"
)
IMAGE = "[Image: {name}]"
IMAGE_LEFT_OUT = "[The image {name} was attached here, but you can't see it.]"
TOKENS_PER_PAGE_MARK = 6


def whole_tokens(document: Attachment) -> int:
    pages = document.length if document.unit == Attachment.Unit.PAGE else 0
    return document.tokens + tokens.estimate(FILE + document.name) + pages * TOKENS_PER_PAGE_MARK


def whole(document: Attachment) -> str:
    passages = document.passages.order_by("position")
    if document.unit == Attachment.Unit.PAGE:
        pages = groupby(passages, lambda passage: passage.first)
        text = "".join(f"[page {number}]\n{_text(page)}" for number, page in pages)
    else:
        text = _text(passages)
    return FILE.format(name=document.name, text=text.rstrip("\n"))


def searched(document: Attachment) -> str:
    return SEARCHED.format(name=document.name, length=document.length, unit=document.unit)


def fitting(passages: Iterable[Passage], room: int) -> list[Passage]:
    """The best passage, and as many of the next as there is room for."""
    kept: list[Passage] = []
    for passage in passages:
        if kept and tokens.estimate(quoted([*kept, passage])) > room:
            break
        kept.append(passage)
    return kept


def quoted(passages: Sequence[Passage]) -> str:
    tables = dict.fromkeys(p.attachment for p in passages if p.attachment.heading and p.position)
    tops = [(f"{table.name}, its top", table.heading) for table in tables]
    found = [(f"{p.attachment.name}, {_place(p)}", p.text.strip("\n")) for p in passages]
    return "\n".join(PASSAGE.format(source=source, text=text) for source, text in [*tops, *found])


def _place(passage: Passage) -> str:
    unit, first, last = passage.attachment.unit, passage.first, passage.last
    return f"{unit} {first}" if first == last else f"{unit}s {first}-{last}"


def _text(passages: Iterable[Passage]) -> str:
    return "".join(passage.text for passage in passages)
