"""The Reload button."""

from django.contrib import messages
from django.http import HttpRequest
from django.template.defaultfilters import pluralize

from tools import catalog, registry, reloads
from tools.admin import history
from tools.admin.catalog import row_facts
from tools.models import CatalogTool

MOST_NAMES = 20


def reload_and_report(request: HttpRequest) -> None:
    before = registry.current()
    after = registry.reload()
    rows = catalog.sync()
    with_facts = [name for name, tool in after.tools.items() if tool.find_facts]
    for row in CatalogTool.objects.filter(callable_name__in=with_facts, enabled=True):
        row_facts.refresh(request, row)
    history.record(request, rows, "Added by a reload.")
    changed = after.changed_since(before)
    # A new revision, so that no approval given for the old code covers the new.
    CatalogTool.objects.filter(callable_name__in=changed).update()
    reloads.announce(reloads.TOOLS)
    changes = {
        "New": sorted(after.tools.keys() - before.tools.keys()),
        "Changed": changed,
        "No longer loaded": sorted(before.tools.keys() - after.tools.keys()),
    }
    said = [f"{label}: {_listed(names)}." for label, names in changes.items() if names]
    if rows:
        said.append("Only superusers may use a new tool until you allow it for others.")
    messages.success(request, f"Reloaded. {' '.join(said) or 'No tool has changed.'}")
    if count := len(after.errors):
        messages.warning(request, f"Loading found {count} problem{pluralize(count)}. See below.")


def _listed(names: list[str]) -> str:
    rest = len(names) - MOST_NAMES
    return ", ".join(names[:MOST_NAMES]) + (f" and {rest} more" if rest > 0 else "")
