"""Telling a call that a small model means from one that it makes out of habit.

Shown tools, such a model calls one for nearly anything, or refuses the question. The
probabilities of its first tokens give that away before anything is shown or run.
"""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from conversations.backends.protocol import Token
from conversations.turn.choosing import words
from conversations.turn.recovery.syntax import MADE_UP_RESULT
from tools.arguments import resolve_tool_name
from tools.definition import Offer

# How likely a call must be, up to the end of its name: the less so, the more evidence there is.
SURE = 0.8
PER_POINT = 0.15
ENOUGH_POINTS = 2
STRONG_POINTS = 3
LEAST = 0.2
MAX_OPENING_CHARACTERS = 200
NAME = re.compile(r"""(?:name["']?\s*[:=]\s*["']|function=)([\w.-]+)["'>]|^\W*([\w.]+)\(""")


@dataclass(eq=False)
class NoCallMeant(Exception):
    invented_tool: str = ""
    doubted_tool: str = ""
    is_prose: bool = False
    unknown: Sequence[str] = ()
    """Parameters of the doubted tool for which the model had only a guess."""


class Watcher:
    """Sees a reply begin, and can end it by raising NoCallMeant."""

    def see_token(self, token: Token) -> None: ...

    def see_prose(self, text: str) -> None: ...

    def see_call(self) -> None: ...


@dataclass
class Answering(Watcher):
    """For a model that has been asked to answer, and may still slip into a call or a result."""

    may_call: bool
    has_spoken: bool = False

    def see_prose(self, text: str) -> None:
        if not self.has_spoken and text.lstrip().startswith(MADE_UP_RESULT):
            raise NoCallMeant
        self.has_spoken = True

    def see_call(self) -> None:
        if not (self.has_spoken or self.may_call):
            raise NoCallMeant


class Recorder(Watcher):
    def __init__(self) -> None:
        self.tokens: list[Token] = []

    def see_token(self, token: Token) -> None:
        self.tokens.append(token)


class Probe(Recorder):
    """Without the tokens' probabilities, which not every server gives, it never objects."""

    def __init__(self, question: str, offers: Sequence[Offer], expected: Collection[str]) -> None:
        super().__init__()
        self.points = evidence(question, offers)
        self.expected = expected
        self.opening = ""
        self.probability = 1.0
        self.is_satisfied = False

    def see_token(self, token: Token) -> None:
        super().see_token(token)
        if self.is_satisfied or len(self.opening) > MAX_OPENING_CHARACTERS:
            return
        self.opening += token.text
        self.probability *= token.probability
        if found := NAME.search(self.opening):
            self._judge(found[1] or found[2])
            self.is_satisfied = True

    def see_prose(self, text: str) -> None:
        if self.opening and not self.is_satisfied:
            raise NoCallMeant(is_prose=True)

    def _judge(self, sent: str) -> None:
        name = resolve_tool_name(sent, self.points)
        if name is None:
            # A near miss is left to be repaired; any other name says that no tool here fits.
            if not any(words.stems(sent) <= words.stems(known) for known in self.points):
                raise NoCallMeant(sent)
            return
        points = self.points[name]
        needed = SURE - PER_POINT * points if points >= ENOUGH_POINTS else SURE
        if self.probability < (LEAST if name in self.expected else max(LEAST, needed)):
            raise NoCallMeant(doubted_tool=name)


def evidence(message: str, offers: Sequence[Offer]) -> dict[str, int]:
    """Points for each tool: one a shared word, and one more if the word sets its name apart."""
    said = words.stems(words.as_request(message))
    has_numbers = any(map(str.isdigit, message))
    in_names = Counter(stem for offer in offers for stem in words.stems(offer.name))
    points = {}
    for offer in offers:
        shared = said & words.stems(f"{offer.name} {offer.description}") - {"get"}
        telling = {stem for stem in shared & words.stems(offer.name) if in_names[stem] == 1}
        takes_numbers = has_numbers and bool(shared) and "number" in offer.text
        points[offer.name] = len(shared) + len(telling) + takes_numbers
    return points


def likely_tool(
    message: str, offers: Sequence[Offer], picked: Collection[str], least: int
) -> str | None:
    points = evidence(message, offers)
    likely = [name for name in points if name in picked or points[name] >= least]
    return max(likely, key=points.__getitem__, default=None)
