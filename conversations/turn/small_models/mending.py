"""Mending the calls that a small model has written: its guesses, echoes and omissions."""

import json
import re

from django.utils.translation import gettext as _

from conversations.models import Part
from conversations.turn.limits import is_stuck
from conversations.turn.prompting import constrained
from conversations.turn.reply import Reply
from conversations.turn.requests import Requester
from conversations.turn.small_models import overlooked
from conversations.turn.small_models.guesses import Guesses
from conversations.turn.small_models.probe import NoCallMeant, Recorder
from tools.definition import Arguments
from tools.models import ToolCall
from tools.storable import storable

# A model that repeats itself varies its spaces. Those that indent a line can mean something.
PADDING = re.compile(r"(?<!\\n)(?<! ) {2,}")


def drop_guesses(requester: Requester, guesses: Guesses) -> NoCallMeant | None:
    """A call goes on without an optional value that was guessed, and not at all with another."""
    reply, tools = requester.reply, requester.chooser.shelf.tools
    offers = {entry.row.name: entry.offer for entry in tools if not entry.is_helper}
    reviews = [
        (call, guesses.review(offers[call.sent_name], call.parsed_arguments))
        for call in reply.round_calls()
        if call.is_open and call.sent_name in offers and isinstance(call.parsed_arguments, dict)
    ]
    for call, review in reviews:
        if review.unknown:
            reply.retract(reply.round_parts(Part.Kind.CALL))
            return NoCallMeant(doubted_tool=call.sent_name, unknown=review.unknown)
    # An action's defaults can be the riskier choice, as with `dry_run`, so it stays as written.
    harmless = _read_only(requester)
    for call, review in reviews:
        if review.dropped and call.sent_name in harmless:
            note = f"Left out as a guess: {', '.join(review.dropped)}."
            mend(call, review.arguments, "\n".join([*review.repairs, note]))
    return None


def _read_only(requester: Requester) -> set[str]:
    return {entry.row.name for entry in requester.chooser.shelf.tools if entry.tool.read_only}


def mend(call: ToolCall, arguments: Arguments, note: str) -> None:
    call.arguments = storable(json.dumps(arguments, ensure_ascii=False))
    call.repairs = storable(f"{call.repairs}\n{note}".strip())


def as_sent(call: ToolCall) -> str:
    text = json.dumps([call.sent_name, json.loads(call.sent_arguments)], sort_keys=True)
    return PADDING.sub(" ", text)


def drop_repeats(reply: Reply) -> bool:
    """Take back a round that only makes earlier calls again, and say whether it was one."""
    calls = reply.round_calls()
    made = {as_sent(call) for call in reply.calls if call not in calls}
    is_repeat = bool(calls) and made.issuperset(map(as_sent, calls))
    if is_repeat:
        reply.retract(reply.round_parts(Part.Kind.CALL))
    return is_repeat


def drop_echoes(reply: Reply) -> None:
    """A model that has lost its place starts its list again. One call twice can be two dice."""
    first: dict[str, Part] = {}
    parts = reply.round_parts(Part.Kind.CALL)
    for part in parts:
        if part.call:
            first.setdefault(as_sent(part.call), part)
    once, again = parts[: len(first)], parts[len(first) :]
    if is_stuck(reply.round_calls()):
        reply.retract([part for part in parts if part not in first.values()])
        reply.tell_user(_("The model kept repeating a call. Each is made once."))
    elif 1 < len(once) <= len(again) and once == list(first.values()):
        reply.retract(again)
        reply.tell_user(_("The model wrote its list of calls twice. Each is made once."))


async def look_again(requester: Requester, guesses: Guesses) -> None:
    """For what the message gives, and a call lacks or has another value for."""
    calls = requester.reply.round_calls()
    offers = {offer.name: offer for offer in requester.chooser.offers()}
    harmless = _read_only(requester)
    sent = [call.parsed_arguments for call in calls]
    if len(calls) > overlooked.MAX_CALLS or not all(isinstance(each, dict) for each in sent):
        return
    leftovers = overlooked.Leftovers.of(requester.transcript.exchanges[-1].question, sent)
    for call, arguments in zip(calls, sent, strict=True):
        offer = offers.get(call.sent_name)
        if not (offer and call.is_open) or arguments.keys() - offer.parameters.get(
            "properties", {}
        ):
            continue
        unsure = dict(pair for pair in arguments.items() if guesses.is_unsure_number(*pair))
        asked = leftovers.to_replace(offer, unsure) if offer.name in harmless else {}
        asked |= leftovers.to_add(offer, arguments, guesses.nearly_went_on)
        if not asked:
            continue
        as_it_stands = {name: {"const": value} for name, value in arguments.items()}
        schema, recorder = constrained.with_all(as_it_stands | asked), Recorder()
        written = await requester.ask_for_call(offer.name, schema, recorder) or {}
        chances = Guesses(recorder.tokens, requester.transcript)
        found = {
            name: written[name]
            for name in asked
            if leftovers.contain(name, written.get(name))
            and chances.is_plausible(name, written[name])
        }
        # One value offered for two parameters is a guess at one of them.
        if found and len({json.dumps(value) for value in found.values()}) == len(found):
            note = "Asked again for {}, and took what the message gives."
            mend(call, arguments | found, note.format(", ".join(found)))
