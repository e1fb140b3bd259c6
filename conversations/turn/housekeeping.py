"""What happens by the clock: dead turns, stale approvals, old calls, other processes' turns."""

import asyncio
import itertools
import logging
from datetime import datetime, timedelta
from uuid import UUID

from django.db import transaction
from django.db.models import F, Q
from django.utils import timezone

from conversations.attachments import storing
from conversations.database import in_database
from conversations.models import Conversation, Turn
from conversations.models.lease import Status
from conversations.turn import events, hub, runner
from conversations.turn.stored import transitions
from conversations.workers import relay
from conversations.workers.link import link
from tools import direct, executor
from tools.models import ToolCall

logger = logging.getLogger(__name__)

# A heartbeat is stamped before its transaction commits, and so can appear this much later.
COMMIT_TIME = timedelta(seconds=5)
TICK_SECONDS = 1
TICKS_PER_SWEEP = 5
TICKS_PER_PURGE = 60
PURGE_BATCH = 2000


async def keep_house() -> None:
    seen: dict[UUID, datetime] = {}
    stored: set[UUID] = set()
    looked_at = timezone.now()
    for tick in itertools.count():
        try:
            now = timezone.now()
            seen, looked_at = await _announce_changes(seen, looked_at - COMMIT_TIME), now
            if tick % TICKS_PER_SWEEP == 0:
                await sweep()
                if link.state != "off":
                    stored = await _announce_deletions(stored)
            if tick % TICKS_PER_PURGE == 0:
                await in_database(purge_expired_calls)
                await in_database(direct.close_abandoned)
                await in_database(storing.sweep)
        except Exception:
            logger.exception("Housekeeping failed; it will try again")
        await asyncio.sleep(TICK_SECONDS)


async def sweep() -> None:
    for chat_id in await in_database(end_dead_turns):
        relay.announce_change(chat_id)


def purge_expired_calls() -> None:
    """A batch at a time, so that a backlog never holds up a chat's writes."""
    expired = ToolCall.objects.filter(expires_at__lt=timezone.now()).values("pk")[:PURGE_BATCH]
    ToolCall.objects.filter(pk__in=expired).only("pk").delete()


def end_dead_turns() -> list[UUID]:
    # Nearly always true, and one query instead of three.
    if not (Turn.objects.expired() | Turn.objects.filter(status=Status.WAITING)).exists():
        return []
    ended = [turn for turn in Turn.objects.expired() if transitions.interrupt_if_expired(turn)]
    waiting = ToolCall.objects.filter(status=ToolCall.Status.WAITING)
    reasons = {
        executor.TOO_LATE: Q(created_at__lt=timezone.now() - executor.APPROVAL_TIME),
        executor.CHANGED: ~Q(tool__revision=F("tool_revision")) | Q(tool=None),
    }
    for reason, is_stale in reasons.items():
        for turn_id in filter(
            None, set(waiting.filter(is_stale).values_list("turn_id", flat=True))
        ):
            with transaction.atomic():
                found = Turn.objects.select_for_update().filter(pk=turn_id, status=Status.WAITING)
                if turn := found.first():
                    transitions.end_wait(turn, ToolCall.Status.EXPIRED, reason)
                    ended.append(turn)
    return [turn.conversation_id for turn in ended]


async def _announce_changes(seen: dict[UUID, datetime], since: datetime) -> dict[UUID, datetime]:
    """Let tabs follow another process's turn with no word from it, as that of a terminal chat."""
    if not hub.watched_chats() - runner.active.keys():
        runner.recently_ended.clear()
        return {}
    recent = Turn.objects.filter(heartbeat__gte=since).order_by("heartbeat")
    stamps = recent.values_list("conversation", "heartbeat")
    found = await in_database(lambda: dict(stamps))
    seen |= runner.recently_ended
    runner.recently_ended.clear()
    for chat_id, heartbeat in found.items():
        is_new = chat_id not in seen or seen[chat_id] < heartbeat
        if is_new and chat_id not in runner.active and not relay.mirror_of(chat_id):
            seen[chat_id] = heartbeat
            hub.publish(chat_id, events.StoredChange())
    return {chat: at for chat, at in seen.items() if at >= since}


async def _announce_deletions(stored: set[UUID]) -> set[UUID]:
    """Of the watched chats, those that are stored. A deletion leaves no heartbeat to go by."""
    watched = Conversation.objects.filter(pk__in=list(hub.watched_chats()))
    found = await in_database(lambda: set(watched.values_list("pk", flat=True)))
    for chat_id in stored - found:
        hub.publish(chat_id, events.StoredChange())
    return found
