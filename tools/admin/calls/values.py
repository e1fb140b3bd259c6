"""The long values of a call, made readable and cut to fit a page."""

import json
import re
from collections.abc import Collection
from dataclasses import dataclass

from django.db.models.functions import Left, Length
from django.http import HttpRequest

from tools.admin.badges import status_badge
from tools.admin.calls.privacy import PRIVATE_COLUMNS, may_read_outcome
from tools.models import ToolCall

SHOWN_CHARACTERS = 20_000
DEEPEST_INDENT = 20

# By the name in a value's URL: its heading and its column, in the page's order.
VALUES = {
    "error": ("Error", "error"),
    "sent": ("Arguments as sent", "sent_arguments"),
    "repairs": ("Repairs", "repairs"),
    "validated": ("Arguments as validated", "arguments"),
    "result": ("Result", "result"),
    "traceback": ("Traceback", "traceback"),
    "definition": ("The tool as it was offered", "definition__text"),
}
LONG_COLUMNS = [column for _, column in VALUES.values() if "__" not in column]

JSON_START = re.compile(r'\[*\{"[^"]*":|\[+("[^"]*"|[\d.-]+),')
# The last string of a value that was cut may have no end.
JSON_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*+"?|\{\s*\}|\[\s*\]|[][{},:]|[^][{},:"\s]+')


@dataclass(frozen=True)
class Value:
    name: str
    heading: str
    text: str
    length: int

    @property
    def is_cut(self) -> bool:
        return self.length > SHOWN_CHARACTERS


@dataclass(frozen=True)
class Outcome:
    """A call, with as much of it as the reader may see."""

    call: ToolCall
    values: list[Value]
    is_withheld: bool

    @property
    def status(self) -> str:
        return status_badge(self.call)

    @property
    def duration(self) -> str:
        return "–" if self.call.duration_ms is None else duration_text(self.call.duration_ms)

    @property
    def images(self) -> range:
        return range(0 if self.is_withheld else self.call.image_count)


def outcome(
    request: HttpRequest, call: ToolCall, names: Collection[str] = ("error", "result")
) -> Outcome:
    is_withheld = not may_read_outcome(request, call)
    allowed = [name for name in names if not (is_withheld and name in PRIVATE_COLUMNS)]
    return Outcome(call, _shown_values(call, allowed) if allowed else [], is_withheld)


def duration_text(milliseconds: float) -> str:
    if milliseconds < 1:
        return "<1 ms"
    return f"{milliseconds:.0f} ms" if milliseconds < 999.5 else f"{milliseconds / 1000:.1f} s"


def _shown_values(call: ToolCall, names: list[str]) -> list[Value]:
    """Those that are not empty. The database does the cutting."""
    columns = [VALUES[name][1] for name in names]
    starts = [Left(column, SHOWN_CHARACTERS) for column in columns]
    row = ToolCall.objects.values_list(*starts, *map(Length, columns)).get(pk=call.pk)
    return [
        Value(name, VALUES[name][0], formatted(text, is_cut=length > len(text)), length)
        for name, text, length in zip(names, row, row[len(columns) :], strict=False)
        if text
    ]


def whole_value(call: ToolCall, name: str) -> str:
    return ToolCall.objects.values_list(VALUES[name][1], flat=True).get(pk=call.pk) or ""


def formatted(text: str, *, is_cut: bool = False) -> str:
    """JSON indented, and other text as it is.

    Only white space changes: parsing and writing it again would turn 9.10 into 9.1, and drop a
    repeated key.
    """
    if not (JSON_START.match(text) if is_cut else _is_json(text)):
        return text
    pieces, depth = [], 0
    for token in JSON_TOKEN.findall(text):
        depth += (token in ("{", "[")) - (token in ("}", "]"))
        new_line = "\n" + "  " * min(depth, DEEPEST_INDENT)
        if token in ("{", "[", ","):
            pieces.append(token + new_line)
        elif token in ("}", "]"):
            pieces.append(new_line + token)
        else:
            pieces.append(": " if token == ":" else token)
    return "".join(pieces)


def _is_json(text: str) -> bool:
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return False
    return True
