"""What a socket reads from the database, when the turn in memory is not enough to draw from."""

from dataclasses import dataclass, field
from datetime import UTC, datetime
from uuid import UUID

from conversations import branches, chats
from conversations.models import Conversation, Message
from conversations.web import entry, thread
from conversations.web.live import frames
from conversations.web.live.frames import Closed
from conversations.web.live.screen import Screen
from conversations.web.live.sign_ins import SignIn
from conversations.web.replies import ShownReply
from conversations.web.thread import Shown


@dataclass(frozen=True)
class Reading:
    chat: Conversation | None
    """None until its first message is stored."""
    shown: list[Shown] = field(default_factory=list)
    cut_at: int | None = None
    """The depth from which the browser's messages have to be drawn again."""


@dataclass(frozen=True)
class Reader:
    chat_id: UUID
    sign_in: SignIn
    screen: Screen

    def check(self) -> Reading:
        """Read no messages, and raise Closed if the socket may no longer listen."""
        user = self.sign_in.user()
        if user is None:
            raise Closed(frames.SIGNED_OUT)
        chat = chats.chats_of(user).filter(pk=self.chat_id).first()
        if chat is None:
            exists = self.screen.depth >= 0 or Conversation.objects.filter(pk=self.chat_id).exists()
            if exists or not entry.was_issued_to(user, self.chat_id):
                raise Closed(frames.NO_SUCH_CHAT)
        return Reading(chat)

    def read(self, *, is_first: bool) -> Reading:
        """Check, and read the messages that the browser lacks, with the last one that it has."""
        chat, screen = self.check().chat, self.screen
        if chat is None:
            return Reading(None)
        fork = branches.fork_depth(self.chat_id, screen.last_id) if screen.last_id else None
        start = max(screen.depth, 0) if fork is None else fork
        shown = thread.read_end(self.chat_id, start, around=fork)
        stale = self._first_stale_depth(shown[-1]) if is_first and shown else None
        if stale is not None and stale < start:
            return Reading(chat, thread.read_end(self.chat_id, stale, around=stale), stale)
        return Reading(chat, shown, fork)

    def stored_among(self, message_ids: list[UUID]) -> list[UUID]:
        stored = Message.objects.filter(conversation=self.chat_id, pk__in=message_ids)
        return list(stored.values_list("pk", flat=True))

    def _first_stale_depth(self, last: Shown) -> int | None:
        """While the page was away, its messages may have gained versions that it can't count."""
        version = self.screen.version
        if not (version and isinstance(last, ShownReply) and last.version != version):
            return None
        ended_at = datetime.fromtimestamp(float(version), UTC)
        return branches.first_depth_left_since(self.chat_id, ended_at)
