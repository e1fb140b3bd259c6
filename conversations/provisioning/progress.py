"""What a piece of long work tells its job: how far it is, or why it failed."""

import contextlib
from collections.abc import AsyncIterator, Iterator
from dataclasses import dataclass, field

import httpx
import ollama
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy, gettext_noop

from conversations.backends.ollama import plain_errors

DISK_FULL = gettext_noop("The disk is full. Free some space, then try again.")
BROKE_OFF = gettext_lazy("Ollama stopped before it had finished. Try again.")


class JobError(Exception):
    """The message is for whoever started the job, and says what to do next."""


@dataclass
class Progress:
    """Cheap to update. The job stores it with each heartbeat."""

    step: str = field(default_factory=lambda: _("Starting"))
    completed: int = 0
    total: int = 0
    """In the job's own unit, such as bytes, or 0 when the step's length is unknown."""
    report: dict[str, object] = field(default_factory=dict)
    """Stored once, however the job ends."""

    def begin(self, step: str, total: int = 0) -> None:
        self.step, self.completed, self.total = step, 0, total


def means_disk_full(said: str) -> bool:
    return any(words in said.lower() for words in ("no space left", "not enough space", "quota"))


@contextlib.contextmanager
def ollama_errors(name: str, advice: dict[str, str]) -> Iterator[None]:
    """Turn Ollama's failures into JobError, with the advice whose key is in what it said."""
    with plain_errors(name):
        try:
            yield
        except ollama.ResponseError as error:
            said = str(error.error).strip()[:500]
            unknown = _("Could not get %s.") % name
            known = (text for words, text in advice.items() if words in said.lower())
            cause = _(DISK_FULL) if means_disk_full(said) else next(known, unknown)
            raise JobError(
                _("%(cause)s Ollama said: %(said)s") % {"cause": cause, "said": said}
            ) from error
        except (httpx.ReadError, httpx.WriteError, httpx.RemoteProtocolError) as error:
            raise JobError(BROKE_OFF) from error


async def until_success(
    lines: AsyncIterator[ollama.ProgressResponse],
) -> AsyncIterator[ollama.ProgressResponse]:
    """Ollama's progress lines. A stream that just ends has failed."""
    status = None
    async for line in lines:
        status = line.status
        yield line
    if status != "success":
        raise JobError(BROKE_OFF)
