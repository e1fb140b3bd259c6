"""The jobs of the whole site, which get Ollama and models."""

from collections.abc import Awaitable, Callable
from functools import partial
from typing import Literal

from conversations.jobs import JobError, Progress, launch
from conversations.models import Job
from conversations.provisioning import ollama_process
from conversations.provisioning.hub_import import import_model
from conversations.provisioning.model_list import refresh_models
from conversations.provisioning.private_install import install_ollama
from conversations.provisioning.pull import pull

Kind = Literal["install", "pull", "import"]
WORK: dict[str, Callable[[str, Progress], Awaitable[None]]] = {
    "install": install_ollama,
    "pull": pull,
    "import": import_model,
}


async def start(kind: Kind, subject: str) -> tuple[Job, bool]:
    return await launch(kind, subject, partial(_provision, kind, subject))


async def _provision(kind: Kind, subject: str, progress: Progress) -> None:
    if kind != "install" and not await ollama_process.ensure_running():
        raise JobError(ollama_process.why_not_running())
    await WORK[kind](subject, progress)
    await refresh_models()
