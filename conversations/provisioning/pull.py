"""Getting a model from Ollama's library."""

import re

from django.utils.translation import gettext as _

from conversations.backends.ollama import client
from conversations.jobs import JobError, Progress
from conversations.provisioning.model_list import full_name
from conversations.provisioning.ollama_progress import ollama_errors, until_success

_PASTED = re.compile(r"(ollama\s+(run|pull)\s+)?((https?://)?(www\.)?ollama\.com/(library/)?)?")
_PART = r"\w[\w.-]{0,79}"
_NAME = re.compile(rf"({_PART}(:\d{{1,5}})?/)?({_PART}/)?{_PART}(:{_PART})?", re.ASCII)


def library_name(text: str) -> str:
    """The name in what someone typed, or pasted from the library's site."""
    name = _PASTED.sub("", text.strip(), count=1).rstrip("/")
    if not _NAME.fullmatch(name) or len(full_name(name)) > 255:
        raise JobError(_("That is not a model's name. A name looks like qwen3:4b-instruct."))
    return full_name(name)


async def pull(name: str, progress: Progress) -> None:
    unreachable = _(
        "Ollama can't reach its library. Check the network, or import from Hugging Face."
    )
    advice = {
        "file does not exist": _("Ollama's library has no model named %s. Check the spelling.")
        % name,
        "newer version": _("%s needs a newer Ollama.") % name,
        "pull model manifest": unreachable,
        "max retries": unreachable,
    }
    layers: dict[str, tuple[int, int]] = {}
    progress.begin(_("Asking Ollama's library"))
    with ollama_errors(name, advice):
        async for line in until_success(await client().pull(name, stream=True)):
            if line.digest:
                layers[line.digest] = (line.completed or 0, line.total or 0)
                progress.begin(_("Downloading"), sum(total for _done, total in layers.values()))
                progress.completed = sum(completed for completed, _total in layers.values())
            elif layers:
                progress.begin(_("Checking the download"))
