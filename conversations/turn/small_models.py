"""The extra care that a small model gets while it chooses between a call and an answer."""

import contextlib
import json
import re
from collections.abc import Mapping

from django.utils.text import Truncator
from django.utils.translation import gettext as _

from conversations.models import Part
from conversations.turn import overlooked, probe
from conversations.turn.choosing.chooser import FIND_TOOLS
from conversations.turn.guesses import Guesses
from conversations.turn.probe import NoCallMeant, Probe
from conversations.turn.reply import Reply
from conversations.turn.requests import Requester
from conversations.turn.transcript import Transcript
from tools.definition import Arguments
from tools.models import ToolCall
from tools.storable import storable

NO_CALL_NEEDED = "Answer this yourself, without calling a function."
ANSWER_OR_CALL = "Answer this yourself, unless it needs a function."
ANSWER_FROM_RESULTS = "Now answer me in words. I asked: {question}"
ASK_FOR_IT = "Answer this yourself, without calling a function. If you need the {names}, ask me."
CALL_IF_IT_FITS = "If {tool} answers this, reply with only its <tool_call>."
MOST_OF_A_RESULT = 20_000
# A model that repeats itself varies its spaces. Those that indent a line can mean something.
PADDING = re.compile(r"(?<!\\n)(?<! ) {2,}")


def needs_care(requester: Requester) -> bool:
    # Thinking comes before the choice, and would be thrown away with it.
    can_probe = requester.model.is_small and not requester.model.supports_thinking
    return can_probe and bool(requester.chooser.offers()) and not requester.has_output()


async def call_or_answer(requester: Requester) -> None:
    """Most tries differ from the last only at the prompt's end, so the server has the rest."""
    helpers = {entry.row.name for entry in requester.chooser.shelf.tools if entry.is_helper}
    if all(call.tool_name in helpers for call in requester.reply.calls):
        await _on_the_message(requester)
    else:
        await _on_the_results(requester)


async def _on_the_message(requester: Requester) -> None:
    chooser, transcript = requester.chooser, requester.transcript
    *history, current = transcript.exchanges
    current.hint = ""
    verdict = await _try_for_call(requester, chooser.shares)
    if verdict and verdict.lookalikes:
        offered = transcript.offered_tools
        transcript.offered_tools = [name for name in offered if name not in verdict.lookalikes]
        if verdict := await _try_for_call(requester):
            transcript.offered_tools = offered
            verdict = await _try_for_call(requester)
    # The tool that a model makes up describes the one that it needs.
    if verdict and verdict.invented_tool and await chooser.look_further(verdict.invented_tool):
        verdict = await _try_for_call(requester)
    least = probe.ENOUGH_POINTS if history else probe.STRONG_POINTS
    likely = probe.likely_tool(current.question, chooser.offers(), chooser.picked(), least)
    # After a few plain replies, a small model takes it that it never calls anything. In a new
    # chat its verdict stands, unless it was groping for another tool than the message names.
    is_lost = verdict and (history or verdict.doubted_tool not in ("", likely))
    if verdict and likely and (is_lost or likely in chooser.picked()):
        current.hint = CALL_IF_IT_FITS.format(tool=likely)
        verdict = await _try_for_call(requester)
    if verdict and verdict.unknown:
        names = ", ".join(verdict.unknown)
        notice = _("%(tool)s did not run, because the model could only guess at: %(names)s.")
        requester.reply.tell_user(notice % {"tool": verdict.doubted_tool, "names": names})
        current.hint = ASK_FOR_IT.format(names=names.replace("_", " "))
        await _answer(requester, verdict)
    elif verdict:
        current.hint = ANSWER_OR_CALL if verdict.is_prose else NO_CALL_NEEDED
        await _answer(requester, verdict)


async def _on_the_results(requester: Requester) -> None:
    """Given a result, a small model's habit is to make the same call again."""
    if verdict := await _try_for_call(requester):
        question = Truncator(requester.transcript.exchanges[-1].question).chars(300)
        closing = ANSWER_FROM_RESULTS.format(question=question)
        await _answer(requester, verdict, "" if verdict.is_prose else closing)


async def _answer(requester: Requester, verdict: NoCallMeant, closing: str = "") -> None:
    # Prose may be the lead-in to a call, so that model stays free to make one.
    watcher = probe.Answering(may_call=verdict.is_prose)
    with contextlib.suppress(NoCallMeant):
        await requester.ask(requester.chooser.offers(), probe=watcher, closing=closing)
    if not requester.has_output():
        requester.transcript.exchanges[-1].hint = ""
        await requester.ask([])


