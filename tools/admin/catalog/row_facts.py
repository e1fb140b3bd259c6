"""Asking a row's source, such as its database, what it holds."""

from asgiref.sync import async_to_sync
from django.contrib import messages
from django.contrib.auth.models import User
from django.http import HttpRequest

from tools import catalog, row_settings
from tools.definition import ToolError
from tools.models import CatalogTool
from tools.secrets import redact
from tools.storable import storable


def refresh(request: HttpRequest, row: CatalogTool) -> None:
    """Outside any transaction, since the source may be slow to answer."""
    entry = catalog.entry_for(row)
    if entry is None or entry.problem or entry.tool.find_facts is None:
        return
    assert isinstance(request.user, User)
    loaded = row_settings.Loaded()
    try:
        loaded = row_settings.load(row, entry.tool, request.user)
        facts = storable(async_to_sync(entry.tool.find_facts)(loaded.value))
    except ToolError as error:
        messages.error(request, f"{row} does not work yet. {redact(str(error), loaded.secrets)}")
    else:
        CatalogTool.objects.filter(pk=row.pk).exclude(facts=facts).update(facts=facts)
