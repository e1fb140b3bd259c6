"""The long values of a call, made readable and cut to fit a page."""

from collections.abc import Collection
from dataclasses import dataclass

from django.db.models.functions import Left, Length
from django.http import HttpRequest

from tools.admin.badges import status_badge
from tools.admin.calls.privacy import PRIVATE_COLUMNS, may_read_outcome
from tools.models import ToolCall
from tools.readable import duration_text, indented

SHOWN_CHARACTERS = 20_000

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


def _shown_values(call: ToolCall, names: list[str]) -> list[Value]:
    """Those that are not empty. The database does the cutting."""
    columns = [VALUES[name][1] for name in names]
    starts = [Left(column, SHOWN_CHARACTERS) for column in columns]
    row = ToolCall.objects.values_list(*starts, *map(Length, columns)).get(pk=call.pk)
    return [
        Value(name, VALUES[name][0], indented(text, is_cut=length > len(text)), length)
        for name, text, length in zip(names, row, row[len(columns) :], strict=False)
        if text
    ]


def whole_value(call: ToolCall, name: str) -> str:
    return ToolCall.objects.values_list(VALUES[name][1], flat=True).get(pk=call.pk) or ""
