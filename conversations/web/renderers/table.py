"""A list of flat objects, as a table that can be downloaded."""

from collections import UserString
from dataclasses import dataclass
from typing import Any

from django.template.loader import render_to_string

from conversations.web.results import Number
from tools import spreadsheet
from tools.models import ToolCall
from tools.readable import as_text, cut
from tools.storable import storable

# Last, since most other shapes are tables too.
ORDER = 100
SHOWN_ROWS = 50
SHOWN_COLUMNS = 30
CELL_CHARACTERS = 300


@dataclass(frozen=True)
class Rows:
    columns: list[str]
    records: list[dict[str, Any]]
    notes: list[str]

    @property
    def shown_columns(self) -> list[str]:
        return self.columns[:SHOWN_COLUMNS]

    @property
    def shown(self) -> list[list[tuple[str, bool]]]:
        """Each cell's text, and whether it is a number."""
        values = ([each.get(c) for c in self.shown_columns] for each in self.records[:SHOWN_ROWS])
        return [[(brief(value), isinstance(value, Number)) for value in row] for row in values]

    @property
    def is_cut(self) -> bool:
        return len(self.records) > SHOWN_ROWS or len(self.columns) > SHOWN_COLUMNS

    def as_csv(self) -> str:
        rows = ([each.get(column) for column in self.columns] for each in self.records)
        # Not as `str`, or a negative number would be taken for a formula.
        cells = ([UserString(c) if isinstance(c, Number) else c for c in row] for row in rows)
        return storable(spreadsheet.START + spreadsheet.lines([self.columns, *cells]))


def draw(call: ToolCall, value: Any) -> str | None:
    if (rows := rows_of(value)) is None:
        return None
    return render_to_string("chat/card_table.html", {"call": call, "rows": rows})


def rows_of(value: Any) -> Rows | None:
    """A list of flat objects, alone or as the one list in an object."""
    notes = []
    if isinstance(value, dict):
        nested = [child for child in value.values() if not _is_flat(child)]
        notes = [f"{key}: {brief(child)}" for key, child in value.items() if _is_flat(child)]
        value = nested[0] if len(nested) == 1 else None
    if not isinstance(value, list) or not value:
        return None
    if not all(isinstance(row, dict) and all(map(_is_flat, row.values())) for row in value):
        return None
    columns = list(dict.fromkeys(name for row in value for name in row))
    # Objects that share few keys are no table, and would make a vast, empty one.
    is_table = columns and len(columns) * len(value) <= 4 * sum(map(len, value))
    return Rows(columns, value, notes[:SHOWN_ROWS]) if is_table else None


def brief(value: Any) -> str:
    return "" if value is None else cut(as_text(value), CELL_CHARACTERS)


def _is_flat(value: Any) -> bool:
    return not isinstance(value, dict | list)
