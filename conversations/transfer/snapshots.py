"""What goes into a snapshot, and taking one."""

from collections.abc import Collection
from dataclasses import dataclass
from itertools import islice
from uuid import UUID

from django.contrib.auth.models import User
from django.db.models import Q, QuerySet

from conversations.models import Conversation, Message, Part, Snapshot, SnapshotMessage
from conversations.transfer import exporting
from conversations.transfer.records import PartRecord

# Each is a field of the form, and Django takes a thousand.
OFFERED_RESULTS = 500
# A snapshot holds no more of a result than its owner was shown.
SHOWN_CHARACTERS = 3000
BATCH_MESSAGES = 100


@dataclass(frozen=True)
class OfferedResult:
    id: UUID
    call: PartRecord
    is_private: bool
    is_imported: bool

    @property
    def starts_included(self) -> bool:
        """An export does not say whether a result was private."""
        return not (self.is_private or self.is_imported)


def snapshots_of(user: User) -> QuerySet[Snapshot]:
    return Snapshot.objects.filter(conversation__user=user.pk)


def offered_results(last: Message) -> tuple[list[OfferedResult], bool]:
    """The newest finished calls on the path up to `last`, and whether there are older ones."""
    parts = Part.objects.filter(
        Q(kind=Part.Kind.IMPORTED_CALL) | Q(call__isnull=False),
        message__conversation=last.conversation_id,
        message__is_on_path=True,
        message__depth__lte=last.depth,
    )
    newest = parts.select_related("call").order_by("-message__depth", "-position")
    offered = [
        OfferedResult(part.pk, _call(part), bool(part.call and part.call.is_private), not part.call)
        for part in newest[: OFFERED_RESULTS + 1].iterator(20)
        if not (part.call and part.call.is_open)
    ]
    return offered[:OFFERED_RESULTS][::-1], len(offered) > OFFERED_RESULTS


def take(chat: Conversation, path: list[UUID], results: Collection[str]) -> Snapshot:
    """`results` are the ids of the parts whose results the owner chose to include."""
    snapshot = Snapshot.objects.create(conversation=chat, title=chat.title)
    rows = (
        SnapshotMessage(
            snapshot=snapshot, depth=message.depth, content=_content(message, parts, results)
        )
        for message, parts in exporting.read(path)
    )
    # Nobody has the link until the last batch is in.
    try:
        while batch := list(islice(rows, BATCH_MESSAGES)):
            SnapshotMessage.objects.bulk_create(batch)
    except BaseException:
        snapshot.delete()
        raise
    return snapshot


def _content(message: Message, parts: list[Part], results: Collection[str]) -> dict[str, object]:
    if message.role == Message.Role.USER:
        return {"is_question": True, "text": message.text, "files": len(message.attachments.all())}
    # Not thinking, which the owner may never have unfolded, and which often quotes results.
    shown: list[dict[str, object]] = []
    for part in parts:
        if part.kind == Part.Kind.TEXT:
            shown.append({"text": part.text})
        elif part.call or part.kind == Part.Kind.IMPORTED_CALL:
            call = _call(part)
            result = call.result if str(part.pk) in results else None
            shown.append(
                {"call": {"name": call.name, "arguments": call.arguments, "result": result}}
            )
    return {"model": message.turn.model_name, "parts": shown}


def _call(part: Part) -> PartRecord:
    call = exporting.part_record(part, exporting.Files())
    call.arguments, call.result = _cut(call.arguments), _cut(call.result)
    return call


def _cut(text: str) -> str:
    return text if len(text) <= SHOWN_CHARACTERS else f"{text[:SHOWN_CHARACTERS]}…"
