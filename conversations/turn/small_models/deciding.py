"""The extra care that a small model gets while it chooses between a call and an answer."""

import contextlib

from django.utils.text import Truncator
from django.utils.translation import gettext as _

from conversations.turn.choosing.chooser import FIND_TOOLS, Chooser
from conversations.turn.requests import Requester
from conversations.turn.small_models import mending, probe
from conversations.turn.small_models.guesses import Guesses
from conversations.turn.small_models.probe import NoCallMeant, Probe
from conversations.turn.small_models.rivals import Contest

NO_CALL_NEEDED = "Answer this yourself, without calling a function."
ANSWER_OR_CALL = "Answer this yourself, unless it needs a function."
ANSWER_FROM_RESULTS = "Now answer me in words. I asked: {question}"
ASK_FOR_IT = "Answer this yourself, without calling a function. If you need the {names}, ask me."
CALL_IF_IT_FITS = "If {tool} answers this, reply with only its <tool_call>."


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
    verdict = await _try_for_call(requester)
    if verdict and _is_torn(verdict, chooser) and (guesses := await Contest(requester).decide()):
        verdict = await _check_values(requester, guesses)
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


def _is_torn(verdict: NoCallMeant, chooser: Chooser) -> bool:
    """The model began a call, and neither it nor the chat says to which tool."""
    tool = verdict.invented_tool or verdict.doubted_tool
    return bool(tool) and not (verdict.unknown or chooser.picked() or tool in chooser.expected())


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
    mending.drop_repeats(requester.reply)
    mending.drop_echoes(requester.reply)
    if not requester.has_output():
        requester.transcript.exchanges[-1].hint = ""
        await requester.ask([])


async def _try_for_call(requester: Requester) -> NoCallMeant | None:
    chooser, reply = requester.chooser, requester.reply
    made = len(reply.calls)
    question = requester.transcript.exchanges[-1].question
    watcher = Probe(question, chooser.offers(), chooser.expected())
    try:
        await requester.ask(chooser.offers(), probe=watcher, careful=True)
    except NoCallMeant as verdict:
        return verdict
    if mending.drop_repeats(reply):
        return NoCallMeant()
    if not watcher.opening:
        return None
    mending.drop_echoes(reply)
    # Later calls take their values from results as much as from the message.
    if made <= sum(call.tool_name == FIND_TOOLS for call in reply.calls):
        guesses = Guesses(watcher.tokens, requester.transcript)
        return await _check_values(requester, await Contest(requester).challenge(watcher, guesses))
    return None


async def _check_values(requester: Requester, guesses: Guesses) -> NoCallMeant | None:
    if guessed := mending.drop_guesses(requester, guesses):
        return guessed
    await mending.look_again(requester, guesses)
    return None
