"""A call that an admin makes by hand, through the same executor as any other."""

from collections.abc import Callable
from datetime import timedelta
from typing import Any
from zoneinfo import ZoneInfo

from asgiref.sync import async_to_sync
from django.conf import settings
from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import Case, F, When
from django.utils import timezone

from tools import executor, running
from tools.definition import CallRequest
from tools.models import ToolCall
from tools.models.catalog import MAX_TIMEOUT_SECONDS


def call_as(
    user: User,
    name: str,
    arguments: Any,
    interface: str,
    annotate: Callable[[ToolCall], None] = lambda call: None,
) -> ToolCall:
    """Log and run it. The page has asked already, so its click is the approval."""
    caller = executor.Caller(user, "", interface, ZoneInfo(settings.TIME_ZONE), can_ask=True)
    call = executor.draft(caller, CallRequest(name, arguments))
    annotate(call)
    with transaction.atomic():
        cleared = executor.admit(caller, executor.current_access(user), [call], [name])
        if call.awaits_decision:
            call.approval, call.decided_at = ToolCall.Approval.APPROVED, timezone.now()
            call.save(update_fields=["approval", "decided_at"])
            cleared = executor.release(caller, [call])
    for each in cleared:
        try:
            async_to_sync(running.run)(each, caller, lambda note: None)
        except BaseException:  # The admin left the page, which cancels its view.
            own = ToolCall.objects.filter(pk=call.pk)
            executor.close(own, ToolCall.Status.INTERRUPTED, "The page was closed.")
            raise
        executor.finish(each)
    return call


def close_abandoned() -> None:
    """These calls have no turn whose lease would tell that their process has died."""
    calls = ToolCall.objects.filter(status=ToolCall.Status.RUNNING, turn_id=None)
    # A row that has changed since the call began may have had any timeout then.
    timeout = Case(
        When(tool__revision=F("tool_revision"), then="tool__timeout"),
        default=float(MAX_TIMEOUT_SECONDS),
    )
    stale = [
        pk
        for pk, began, seconds in calls.values_list("pk", "created_at", timeout)
        if timezone.now() - began > timedelta(seconds=seconds + running.GRACE_SECONDS)
    ]
    if stale:
        own = ToolCall.objects.filter(pk__in=stale)
        executor.close(own, ToolCall.Status.INTERRUPTED, "The server stopped.")
