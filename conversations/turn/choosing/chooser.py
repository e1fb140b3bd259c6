"""A small catalog is sent whole; of a big one, the few tools that the chat is about."""

from collections.abc import Iterable, Sequence
from typing import Protocol

from conversations.backends.protocol import Backend
from conversations.models import ChatModel
from conversations.turn.choosing import meaning, words
from conversations.turn.prompting import tokens
from conversations.turn.transcript import Transcript
from tools.catalog import Entry
from tools.definition import Offer

FIND_TOOLS = "find_tools"
# With `find_tools`, eight.
MOST_PER_MESSAGE = 7
# Shares of the best score: what is worth sending, and what is worth restarting the cache for.
WORTH_SENDING = 0.3
WORTH_ADDING = 0.7
EARLIER_WEIGHT = 0.4
# Billions of parameters, and the tokens of tools that a model below that size copes with.
BUDGETS = ((3, 1200), (7, 1800), (14, 3000), (float("inf"), 8000))
# Hosted models don't tell their size, and are seldom smaller than this.
ASSUMED_PARAMETERS = 8e9


class Shelf(Protocol):
    tools: list[Entry]
    """What the user may use, as last read."""


class _Index:
    def __init__(self, entries: list[Entry]) -> None:
        self.entries = entries
        self.by_name = {entry.row.name: entry.offer for entry in entries}
        self.catalog = [entry.offer for entry in entries if not entry.is_helper]
        self.helpers = {entry.tool.name: entry.offer for entry in entries if entry.is_helper}


def token_budget(model: ChatModel) -> int:
    size = model.parameter_count or ASSUMED_PARAMETERS
    by_size = next(most for billions, most in BUDGETS if size < billions * 1e9)
    return min(by_size, model.context_size // 3)


class Chooser:
    """Keeps `transcript.offered_tools`, whose order never changes while a tool stays in it."""

    def __init__(
        self, transcript: Transcript, model: ChatModel, backend: Backend, shelf: Shelf
    ) -> None:
        self.transcript, self.backend, self.shelf = transcript, backend, shelf
        self.budget = token_budget(model)
        self.shares: dict[str, float] = {}
        """Of a big catalog, the best tools for the message, with their shares of the top score."""
        self._last_index = _Index([])

    def offers(self) -> list[Offer]:
        return self._named(self.transcript.offered_tools)

    async def choose(self) -> None:
        """At the start of a turn."""
        catalog = self._catalog()
        if len(self._within_budget(catalog)) == len(catalog):
            earlier = [offer for offer in self.offers() if offer not in self._helper(FIND_TOOLS)]
            self._offer([*earlier, *catalog, *self._needed_helpers()])
            return
        needed = self._needed()
        ranked = await self._rank(self._query())
        self.shares = {offer.name: share for offer, share in ranked}
        strong = [offer for offer, share in ranked if share >= WORTH_ADDING]
        if self.offers() and {*needed, *strong} <= set(self.offers()) and self._fits(self.offers()):
            self._offer(self.offers())
        else:
            self._add(needed, [offer for offer, _ in ranked])

    async def find(self, keywords: str) -> list[Offer]:
        found = [offer for offer, _ in await self._rank({keywords: 1})]
        self._add(self._needed(), found)
        return [offer for offer in found if offer.name in self.transcript.offered_tools]

    def picked(self) -> list[str]:
        return [offer.name for offer in self._named(self.transcript.picked_tools)]

    def expected(self) -> list[str]:
        """The tools that the chat points to even if the message's words don't."""
        implied = [*self._recently_called(), *self._needed_helpers()]
        return [*self.picked(), *(offer.name for offer in implied)]

    async def look_further(self, keywords: str) -> bool:
        """Whether a search found tools that were not on offer."""
        before = set(self.transcript.offered_tools)
        if self._helper(FIND_TOOLS) and before & {o.name for o in self._helper(FIND_TOOLS)}:
            await self.find(keywords)
        return bool(set(self.transcript.offered_tools) - before)

    def has_helper(self, callable_name: str) -> bool:
        return bool(self._helper(callable_name))

    def offer_helper(self, callable_name: str) -> None:
        self._offer([*self.offers(), *self._helper(callable_name)])

    def _needed(self) -> list[Offer]:
        picked = self._named(self.transcript.picked_tools)
        return [*self._helper(FIND_TOOLS), *picked, *self._needed_helpers()]

    def _needed_helpers(self) -> list[Offer]:
        return [offer for name in self.transcript.needed_helpers for offer in self._helper(name)]

    def _add(self, needed: Sequence[Offer], wanted: Sequence[Offer]) -> None:
        """Grow the set or, past the budget, start it again from what matters now."""
        grown = list(dict.fromkeys([*self.offers(), *needed, *wanted]))
        if self._fits(grown):
            self._offer(grown)
            return
        kept = [*needed, *wanted[:1], *self._recently_called()[:1]]
        self._offer([*kept, *self._within_budget(dict.fromkeys([*kept, *wanted]))])

    async def _rank(self, query: dict[str, float]) -> list[tuple[Offer, float]]:
        """The best tools, each with its share of the best score."""
        catalog = self._catalog()
        scores = _shares(words.scores(query, catalog))
        if similar := await meaning.scores(self.backend, query, catalog):
            scores = _shares([a + b for a, b in zip(scores, _shares(similar), strict=True)])
        best = sorted(zip(catalog, scores, strict=True), key=lambda pair: -pair[1])
        return [pair for pair in best[:MOST_PER_MESSAGE] if pair[1] >= WORTH_SENDING]

    def _query(self) -> dict[str, float]:
        # "Book the first one" means little without what was asked and called just before.
        *history, current = self.transcript.exchanges
        context = [exchange.question for exchange in history[-1:]]
        context += [offer.name for offer in self._recently_called()]
        return dict.fromkeys(context, EARLIER_WEIGHT) | {current.question: 1}

    def _recently_called(self) -> list[Offer]:
        parts = [part for exchange in self.transcript.exchanges[-3:] for part in exchange.parts]
        called = self._named(part.call.tool_name for part in reversed(parts) if part.call)
        return [offer for offer in called if offer not in self._helper(FIND_TOOLS)]

    def _within_budget(self, offers: Iterable[Offer]) -> list[Offer]:
        kept, used = [], 0
        for offer in offers:
            used += tokens.of_offers([offer])
            if used > self.budget:
                break
            kept.append(offer)
        return kept

    def _fits(self, offers: Sequence[Offer]) -> bool:
        return len(self._within_budget(offers)) == len(offers)

    def _offer(self, offers: Iterable[Offer]) -> None:
        self.transcript.offered_tools = list(dict.fromkeys(offer.name for offer in offers))

    def _catalog(self) -> list[Offer]:
        return self._index().catalog

    def _helper(self, callable_name: str) -> list[Offer]:
        helpers = self._index().helpers
        return [helpers[callable_name]] if callable_name in helpers else []

    def _named(self, names: Iterable[str]) -> list[Offer]:
        usable = self._index().by_name
        return [usable[name] for name in dict.fromkeys(names) if name in usable]

    def _index(self) -> _Index:
        if self._last_index.entries is not self.shelf.tools:
            self._last_index = _Index(self.shelf.tools)
        return self._last_index


def _shares(scores: list[float]) -> list[float]:
    best = max(scores, default=0)
    return [score / best for score in scores] if best > 0 else [0] * len(scores)
