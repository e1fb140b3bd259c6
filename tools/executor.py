"""The one path of every call: allowed? valid? approved? Then recorded, and only then run."""

import json
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from datetime import timedelta
from typing import Any
from uuid import UUID
from zoneinfo import ZoneInfo

from django.conf import settings
from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from tools import catalog, row_settings, statements
from tools.access import Access
from tools.arguments import coerce, resolve_tool_name
from tools.catalog import Entry
from tools.definition import CallRequest, Image, InvalidArguments, ToolError
from tools.models import CallImage, CatalogTool, ToolCall, ToolDefinition
from tools.storable import storable

Status = ToolCall.Status
Approval = ToolCall.Approval

DID_NOT_RUN = "It did not run."
UNKNOWN_OUTCOME = "It is not known whether the action took effect. Check before trying again."
APPROVAL_TIME = timedelta(hours=24)
TOO_LATE = "Nobody answered within 24 hours."
CHANGED = "The tool was changed while the call waited."
NEVER_STARTED = (Status.INVALID, Status.DENIED, Status.DECLINED, Status.EXPIRED)


@dataclass(frozen=True)
class Caller:
    """For whom, and from where, calls are made."""

    user: User
    model: str
    interface: str
    timezone: ZoneInfo
    can_ask: bool
    chat_id: UUID | None = None
    turn_id: UUID | None = None
    consented: Callable[[], Collection[UUID]] = tuple
    """Gives the revisions of the rows that the user has said "always" to."""
    messages: Sequence[str] = ()
    """What the user has typed in this chat."""
    scope: object = None
    kept_to: frozenset[int] | None = None
    """See Access.kept_to."""
    asks_for_every_action: bool = False
    """For a reply that is written again: its actions may have run the first time."""


@dataclass(frozen=True)
class Cleared:
    """A call that is recorded as running, with all that it needs to run."""

    call: ToolCall
    entry: Entry
    user: User
    keywords: dict[str, Any]
    settings: row_settings.Loaded = field(default_factory=row_settings.Loaded)
    images: list[Image] = field(default_factory=list)
    """Those of its result, once it has run."""


def draft(caller: Caller, request: CallRequest) -> ToolCall:
    """The record of a request, not yet judged or saved."""
    name, problem = storable(request.name)[:200], request.problem
    try:
        sent = _as_text(request.arguments)
    except ValueError:
        sent, problem = _as_text(json.dumps(request.arguments)), "A number in it is not finite."
    call = ToolCall(
        user_id=caller.user.pk,
        username=caller.user.username,
        model=caller.model,
        interface=caller.interface,
        chat_id=caller.chat_id,
        turn_id=caller.turn_id,
        expires_at=None if caller.chat_id else timezone.now() + retention(),
        tool_name=name,
        sent_name=name,
        sent_arguments=sent,
        repairs=storable("\n".join(request.repairs)),
    )
    if problem:
        _refuse(call, Status.INVALID, problem)
    return call


def current_access(user: User, kept_to: frozenset[int] | None = None) -> Access:
    """Read afresh, the account too: a turn can outlast a change to either."""
    if not (found := _users(user.pk)):
        raise User.DoesNotExist
    return replace(Access.of(found[0]), kept_to=kept_to)


def admit(
    caller: Caller, access: Access, calls: Sequence[ToolCall], offered: Sequence[str]
) -> list[Cleared]:
    """Judge and record a round's calls. Access decides, whatever the model was offered."""
    names = {call.sent_name: resolve_tool_name(call.sent_name, offered) for call in calls}
    found = _rows_named(list({*names, *filter(None, names.values())}))
    rows = {row.name: row for row in found}
    cleared: list[Cleared] = []
    definitions = {}
    for position, call in enumerate(calls):
        row = rows.get(call.sent_name) or rows.get(names[call.sent_name] or "")
        if row is None:
            refuse_unknown(call, offered)
            continue
        call.tool, call.tool_name, call.tool_revision = row, row.name, row.revision
        entry = _allowed_entry(call, row, access)
        if entry is None:
            continue
        call.definition_id = entry.offer.digest
        definitions[entry.offer.digest] = entry.offer.text
        keywords = validate(call, entry)
        ready = None if keywords is None else _ready(call, entry, access, keywords, cleared)
        if ready and _may_start(caller, call, entry, calls[:position]):
            call.status = Status.RUNNING
            cleared.append(ready)
    told = (ToolDefinition(digest, storable(text)) for digest, text in definitions.items())
    statements.insert(told, if_there=())
    statements.insert(calls)
    return cleared


