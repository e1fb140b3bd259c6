"""When a socket gets a frame, and from which state of the chat.

Events are not queued: they only say that there is something new. Each frame is the difference
between the chat as it is and what the browser has. So there is no gap or repeat, and a browser
that falls behind costs no memory.
"""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable
from datetime import datetime
from uuid import UUID

from django.template.loader import render_to_string

from conversations import draining
from conversations.branches import Versions
from conversations.database import in_database
from conversations.models import Conversation
from conversations.turn import events, hub, runner
from conversations.web.live import frames
from conversations.web.live.frames import Change, Closed, Frames
from conversations.web.live.reading import Reader, Reading
from conversations.web.live.screen import Screen
from conversations.web.live.sign_ins import SignIn
from conversations.web.replies import ShownReply
from conversations.web.thread import Question
from conversations.workers import relay

# Below the pace at which a model's stream is read, so that what is read goes out at once.
FRAME_SECONDS = 0.04
# Long enough for a turn to send its next request to the model before anything is rendered.
SETTLE_SECONDS = 0.015
MOST_ANSWERS = 100


class Feed:
    def __init__(self, chat_id: UUID, sign_in: SignIn, screen: Screen) -> None:
        self._chat_id, self._screen = chat_id, screen
        self._reader = Reader(chat_id, sign_in, screen)
        self._loop = asyncio.get_running_loop()
        self.admitted = self._loop.create_future()
        self._frames = Frames()
        self._answers: list[Change] = []
        self._close_code: int | None = None
        self._turn: runner.ActiveTurn | None = None
        """Held until its end has been drawn."""
        self._stored_reply: ShownReply | None = None
        """The last reply as it was read, while another process writes it."""
        self._versions: dict[UUID, Versions | None] = {}
        """Those of the last messages, whose turn may be running or may go on."""
        self._chat: Conversation | None = None
        self._listed_at: datetime | None = None
        """The time by which the browser's sidebar has the chat in its order."""
        self._must_read = True
        self._must_check = True
        """Whether the sign-in has to be checked before more is shown."""
        self._has_only_text = False
        """Since the last frame, nothing has happened but words that were added."""
        self._next_text_at = 0.0
        self._due = asyncio.Event()
        self._timer: asyncio.Handle | None = None
        self._timer_at = 0.0

    async def run(self, send: Callable[[str], Awaitable[None]]) -> None:
        """Send frames until it is cancelled, or raises Closed."""
        # With no first frame, a browser backs off instead of coming back at once.
        if draining.is_draining() and self._chat_id not in runner.active:
            raise Closed(frames.GOING_AWAY)
        with hub.listening(self._chat_id, self._notice), relay.following(self._chat_id):
            self._turn = runner.active.get(self._chat_id)
            await send(self._frames.pack(await self._changes()))
            self.admitted.set_result(None)
            while not draining.is_draining() or (self._turn and not self._frames.is_paused):
                await self._due.wait()
                self._due.clear()
                self._cancel_timer()
                if self._close_code:
                    raise Closed(self._close_code)
                if not self._frames.is_paused and (changes := await self._changes()):
                    await send(self._frames.pack(changes))
            raise Closed(frames.GOING_AWAY)

    def answer(self, change: Change) -> None:
        if change[0] == "refused" and draining.is_draining():
            self.close(frames.GOING_AWAY)  # Another worker may take it.
            return
        if len(self._answers) >= MOST_ANSWERS:
            self.close(frames.TOO_FAR_BEHIND)
            return
        if change[0] == "ok":
            self._must_check = False  # It was checked for the action itself.
        self._answers.append(change)
        self._has_only_text = False
        self._wake_at(self._loop.time() + SETTLE_SECONDS)

    def mark_read(self, token: str) -> None:
        self._frames.mark_read(token)
        self._wake_at(self._next_text_at)

    def close(self, code: int) -> None:
        self._close_code = code
        self._due.set()

    def _notice(self, event: events.Event) -> None:
        self._has_only_text &= isinstance(event, events.TextAdded)
        match event:
            case events.TextAdded() if self._loop.time() < self._next_text_at:
                self._wake_at(self._next_text_at)
                return
            case events.TextAdded() | events.TurnEnded():
                self._due.set()
                return
            case events.PartAdded():
                self._next_text_at = 0
            case events.CallChanged():
                self._screen.progress[event.part.id] = event.progress
            case events.TurnBegan():
                follows = self._turn is None and self._screen.leads_to(event.turn, event.question)
                self._must_read |= not follows
                self._turn, self._must_check = runner.active[self._chat_id], True
                self._chat, self._stored_reply = event.turn.conversation, None
            case events.StoredChange():
                self._turn, self._must_read = runner.active.get(self._chat_id), True
        self._wake_at(self._loop.time() + SETTLE_SECONDS)

    def _wake_at(self, when: float) -> None:
        if self._timer is None or when < self._timer_at:
            self._cancel_timer()
            self._timer, self._timer_at = self._loop.call_at(when, self._due.set), when

    def _cancel_timer(self) -> None:
        if self._timer:
            self._timer.cancel()
            self._timer = None

    async def _changes(self) -> list[Change]:
        if self._has_only_text and self._turn and self._turn.reply.parts:
            self._next_text_at = self._loop.time() + FRAME_SECONDS
            return self._screen.add_text(self._turn.reply.parts[-1])
        changes: list[Change] = []
        answers = await self._take_answers()
        # A turn can begin while the database is read, and call for another reading.
        while self._must_read or self._must_check:
            changes += self._draw_stored(await self._read())
        if self._turn:
            changes += self._draw_turn(self._turn)
            if self._turn and changes and self._turn.reply.parts:
                self._next_text_at = self._loop.time() + FRAME_SECONDS
        elif self._stored_reply and (mirror := relay.mirror_of(self._chat_id)):
            changes += self._screen.draw([self._stored_reply.brought_up_to(mirror)])
        if self._chat and self._chat.updated_at != self._listed_at:
            self._listed_at = self._chat.updated_at
            changes.append(["chat", render_to_string("chat/chat_row.html", {"row": self._chat})])
        return changes + answers

    async def _take_answers(self) -> list[Change]:
        answers, self._answers = self._answers, []
        if refused := _refused_ids(answers):
            # Its sender would write a refused message again. But it may have come twice, and been
            # stored the first time. If this can't be read, the socket closes with no answer.
            for message_id in await in_database(self._reader.stored_among, list(refused)):
                answers[refused[message_id]], self._must_read = ["ok", str(message_id)], True
        return answers

    async def _read(self) -> Reading:
        reads_messages, self._must_read, self._must_check = self._must_read, False, False
        if reads_messages:
            return await in_database(self._reader.read, is_first=not self.admitted.done())
        return await in_database(self._reader.check)

    def _draw_stored(self, reading: Reading) -> list[Change]:
        self._chat, shown = reading.chat, reading.shown
        if self._chat and shown:
            self._versions = {each.id: each.versions for each in shown[-2:]}
            if not self.admitted.done() and shown[-1].id == self._screen.last_id:
                self._listed_at = self._chat.updated_at  # The page has missed no message.
        changes = [] if reading.cut_at is None else list(self._screen.cut(reading.cut_at))
        if self._turn:
            shown = [each for each in shown if each.depth < self._turn.question.depth]
        elif shown and isinstance(last := shown[-1], ShownReply):
            self._stored_reply = last if last.is_running else None
            shown[-1] = last.brought_up_to(relay.mirror_of(self._chat_id))
        return [*changes, *self._screen.draw(shown)]

    def _draw_turn(self, turn: runner.ActiveTurn) -> list[Change]:
        reply = ShownReply.active(turn)
        reply.versions = self._versions.get(reply.id)
        question = Question(turn.asked, self._versions.get(turn.question.pk))
        changes = list(self._screen.draw([question, reply]))
        self._has_only_text = self._screen.has_open_part and not self._answers
        if not reply.is_running:
            self._turn = None
        return changes


def _refused_ids(answers: list[Change]) -> dict[UUID, int]:
    """With the place of each among the answers."""
    found = {}
    for place, (kind, action_id, *_) in enumerate(answers):
        if kind == "refused":
            with contextlib.suppress(ValueError):
                found[UUID(str(action_id))] = place
    return found
