"""A scripted model that keeps a steady pace, and the replies that it is given to play."""

import itertools
import time

from benchmarks.peers.script import MARKER_SPACING, WORDS
from tests.support.scripted_ollama import Handler, ScriptedOllama

TOKENS_A_SECOND = 4000
# The tokens that open each shape, those that repeat, and those that close it. None is a word.
SHAPES = {
    "paragraph": (["Today"], [None] * 11 + ["."], []),
    "code block": (["```python\n"], ["total", " =", None, "(", None, ",", " 2", ")\n"], ["\n```"]),
    "table": (["| A | B |\n", "|---|---|\n"], ["|", None, None, " |", None, None, " |", "\n"], []),
}


def shaped(shape, count):
    """`count` tokens. Some of the words are markers, by which a reader can tell that all came."""
    opening, repeated, closing = SHAPES[shape]
    middle = itertools.islice(itertools.cycle(repeated), count - len(opening) - len(closing))
    words = (
        f" {WORDS[index % len(WORDS)]}" if index % MARKER_SPACING else f" ref{index}"
        for index in itertools.count()
    )
    return [*opening, *(token or next(words) for token in middle), *closing]


def written(steps):
    return "".join(step for step in steps if isinstance(step, str))


class PacedHandler(Handler):
    """A step that is a function is called, and sends nothing."""

    def chat(self, body):
        if body.get("messages"):
            self.server.last_asked = time.monotonic()
        super().chat(body)

    def play(self, steps):
        def paced(began):
            for index, step in enumerate(steps):
                time.sleep(max(0, began + index / TOKENS_A_SECOND - time.monotonic()))
                if callable(step):
                    step()
                else:
                    yield step

        super().play(paced(time.monotonic()))


class PacedModel(ScriptedOllama):
    last_asked = 0.0

    def __init__(self):
        super().__init__()
        self.RequestHandlerClass = PacedHandler

    @property
    def tool_results(self):
        return [said["content"] for said in self.requests[-1]["messages"] if said["role"] == "tool"]