async def _try_for_call(
    requester: Requester, shares: Mapping[str, float] | None = None
) -> NoCallMeant | None:
    chooser, reply = requester.chooser, requester.reply
    made = list(map(_as_sent, reply.calls))
    question = requester.transcript.exchanges[-1].question
    watcher = Probe(question, chooser.offers(), chooser.expected(), shares or {})
    try:
        await requester.ask(chooser.offers(), probe=watcher, careful=True)
    except NoCallMeant as verdict:
        return verdict
    if reply.round_calls() and all(_as_sent(call) in made for call in reply.round_calls()):
        reply.retract(reply.round_parts(Part.Kind.CALL))
        return NoCallMeant()
    if not watcher.opening:
        return None
    _drop_echoes(reply)
    # Later calls take their values from results as much as from the message.
    if len(made) <= sum(call.tool_name == FIND_TOOLS for call in reply.calls):
        if guessed := _drop_guesses(requester, watcher):
            return guessed
        await _fill_in_overlooked(requester)
    return None


def _drop_guesses(requester: Requester, watcher: Probe) -> NoCallMeant | None:
    """A call goes on without an optional value that was guessed, and not at all with another."""
    reply, tools = requester.reply, requester.chooser.shelf.tools
    offers = {entry.row.name: entry.offer for entry in tools if not entry.is_helper}
    today = requester.transcript.exchanges[-1].day
    guesses = Guesses(watcher.tokens, _all_said(requester.transcript), today)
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
    harmless = {entry.row.name for entry in tools if entry.tool.read_only}
    for call, review in reviews:
        if review.dropped and call.sent_name in harmless:
            _mend(call, review.arguments, f"Left out as a guess: {', '.join(review.dropped)}.")
    return None


def _all_said(transcript: Transcript) -> str:
    """Where a value can have come from, with the message last."""
    *history, current = transcript.exchanges
    parts = (part for exchange in history[-2:] for part in exchange.parts)
    earlier = [part.call.outcome[:MOST_OF_A_RESULT] if part.call else part.text for part in parts]
    texts = [transcript.instructions, *(each.question for each in history), *earlier]
    return "\n".join([*texts, current.files, current.question])


def _mend(call: ToolCall, arguments: Arguments, note: str) -> None:
    call.arguments = storable(json.dumps(arguments, ensure_ascii=False))
    call.repairs = storable(f"{call.repairs}\n{note}".strip())


def _as_sent(call: ToolCall) -> str:
    text = json.dumps([call.sent_name, json.loads(call.sent_arguments)], sort_keys=True)
    return PADDING.sub(" ", text)


def _drop_echoes(reply: Reply) -> None:
    """A model that has lost its place starts its list again. One call twice can be two dice."""
    first: dict[str, Part] = {}
    parts = reply.round_parts(Part.Kind.CALL)
    for part in parts:
        if part.call:
            first.setdefault(_as_sent(part.call), part)
    once, again = parts[: len(first)], parts[len(first) :]
    if 1 < len(once) <= len(again) and once == list(first.values()):
        reply.retract(again)
        reply.tell_user(_("The model wrote its list of calls twice. Each is made once."))


async def _fill_in_overlooked(requester: Requester) -> None:
    calls = requester.reply.round_calls()
    offers = {offer.name: offer for offer in requester.chooser.offers()}
    sent = [call.parsed_arguments for call in calls]
    if len(calls) > overlooked.MAX_CALLS or not all(isinstance(each, dict) for each in sent):
        return
    leftovers = overlooked.Leftovers.of(requester.transcript.exchanges[-1].question, sent)
    for call, arguments in zip(calls, sent, strict=True):
        offer = offers.get(call.sent_name)
        if not (offer and call.is_open and (missing := leftovers.parameters(offer, arguments))):
            continue
        written = await requester.ask_for_object(
            overlooked.INSTRUCTION.format(tool=offer.text),
            overlooked.schema(offer, arguments, missing),
        )
        found = {
            name: written[name] for name in missing if leftovers.contain(name, written.get(name))
        }
        # One value offered for two parameters is a guess at one of them.
        if found and len({json.dumps(value) for value in found.values()}) == len(found):
            note = "Asked again for {}, which the message gives and the call lacked."
            _mend(call, arguments | found, note.format(", ".join(found)))
