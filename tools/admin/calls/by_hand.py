"""What Try and Replay share: running a tool as the admin, after asking where that is due."""

import json
from collections.abc import Callable
from contextlib import suppress
from typing import Any
from uuid import UUID, uuid4

from django.contrib import admin
from django.contrib.auth.models import User
from django.core.exceptions import BadRequest
from django.db import IntegrityError
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.response import TemplateResponse

from tools import catalog, direct
from tools.catalog import Entry
from tools.models import CatalogTool, ToolCall

QUESTION_FIELDS = ("csrfmiddlewaretoken", "confirmed", "call")


def may_see_catalog(request: HttpRequest) -> bool:
    return admin.site.get_model_admin(CatalogTool).has_view_permission(request)


def obstacle(row: CatalogTool | None) -> str:
    """Why the row can't be run from the admin, whoever asks."""
    if row is None:
        return "The tool is not in the catalog."
    if (entry := catalog.entry_for(row)) is None:
        return "The tool’s code is missing."
    return "This helper runs only inside a chat." if entry.is_helper else entry.problem


def asks_first(entry: Entry) -> bool:
    return not entry.tool.read_only or entry.needs_approval or bool(entry.tool.needs_approval_for)


def run_or_ask(
    request: HttpRequest,
    entry: Entry,
    arguments: Any,
    *,
    back: str,
    page_of: Callable[[UUID], str],
    replay_of: UUID | None = None,
) -> HttpResponse:
    """The question, which posts the same fields again, or a redirect to the logged call."""
    # An answer holds for the row as it was when the question was put.
    if asks_first(entry) and request.POST.get("confirmed") != str(entry.row.revision):
        context = admin.site.each_context(request) | {
            "title": f"{'Replay' if replay_of else 'Run'} {entry.row}?",
            "entry": entry,
            "arguments": json.dumps(arguments, ensure_ascii=False, indent=2),
            "fields": [item for item in request.POST.items() if item[0] not in QUESTION_FIELDS],
            "call_id": uuid4(),
            "back": back,
        }
        return TemplateResponse(request, "admin/tools/confirm_run.html", context)
    try:
        call_id = UUID(request.POST["call"]) if "call" in request.POST else uuid4()
    except ValueError:
        raise BadRequest("The call's id must be a UUID.") from None

    def annotate(call: ToolCall) -> None:
        call.pk, call.replay_of = call_id, replay_of

    assert isinstance(request.user, User)
    # The question names the call's id, so an answer that is sent twice is logged and run once.
    with suppress(IntegrityError):
        interface = "replay" if replay_of else "admin"
        direct.call_as(request.user, entry.row.name, arguments, interface, annotate)
    return redirect(page_of(call_id))
