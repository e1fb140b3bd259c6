"""The failures and progress lines of Ollama's long requests, in a job's terms."""

import contextlib
from collections.abc import AsyncIterator, Iterator

import httpx
import ollama
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from conversations.backends.ollama import plain_errors
from conversations.jobs import DISK_FULL, JobError, means_disk_full

BROKE_OFF = gettext_lazy("Ollama stopped before it had finished. Try again.")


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