def release(caller: Caller, approved: Sequence[ToolCall]) -> list[Cleared]:
    """Clear approved calls to run, unless something has changed while they waited."""
    access = current_access(caller.user, caller.kept_to)
    rows = CatalogTool.objects.in_bulk([call.tool_id for call in approved])
    cleared = []
    for call in approved:
        row = rows.get(call.tool_id)
        if row is None or row.revision != call.tool_revision:
            _refuse(call, Status.EXPIRED, CHANGED)
        elif call.created_at < timezone.now() - APPROVAL_TIME:
            _refuse(call, Status.EXPIRED, TOO_LATE)
        elif entry := _allowed_entry(call, row, access):
            try:
                keywords = entry.tool.bind(call.parsed_arguments)
            except InvalidArguments:
                _refuse(call, Status.EXPIRED, "The tool's code changed while the call waited.")
            else:
                if ready := _ready(call, entry, access, keywords, ()):
                    call.status = Status.RUNNING
                    cleared.append(ready)
        call.save(update_fields=["status", "error", "is_private"])
    return cleared


def validate(call: ToolCall, entry: Entry) -> dict[str, Any] | None:
    """The function's keyword arguments, or None when the call has been refused as invalid."""
    call.tool_name, call.read_only = entry.row.name, entry.tool.read_only
    if not call.is_open:
        return None
    # A draft has arguments of its own only where the turn has added to what was sent.
    arguments, call.arguments = call.parsed_arguments, ""
    repairs = call.repairs.splitlines()
    if call.sent_name != call.tool_name:
        repairs.append(f"Read the name {call.sent_name!r} as {call.tool_name}.")
    try:
        arguments, changes = coerce(arguments, entry.tool.parameters)
        repairs += changes
        keywords = entry.tool.bind(arguments)
    except InvalidArguments as error:
        takes = ", ".join(entry.tool.parameters.get("properties", ())) or "no arguments"
        _refuse(call, Status.INVALID, f"Invalid arguments: {error}. It takes: {takes}.")
        return None
    except Exception as error:  # A tool's own validators are its author's code.
        _refuse(call, Status.FAILED, f"Checking the arguments raised {error!r}.")
        return None
    finally:
        call.repairs = storable("\n".join(repairs[:50]))
    call.arguments = _as_text(arguments)
    return keywords


def refuse_unknown(call: ToolCall, offered: Sequence[str]) -> None:
    tools = f"The tools are: {', '.join(offered)}." if offered else "No tools are available."
    if call.is_open:
        _refuse(call, Status.INVALID, f"There is no tool named {call.sent_name}. {tools}")


@transaction.atomic
def finish(cleared: Cleared) -> None:
    """Store the outcome. A known one replaces "unknown", should the turn have been given up on."""
    call = cleared.call
    statements.insert(
        CallImage(call=call, position=position, media_type=image.media_type, data=image.data)
        for position, image in enumerate(cleared.images)
    )
    fields = ("status", "result", "error", "traceback", "duration_ms", "image_count", "is_private")
    statements.update(ToolCall, {"id": call.pk}, {name: getattr(call, name) for name in fields})


def close(calls: QuerySet[ToolCall], status: ToolCall.Status, reason: str) -> None:
    """End those of the calls that are open, saying of each whether it could have had an effect."""
    running = calls.filter(status=Status.RUNNING)
    running.filter(read_only=False).update(status=status, error=f"{reason} {UNKNOWN_OUTCOME}")
    running.update(status=status, error=reason)
    calls.filter(status=Status.WAITING).update(status=status, error=f"{reason} {DID_NOT_RUN}")


def retention() -> timedelta:
    return timedelta(days=settings.LOG_RETENTION_DAYS)


