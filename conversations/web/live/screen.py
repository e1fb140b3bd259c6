"""What one browser shows of a chat, and the changes that bring it up to date."""

from collections.abc import Iterator
from uuid import UUID

from django.template.loader import render_to_string

from conversations.markdown import MarkdownStream
from conversations.models import Message, Part, Turn
from conversations.models.lease import Status
from conversations.turn.reply import look_of
from conversations.web.live.frames import Change
from conversations.web.replies import ShownReply
from conversations.web.thread import Question, Shown, with_gaps

TAIL_CHARACTERS = 32


class Screen:
    def __init__(self, depth: int = -1, last_id: UUID | None = None, version: str = "") -> None:
        self.depth, self.last_id, self.version = depth, last_id, version
        """Those of the last message that the browser has. Only that one can still change."""
        self.progress: dict[UUID, str] = {}
        """The latest note of each running call, by its part."""
        self._reply_id: UUID | None = None
        self._status = ""
        # How each piece of that reply looked when it was last sent.
        self._header: object = None
        self._footer: object = None
        self._parts: dict[UUID, object] = {}
        self._open: OpenPart | None = None

    def leads_to(self, turn: Turn, question: Message) -> bool:
        """Whether the turn can be drawn without reading anything that comes before it."""
        if turn.reply_id == self._reply_id:
            return True
        is_settled = self.depth < 0 or self._status == Status.DONE
        return is_settled and question.parent_id == self.last_id and not turn.is_regenerated

    @property
    def has_open_part(self) -> bool:
        return self._open is not None

    def add_text(self, part: Part) -> list[Change]:
        """What `draw` would give, when the open part has grown and nothing else has changed."""
        assert self._open
        self._parts[part.id] = look_of(part), ""
        return list(self._open.catch_up(part, is_finished=False))

    def cut(self, depth: int) -> Iterator[Change]:
        self.depth, self.last_id, self.version, self._reply_id = depth - 1, None, "", None
        yield ["cut", depth]

    def draw(self, shown: list[Shown]) -> Iterator[Change]:
        for each in with_gaps(shown, self.depth + 1):
            if isinstance(each, ShownReply):
                yield from self._draw_reply(each)
            elif each.depth > self.depth:
                yield _put("messages", each.template, shown=each)
                if isinstance(each, Question):
                    self.depth, self.last_id = each.depth, each.id

    def _draw_reply(self, reply: ShownReply) -> Iterator[Change]:
        is_known = reply.version and (reply.depth, reply.version) == (self.depth, self.version)
        self.depth, self.version, self._status = reply.depth, reply.version, reply.status
        self.last_id = reply.id
        if is_known:
            return
        header = (reply.model_name, reply.offered_tools)
        footer = (reply.status, reply.version, reply.activity, reply.shows_activity)
        if reply.id != self._reply_id:
            self._reply_id, self._header, self._footer = reply.id, header, footer
            self._parts = {part.id: (look_of(part), "") for part in reply.parts}
            self._open = OpenPart(reply.parts[-1]) if _is_growing(reply) else None
            yield _put("messages", reply.template, shown=reply, open=self._open)
            # A tool can report progress before its reply is first drawn.
            yield from self._draw_parts(reply) if self.progress else ()
            return
        if header != self._header:
            yield _put(f"m-{reply.id}", "chat/reply_header.html", reply=reply)
        yield from self._draw_parts(reply)
        if footer != self._footer:
            yield _put(f"m-{reply.id}", "chat/reply_footer.html", reply=reply)
        self._header, self._footer = header, footer

    def _draw_parts(self, reply: ShownReply) -> Iterator[Change]:
        if not reply.is_running:
            self.progress.clear()
        before = self._parts
        self._parts = {p.id: (look_of(p), self.progress.get(p.id, "")) for p in reply.parts}
        for part_id in before.keys() - self._parts.keys():
            yield ["remove", f"p-{part_id}"]
        growing = reply.parts[-1] if _is_growing(reply) else None
        was_open, self._open = self._open, None
        has_appended = False
        for part in reply.parts:
            if has_appended and before.pop(part.id, None):
                # A call is stored later than the text that follows it.
                yield ["remove", f"p-{part.id}"]
            has_appended |= part.id not in before
            is_open = was_open is not None and was_open.id == part.id
            if was_open and is_open and not has_appended and was_open.leads_to(part):
                yield from was_open.catch_up(part, is_finished=part is not growing)
                self._open = was_open if part is growing else None
            elif is_open or before.get(part.id) != self._parts[part.id]:
                self._open = OpenPart(part) if part is growing else None
                context = {"part": part, "open": self._open, "progress": self.progress.get(part.id)}
                yield _put(f"parts-{reply.id}", "chat/part.html", **context)


class OpenPart:
    """The text or thinking at the end of a running reply, which is sent as it grows."""

    def __init__(self, part: Part) -> None:
        self.id, self._length = part.id, len(part.text)
        self._tail = part.text[-TAIL_CHARACTERS:]
        self.stream = MarkdownStream()
        if part.kind == Part.Kind.TEXT:
            self.stream.feed(part.text)

    def leads_to(self, part: Part) -> bool:
        """False when words that were shown have not been stored, as when their worker died."""
        return part.text.startswith(self._tail, self._length - len(self._tail))

    def catch_up(self, part: Part, *, is_finished: bool) -> Iterator[Change]:
        added, self._length = part.text[self._length :], len(part.text)
        self._tail = part.text[-TAIL_CHARACTERS:]
        if part.kind == Part.Kind.TEXT:
            patches = self.stream.feed(added) if added else []
            patches += self.stream.finish() if is_finished else []
            if patches:
                yield ["text", patches]
        elif added:
            yield ["thinking", added]


def _is_growing(reply: ShownReply) -> bool:
    kinds = (Part.Kind.TEXT, Part.Kind.THINKING)
    return reply.is_running and bool(reply.parts) and reply.parts[-1].kind in kinds


def _put(parent: str, template: str, **context: object) -> Change:
    return ["put", parent, render_to_string(template, context)]
