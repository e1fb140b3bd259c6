"""Among tools that are much alike, a small model takes one nearly at random, or loses its nerve.

So it writes the call for the best ranked ones too, and the call that accounts for most of the
message stands. The prompt stays the same, so each costs only the call's own tokens.
"""

import json
import re
from collections.abc import Collection
from dataclasses import dataclass

from conversations.models import Part
from conversations.turn.choosing import words
from conversations.turn.judging import judge
from conversations.turn.requests import Requester
from conversations.turn.small_models.guesses import Guesses
from conversations.turn.small_models.overlooked import MAX_MESSAGE_CHARACTERS, Leftovers, leaves
from conversations.turn.small_models.probe import Probe, Recorder
from tools import executor
from tools.catalog import Entry
from tools.definition import Arguments, CallRequest
from tools.readable import cut

MOST_RIVALS = 2
LEAST_SHARE = 0.6
# Points of misfit. A word or number of the message that a call leaves unexplained is one.
FOR_A_VALUE_NOT_SAID = 0.5
FOR_A_GUESS = 2
FOR_BEING_INVALID = 3
FOR_NO_SHARE_IN_THE_RANKING = 3
FOR_BEING_THE_MODELS_CHOICE = -0.4
# The most, for each word of the message, in a call that the model did not mean to make.
MOST_MISFIT = 0.4
CAPITALISED = re.compile(r"(?<=\s)[A-Z]\w*")


@dataclass(frozen=True)
class Draft:
    request: CallRequest
    guesses: Guesses
    is_sound: bool
    """It is valid, and no required value is a guess."""
    misfit: float


class Contest:
    def __init__(self, requester: Requester) -> None:
        self.requester, self.shares = requester, requester.chooser.shares
        self.message = requester.transcript.exchanges[-1].question
        self.said = words.stems(self.message)
        # Names are most likely values, which no tool's description has.
        self.wording = self.said - words.stems(" ".join(CAPITALISED.findall(self.message)))
        offered = self.shares.keys() & requester.transcript.offered_tools
        is_brief = len(self.message) <= MAX_MESSAGE_CHARACTERS
        tools = requester.chooser.shelf.tools if offered and is_brief else []
        self.entries = {entry.row.name: entry for entry in tools if entry.row.name in offered}

    async def challenge(self, probe: Probe, guesses: Guesses) -> Guesses:
        """May replace the round's only call. Gives the guesses of the one that stands."""
        reply = self.requester.reply
        [call, *others] = reply.round_calls() or [None]
        if not call or others or call.sent_name not in self.entries.keys() - set(probe.expected):
            return guesses
        if not isinstance(arguments := call.parsed_arguments, dict):
            return guesses
        entry = self.entries[call.sent_name]
        own, matched = self._draft(entry, arguments, guesses), self._matched(entry)
        rivals = [
            rival
            for rival in self.entries.values()
            if rival is not entry
            and (rival.tool.read_only or not entry.tool.read_only)
            # A tool that matches other words is for another part of the message.
            and (not own.is_sound or 2 * len(self._matched(rival) & matched) >= len(matched))
        ]
        to_beat = own.misfit + FOR_BEING_THE_MODELS_CHOICE * probe.probability
        if not (best := await self._best(rivals, to_beat, self.wording - _stems(arguments))):
            return guesses
        first = f"{call.sent_name} with {cut(call.sent_arguments, 300)}"
        reply.retract(reply.round_parts(Part.Kind.CALL))
        note = f"Written in place of {first}, which fit the message less well."
        self.requester.asker.add_calls([best.request], note)
        return best.guesses

    async def decide(self) -> Guesses | None:
        """For a model that began a call and could settle on no tool. Adds one that fits closely."""
        least = max(2, len(self.wording) / 2)
        close = [
            e for e in self.entries.values() if e.tool.read_only and len(self._matched(e)) >= least
        ]
        if not (best := await self._best(close, MOST_MISFIT * len(self.said), self.wording)):
            return None
        note = "Written for the tool that fits the message best, as the model could not choose."
        self.requester.asker.add_calls([best.request], note)
        return best.guesses

    async def _best(
        self, entries: list[Entry], to_beat: float, needed: Collection[str]
    ) -> Draft | None:
        """`needed` are the words that only a tool's own text can explain."""

        def least_misfit(entry: Entry) -> float:
            return self._handicap(entry) + len(set(needed) - self._matched(entry))

        best = None
        likely = [entry for entry in entries if self.shares[entry.row.name] >= LEAST_SHARE]
        for entry in sorted(likely, key=least_misfit)[:MOST_RIVALS]:
            if least_misfit(entry) >= to_beat:
                break
            offer, recorder = entry.offer, Recorder()
            written = await self.requester.ask_for_call(offer.name, offer.parameters, recorder)
            if written is not None:
                guesses = Guesses(recorder.tokens, self.requester.transcript)
                draft = self._draft(entry, guesses.without_padding(offer, written), guesses)
                if draft.is_sound and draft.misfit < to_beat:
                    best, to_beat = draft, draft.misfit
        return best

    def _draft(self, entry: Entry, arguments: Arguments, guesses: Guesses) -> Draft:
        offer, caller = entry.offer, self.requester.asker.caller
        request, review = CallRequest(offer.name, arguments), guesses.review(offer, arguments)
        is_valid = judge(caller, [entry], [executor.draft(caller, request)], [offer.name])
        faults = FOR_A_GUESS * len(review.unknown) + (0 if is_valid else FOR_BEING_INVALID)
        kept = review.arguments
        told = words.stems(f"{offer.name} {offer.description} {' '.join(kept)}") | _stems(kept)
        unexplained = len(self.said - told) + len(Leftovers.of(self.message, [kept]).numbers)
        unsaid = sum(type(each) is not bool and not guesses.is_said(each) for each in leaves(kept))
        misfit = self._handicap(entry) + unexplained + FOR_A_VALUE_NOT_SAID * unsaid + faults
        return Draft(request, guesses, not faults, misfit)

    def _handicap(self, entry: Entry) -> float:
        return FOR_NO_SHARE_IN_THE_RANKING * (1 - self.shares[entry.row.name])

    def _matched(self, entry: Entry) -> set[str]:
        return self.said & words.known_to(entry.offer)


def _stems(arguments: Arguments) -> set[str]:
    return words.stems(json.dumps(list(leaves(arguments)), ensure_ascii=False))