def is_repeat(call: ToolCall, round_so_far: Sequence[ToolCall], **scope: UUID | None) -> bool:
    """Whether the same action, with the same arguments, may already have run in the scope."""
    earlier = [c.arguments for c in round_so_far if c.tool_id == call.tool_id and c.arguments]
    if all(scope.values()):
        stored = ToolCall.objects.filter(tool=call.tool_id, **scope).exclude(pk=call.pk)
        earlier += stored.exclude(status__in=NEVER_STARTED).values_list("arguments", flat=True)
    entry = catalog.entry_for(call.tool) if call.tool and earlier else None
    properties = entry.tool.parameters.get("properties", {}) if entry else {}
    defaults = {
        k: v["default"] for k, v in properties.items() if isinstance(v, dict) and "default" in v
    }
    same = defaults | call.parsed_arguments
    return any(defaults | json.loads(text) == same for text in filter(None, earlier))


@statements.prepared
def _users(user_id: int) -> QuerySet[User]:
    return User.objects.filter(pk=user_id)


@statements.prepared
def _rows_named(names: list[str]) -> QuerySet[CatalogTool]:
    return CatalogTool.objects.filter(name__in=names)


def _allowed_entry(call: ToolCall, row: CatalogTool, access: Access) -> Entry | None:
    decision = access.decide_use(row)
    if not decision.allowed:
        _refuse(call, Status.DENIED, f"{row.name} may not be used: {decision.reason}.")
        return None
    entry = catalog.entry_for(row)
    if entry is None:
        _refuse(call, Status.FAILED, f"The code behind {row.name} is missing from the server.")
    elif entry.problem:
        _refuse(call, Status.FAILED, f"An admin must finish setting up {row.name}.")
        return None
    return entry


def _ready(
    call: ToolCall,
    entry: Entry,
    access: Access,
    keywords: dict[str, Any],
    unsaved: Sequence[Cleared],
) -> Cleared | None:
    """Checked before anyone is asked to approve a call that could not run, and again after."""
    if limit := entry.row.calls_per_hour:
        # Another worker may be counting the same user's calls.
        User.objects.select_for_update(no_key=True).filter(pk=access.user.pk).first()
        hour = ToolCall.objects.filter(
            username=call.username,
            tool=entry.row,
            created_at__gt=timezone.now() - timedelta(hours=1),
        )
        made = hour.exclude(status__in=(*NEVER_STARTED, Status.WAITING)).count()
        if made + sum(each.call.tool_id == call.tool_id for each in unsaved) >= limit:
            _refuse(call, Status.DENIED, f"Each user may call {entry.row} {limit} times an hour.")
            return None
    try:
        loaded = row_settings.load(entry.row, entry.tool, access.user)
    except ToolError as error:
        _refuse(call, Status.FAILED, str(error))
        return None
    call.is_private = loaded.is_personal
    return Cleared(call, entry, access.user, keywords, loaded)


def _may_start(caller: Caller, call: ToolCall, entry: Entry, earlier: Sequence[ToolCall]) -> bool:
    rule = entry.tool.needs_approval_for
    is_trusted = entry.row.approval == CatalogTool.Approval.NEVER
    if (caller.asks_for_every_action and (entry.needs_approval or not entry.tool.read_only)) or (
        rule and not is_trusted and rule(call.parsed_arguments, caller)
    ):
        call.may_approve_always = False
    elif entry.needs_approval:
        call.may_approve_always = entry.row.approval != CatalogTool.Approval.EVERY_TIME
        if entry.row.revision in caller.consented():
            call.may_approve_always = False
            if not is_repeat(call, earlier, chat_id=caller.chat_id):
                call.approval = Approval.STANDING
                return True
    # Even an action that needs no approval asks when a model repeats it within one turn.
    elif entry.tool.read_only or not is_repeat(call, earlier, turn_id=caller.turn_id):
        return True
    if caller.can_ask:
        call.approval = Approval.ASKED
    else:
        call.approval = Approval.NOBODY
        _refuse(call, Status.DECLINED, "This call needs approval, and nobody can be asked here.")
    return False


def _refuse(call: ToolCall, status: ToolCall.Status, reason: str) -> None:
    call.status, call.error = status, storable(f"{reason} {DID_NOT_RUN}")


def _as_text(value: Any) -> str:
    return storable(json.dumps(value, ensure_ascii=False, allow_nan=False))
