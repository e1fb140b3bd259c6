"""A reply as the templates see it, whether it is stored or still being written."""

from dataclasses import dataclass, replace
from typing import Self
from uuid import UUID

from conversations.branches import Versions
from conversations.chats import StoredMessage
from conversations.models import Part, Turn
from conversations.models.lease import LIVE, Status
from conversations.turn import runner
from conversations.turn.stored import transitions
from conversations.turn.usage import Usage
from conversations.workers.mirror import Mirror


@dataclass(slots=True)
class ShownReply:
    template = "chat/reply.html"

    id: UUID
    depth: int
    parts: list[Part]
    status: str = Status.DONE
    version: str = ""
    """Names the final state of a reply, so that a page which has it is not sent it again."""
    model_name: str = ""
    offered_tools: tuple[str, ...] = ()
    activity: str = ""
    error: str = ""
    is_cut_off: bool = False
    rating: int = Turn.Rating.NONE
    usage: Usage | None = None
    versions: Versions | None = None

    @classmethod
    def stored(cls, stored: StoredMessage, versions: Versions | None) -> Self:
        reply = cls(stored.message.pk, stored.message.depth, stored.parts, versions=versions)
        if turn := stored.turn:
            reply._describe(turn, is_running=False)
            reply.offered_tools = tuple(turn.offered_tools)
        return reply

    @classmethod
    def active(cls, active: runner.ActiveTurn) -> Self:
        reply = cls(active.turn.reply_id, active.question.depth + 1, active.reply.parts)
        reply._describe(active.turn, is_running=runner.active.get(active.chat_id) is active)
        reply.offered_tools = tuple(active.transcript.offered_tools)
        reply.activity = active.reply.activity if reply.is_running else ""
        return reply

    def brought_up_to(self, mirror: Mirror | None) -> Self:
        """A stored reply with what another worker has written since, or else itself."""
        if not (mirror and mirror.reply_id == self.id and self.is_running):
            return self
        return replace(
            self, parts=mirror.parts, activity=mirror.activity, offered_tools=mirror.offered_tools
        )

    @property
    def is_running(self) -> bool:
        return self.status == Status.RUNNING

    @property
    def is_good(self) -> bool:
        return self.rating == Turn.Rating.GOOD

    @property
    def is_bad(self) -> bool:
        return self.rating == Turn.Rating.BAD

    @property
    def shows_activity(self) -> bool:
        """An open call's card shows by itself that the turn is at work."""
        call = self.parts[-1].call if self.parts else None
        return self.is_running and (bool(self.activity) or not (call and call.is_open))

    def _describe(self, turn: Turn, *, is_running: bool) -> None:
        self.model_name = turn.model_name
        self.status = Status.RUNNING if is_running or turn.is_owned else turn.status
        if self.status not in LIVE:
            self.error, self.version = turn.error, transitions.version_of(turn)
            self.is_cut_off, self.rating = turn.is_cut_off, turn.rating
            self.usage = Usage(**turn.usage) if turn.usage else None
