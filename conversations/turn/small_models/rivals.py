"""Among tools that are much alike, a small model takes one nearly at random, or loses its nerve.

So it writes the call for the best ranked ones too, and the call that accounts for most of the
message stands. The prompt stays the same, so each costs only the call's own tokens.

Only read-only tools take part: words can't tell "delete it" from "don't delete it".
"""

import re
from dataclasses import dataclass
from functools import cached_property

from conversations.database import in_database
from conversations.models import Part
from conversations.turn.choosing import words
from conversations.turn.judging import judge
from conversations.turn.requests import Requester
from conversations.turn.small_models.guesses import Guesses
from conversations.turn.small_models.mending import mend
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
class Fit:
    misfit: float
    is_valid: bool
    has_guess: bool


@dataclass(frozen=True)
class Winner:
    request: CallRequest
    meant: Arguments
    guesses: Guesses
    prompt_tokens: int
    reply_tokens: int


class Contest:
    def __init__(self, requester: Requester) -> None:
        self.requester, self.shares = requester, requester.chooser.shares
        self.message = requester.transcript.exchanges[-1].question
        offered = self.shares.keys() & requester.transcript.offered_tools
        is_brief = len(self.message) <= MAX_MESSAGE_CHARACTERS
        tools = requester.chooser.shelf.tools if offered and is_brief else []
        self.entries = {e.row.name: e for e in tools if e.row.name in offered and e.tool.read_only}

    @cached_property
    def said(self) -> set[str]:
        return words.stems(self.message)

    @cached_property
    def wording(self) -> set[str]:
        """Without names, which are most likely values that no tool's description has."""
        return self.said - words.stems(" ".join(CAPITALISED.findall(self.message)))

    async def challenge(self, probe: Probe, guesses: Guesses) -> Guesses:
        """May replace the round's only call. Gives the guesses of the one that stands."""
        reply = self.requester.reply
        if len(reply.round_calls()) != 1:
            return guesses
        [call] = reply.round_calls()
        is_contested = call.is_open and call.sent_name in self.entries.keys() - set(probe.expected)
        if not (is_contested and isinstance(arguments := call.parsed_arguments, dict)):
            return guesses
        entry = self.entries[call.sent_name]
        if not (rivals := [rival for rival in self._likely() if rival is not entry]):
            return guesses
        own = await self._fit(entry, arguments, guesses)
        if own.is_valid:  # A tool that matches other words is for another part of the message.
            ours = self._matched(entry) & self.wording
            rivals = [each for each in rivals if 2 * len(self._matched(each) & ours) >= len(ours)]
        else:  # It may be the right tool, with another's parameters.
            rivals.insert(0, entry)
        to_beat = own.misfit + FOR_BEING_THE_MODELS_CHOICE * probe.probability
        to_beat = min(to_beat, max(FOR_A_GUESS, MOST_MISFIT * len(self.said)))
        needed = self.wording - words.stems(Leftovers.of(self.message, [arguments]).used)
        if not (winner := await self._best(rivals, to_beat, needed)):
            return guesses
        first = f"{call.sent_name} with {cut(call.sent_arguments, 300)}"
        reply.retract(reply.round_parts(Part.Kind.CALL))
        return self._add(winner, f"Written in place of {first}, which fit the message less well.")

    async def decide(self) -> Guesses | None:
        """For a model that began a call and could settle on no tool. Adds one that fits closely."""
        least = max(2, len(self.wording) / 2)
        close = [entry for entry in self._likely() if len(self._matched(entry)) >= least]
        winner = await self._best(close, MOST_MISFIT * len(self.said), self.wording)
        note = "Written for the tool that fits the message best, as the model could not choose."
        return self._add(winner, note) if winner else None

    def _add(self, winner: Winner, note: str) -> Guesses:
        self.requester.asker.add_calls([winner.request], note)
        for call in self.requester.reply.round_calls():
            call.prompt_tokens, call.reply_tokens = winner.prompt_tokens, winner.reply_tokens
            if padding := [name for name in winner.request.arguments if name not in winner.meant]:
                mend(call, winner.meant, f"Left out as not meant: {', '.join(padding)}.")
        return winner.guesses

    async def _best(self, entries: list[Entry], to_beat: float, needed: set[str]) -> Winner | None:
        """`needed` are the words that only a tool's own text can explain."""

        def least_misfit(entry: Entry) -> float:
            return self._handicap(entry) + len(needed - self._matched(entry))

        best, reply = None, self.requester.reply
        for entry in sorted(entries, key=least_misfit)[:MOST_RIVALS]:
            if least_misfit(entry) >= to_beat:
                break
            offer, recorder = entry.offer, Recorder()
            read, wrote = reply.prompt_tokens, reply.reply_tokens
            written = await self.requester.ask_for_call(offer.name, offer.parameters, recorder)
            if written is None:
                continue
            guesses = Guesses(recorder.tokens, self.requester.transcript)
            meant = guesses.without_padding(offer, written)
            fit = await self._fit(entry, meant, guesses)
            if fit.is_valid and not fit.has_guess and fit.misfit < to_beat:
                cost = reply.prompt_tokens - read, reply.reply_tokens - wrote
                best = Winner(CallRequest(offer.name, written), meant, guesses, *cost)
                to_beat = fit.misfit
        return best

    async def _fit(self, entry: Entry, arguments: Arguments, guesses: Guesses) -> Fit:
        offer, caller = entry.offer, self.requester.asker.caller
        trial = executor.draft(caller, CallRequest(offer.name, arguments))
        # A tool's own validators may block, or read the database.
        is_valid = bool(await in_database(judge, caller, [entry], [trial], [offer.name]))
        review = guesses.review(offer, arguments)
        kept = review.arguments
        leftovers = Leftovers.of(self.message, [kept])
        told = words.stems(f"{offer.name} {offer.description} {' '.join(kept)}")
        unexplained = len(self.said - told - words.stems(leftovers.used)) + len(leftovers.numbers)
        unsaid = sum(type(each) is not bool and not guesses.is_said(each) for each in leaves(kept))
        faults = FOR_A_GUESS * len(review.unknown) + (0 if is_valid else FOR_BEING_INVALID)
        misfit = self._handicap(entry) + unexplained + FOR_A_VALUE_NOT_SAID * unsaid + faults
        return Fit(misfit, is_valid, bool(review.unknown))

    def _likely(self) -> list[Entry]:
        return [entry for name, entry in self.entries.items() if self.shares[name] >= LEAST_SHARE]

    def _handicap(self, entry: Entry) -> float:
        return FOR_NO_SHARE_IN_THE_RANKING * (1 - self.shares[entry.row.name])

    def _matched(self, entry: Entry) -> set[str]:
        return self.said & words.known_to(entry.offer)
