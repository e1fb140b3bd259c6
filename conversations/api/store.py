"""Catalog tools over the API: the same executor and the same log, with no chat."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from datetime import timedelta

from django.db import transaction
from django.utils import timezone

from conversations.api import keys
from conversations.database import in_database
from conversations.models import ApiKey
from conversations.turn.store import run_and_keep
from tools import executor
from tools.catalog import Entry
from tools.executor import Caller, Cleared
from tools.models import ToolCall

# OpenAI's clients wait ten minutes for an answer, and try three times.
RETRY_WINDOW = timedelta(minutes=30)
REPEAT = "The same action has just been started through this key, and nobody can approve a repeat."


@dataclass
class LoggingStore:
    """Its calls have no turn, so `direct.close_abandoned` closes those of a process that dies."""

    caller: Caller
    tools: list[Entry]
    key: ApiKey
    is_retry: bool
    """The client is sending this request again by itself, perhaps because it gave up waiting."""
    started: list[ToolCall] = field(default_factory=list)
    actions: list[ToolCall] = field(default_factory=list)
    _has_recorded: bool = False

    async def record(self, calls: Sequence[ToolCall], offered: Sequence[str]) -> list[Cleared]:
        self._has_recorded = True
        return await in_database(self._admit, calls, offered)

    async def release(self, approved: Sequence[ToolCall]) -> list[Cleared]:
        raise RuntimeError("Over the API, no call waits for approval.")

    async def run(self, cleared: Cleared, caller: Caller, progress: Callable[[str], None]) -> None:
        await run_and_keep(cleared, caller, progress)

    async def close(self, status: ToolCall.Status, reason: str) -> None:
        def close() -> None:
            # Read on the database's thread, where an abandoned `record` has finished by now.
            own = ToolCall.objects.filter(pk__in=[call.pk for call in self.started])
            executor.close(own, status, reason)

        if self._has_recorded:
            await asyncio.shield(in_database(close))

    @transaction.atomic
    def _admit(self, calls: Sequence[ToolCall], offered: Sequence[str]) -> list[Cleared]:
        key = keys.current(self.key.digest)  # A request can outlast its key, or a permission.
        caller = replace(self.caller, consented=lambda: key.allowed_revisions)
        access = executor.current_access(caller.user, caller.kept_to)
        self.tools = access.usable_entries()
        for call in calls:
            call.api_key = str(key)
        earlier = [*self.actions, *self._of_earlier_tries(key)]
        admitted = executor.admit(caller, access, calls, offered)
        cleared = [each for each in admitted if self._may_start(each, earlier)]
        self.started += [each.call for each in cleared]
        return cleared

    def _may_start(self, cleared: Cleared, earlier: Sequence[ToolCall]) -> bool:
        """With no chat or turn to look in, the executor sees only a round's own repeats."""
        call = cleared.call
        if call.read_only and not cleared.entry.needs_approval:
            return True
        if executor.is_repeat(call, earlier, turn_id=None):
            call.approval, call.status = ToolCall.Approval.NOBODY, ToolCall.Status.DECLINED
            call.error = f"{REPEAT} This call was not made again."
        else:
            self.actions.append(call)
            if call.approval == ToolCall.Approval.STANDING:
                call.approval = ToolCall.Approval.KEY
        call.save(update_fields=["approval", "status", "error"])
        return call.is_open

    def _of_earlier_tries(self, key: ApiKey) -> list[ToolCall]:
        if not self.is_retry:
            return []
        recent = ToolCall.objects.filter(
            username=key.user.username,
            created_at__gt=timezone.now() - RETRY_WINDOW,
            api_key=str(key),
        )
        return list(recent.exclude(status__in=executor.NEVER_STARTED).only("tool", "arguments"))
