"""`callboard setup`: Ollama and a model, without a browser."""

import asyncio
import re
from argparse import ArgumentParser
from typing import Any

from django.core.management.base import BaseCommand, CommandError

from chatsite.setup.job_words import amount
from conversations import jobs
from conversations.backends.protocol import BackendError
from conversations.database import in_database
from conversations.jobs import JobError
from conversations.models import ChatModel, Job
from conversations.models.lease import Status
from conversations.provisioning import getting, ollama_process
from conversations.provisioning.hub_source import HubSource
from conversations.provisioning.model_list import full_name, refresh_models
from conversations.provisioning.pull import library_name
from conversations.provisioning.recommended import RECOMMENDED

POLL_SECONDS = 0.2


class Command(BaseCommand):
    help = "Get Ollama and a model. Whatever is already there is left as it is."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "--model",
            metavar="NAME",
            default=RECOMMENDED[0].name,
            help="a name in Ollama's library, ollama.com/OWNER/NAME, or OWNER/NAME[:QUANTISATION] "
            "on Hugging Face (default: %(default)s)",
        )

    def handle(self, *args: Any, model: str, **options: Any) -> None:
        try:
            asyncio.run(self.set_up(model.strip()))
        except (JobError, BackendError) as error:
            raise CommandError(error) from error
        except KeyboardInterrupt:
            raise CommandError("Stopped.", returncode=130) from None

    async def set_up(self, wanted: str) -> None:
        kind, subject, name = plan(wanted)
        try:
            await self.get_ollama()
            await refresh_models()
            installed = ChatModel.objects.filter(installed=True, on_ollama_host=True)
            model = await in_database(installed.filter(name__iexact=name).first)
            # A model from Ollama's library can have an owner in its name too.
            model = model or await in_database(installed.filter(name=full_name(wanted)).first)
            if model:
                self.stdout.write(f"{model} is already installed.")
            else:
                self.stdout.write(f"Getting {subject}")
                await self.follow(kind, subject)
                self.stdout.write(f"{name} is ready.")
        finally:
            await ollama_process.stop()

    async def get_ollama(self) -> None:
        if not await ollama_process.ensure_running():
            if ollama_process.is_external() or ollama_process.find_program():
                raise JobError(ollama_process.why_not_running())
            self.stdout.write(f"Installing Ollama in {ollama_process.private_folder()}")
            await self.follow("install", "Ollama")
        self.stdout.write("Ollama is running.")

    async def follow(self, kind: getting.Kind, subject: str) -> None:
        job, is_ours = await getting.start(kind, subject)
        shown = None
        try:
            while job.is_live:
                shown = self.show(job, shown)
                await asyncio.sleep(POLL_SECONDS)
                job = await self.reread(job)
        except asyncio.CancelledError:
            # Ctrl-C. A job that someone else started goes on.
            if is_ours:
                await in_database(jobs.cancel, job.pk)
                while (await self.reread(job)).is_live:  # noqa: ASYNC110
                    await asyncio.sleep(POLL_SECONDS)
            raise
        finally:
            if self.stdout.isatty():
                self.stdout.write("")
        if job.status != Status.DONE:
            raise JobError(job.error or f"It was {job.status} before it had finished.")

    async def reread(self, job: Job) -> Job:
        for other in await in_database(jobs.current):
            if other.pk == job.pk:
                return other
        raise JobError("It was dismissed, or started again, on the models page.")

    def show(self, job: Job, shown: tuple[str, int] | None) -> tuple[str, int]:
        """A terminal gets one line that changes; a log gets a line for each tenth."""
        line = f"  {job.step}  {amount(job)}".rstrip()
        state = (job.step, 10 * job.completed // job.total if job.total else 0)
        if self.stdout.isatty():
            self.stdout.write(f"\r{line:<72}", ending="")
        elif state != shown:
            self.stdout.write(line)
        self.stdout.flush()
        return state


def plan(wanted: str) -> tuple[getting.Kind, str, str]:
    """The job that gets a model, its subject, and the name that the model will have."""
    is_registry = re.match(r"(?!(www\.)?(hf|huggingface)\.co/)[\w-]+[.:][\w.:-]+/.+/", wanted)
    if "/" not in wanted or "ollama.com/" in wanted or is_registry:
        name = library_name(wanted)
        return "pull", name, name
    source = HubSource.parse(wanted)
    return "import", str(source), source.model_name
