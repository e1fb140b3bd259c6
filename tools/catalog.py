"""Catalog rows, joined to the callables behind them."""

from dataclasses import dataclass
from functools import cached_property
from uuid import UUID

import pydantic
from django.db import transaction
from django.db.models import QuerySet

from tools import registry, row_settings
from tools.definition import Offer, Tool, ToolError
from tools.models import CatalogTool, KnownCallable
from tools.schema import for_model
from tools.signature import explain
from tools.statements import prepared


@dataclass(frozen=True, eq=False)
class Entry:
    row: CatalogTool
    tool: Tool
    is_helper: bool = False
    """A helper is offered when a turn needs it, never for its own sake."""
    problem: str = ""
    """Why the row's settings don't make a tool yet."""

    @cached_property
    def offer(self) -> Offer:
        parameters = for_model(self.tool.parameters, self.row.parameter_descriptions)
        description = f"{self.row.description or self.tool.description} {self.tool.appendix}"
        return Offer(self.row.name, description.strip(), parameters)

    @property
    def needs_approval(self) -> bool:
        if self.row.approval == CatalogTool.Approval.DEFAULT:
            return not self.tool.read_only
        return self.row.approval != CatalogTool.Approval.NEVER


def is_helper(row: CatalogTool) -> bool:
    return registry.current().sources.get(row.callable_name) == registry.HELPER


def entry_for(row: CatalogTool) -> Entry | None:
    """None when this process lacks the row's callable."""
    loaded = registry.current()
    tool = loaded.tools.get(row.callable_name)
    if tool is None:
        return None
    try:
        settings = row_settings.without_secrets(tool, row.settings)
        if tool.for_row:
            return Entry(row, tool.for_row(tool, settings, row.facts))
        return Entry(row, tool, is_helper(row))
    except pydantic.ValidationError as error:
        return Entry(row, tool, problem=f"Its settings are incomplete: {explain(error)}.")
    except ToolError as error:
        return Entry(row, tool, problem=str(error))
    except Exception as error:  # A tool's own validators are its author's code.
        return Entry(row, tool, problem=f"Checking its settings raised {error!r}.")


_cached: tuple[registry.Registry, list[tuple[int, UUID]], list[Entry]] | None = None


def entries() -> list[Entry]:
    """Every row that can run here, by name. Rows are built again only after a change."""
    global _cached
    loaded = registry.current()
    revisions = _revisions()
    cached = _cached
    if cached is None or cached[:2] != (loaded, revisions):
        rows = CatalogTool.objects.all()
        cached = _cached = loaded, revisions, list(filter(None, map(entry_for, rows)))
    return cached[2]


@prepared
def _revisions() -> QuerySet[CatalogTool, tuple[int, UUID]]:
    return CatalogTool.objects.order_by("pk").values_list("pk", "revision")


def sync() -> list[CatalogTool]:
    """Give each callable that is new its row, and return those. Other rows are left alone."""
    loaded = registry.current()
    known = set(KnownCallable.objects.values_list("name", flat=True))
    rows = []
    for name in sorted({n for n, tool in loaded.tools.items() if not tool.for_row} - known):
        with transaction.atomic():
            _, is_new = KnownCallable.objects.get_or_create(name=name)
            if is_new and not CatalogTool.objects.filter(callable_name=name).exists():
                row = CatalogTool(name=free_name(name), callable_name=name)
                if name in loaded.for_everyone | loaded.helpers:
                    row.audience = CatalogTool.Audience.EVERYONE
                row.save()
                rows.append(row)
    return rows


def free_name(wanted: str) -> str:
    name, number = wanted, 1
    while CatalogTool.objects.filter(name=name).exists():
        number += 1
        name = f"{wanted[:59]}_{number}"
    return name
