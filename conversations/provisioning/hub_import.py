"""Making an Ollama model of one on Hugging Face. Weights stream from one to the other."""

import asyncio
import contextlib
import json
import time
from collections.abc import AsyncGenerator, Sequence
from pathlib import PurePosixPath
from typing import Any

import ollama
from django.utils.translation import gettext as _

from conversations.backends.ollama import client
from conversations.database import in_database
from conversations.jobs import JobError, Progress
from conversations.models import Job
from conversations.provisioning import blobs, chat_templates
from conversations.provisioning.chat_templates import ChatTemplate
from conversations.provisioning.hub import Repository, open_repository
from conversations.provisioning.hub_source import (
    QUANTISATIONS,
    USUAL_QUANTISATION,
    HubFile,
    HubSource,
)
from conversations.provisioning.ollama_progress import ollama_errors, until_success

_NOT_CONVERTIBLE = ("unsupported", "mlx")


async def import_model(subject: str, progress: Progress) -> None:
    source = HubSource.parse(subject)
    # File systems round times down.
    began = time.time() - 2
    advice = _("This Ollama can't convert this model. Import a GGUF version of it instead.")
    progress.begin(_("Asking Hugging Face"))
    try:
        async with open_repository(source) as repository:
            with ollama_errors(source.repository, dict.fromkeys(_NOT_CONVERTIBLE, advice)):
                await _Import(source, repository, progress).run()
    finally:
        ended = time.time()
        # Another job's files are unused too, until it ends.
        if await in_database(Job.objects.live().filter(user=None).count) <= 1:
            with contextlib.suppress(OSError):
                await asyncio.to_thread(blobs.remove_unused, began, ended)


class _Import:
    def __init__(self, source: HubSource, repository: Repository, progress: Progress) -> None:
        self.source = source
        self.name = source.model_name
        self.repository = repository
        self.progress = progress
        self.digests: dict[str, str] = {}

    async def run(self) -> None:
        files = self.source.choose(self.repository.files)
        template = chat_templates.for_family(self.source.repository) or await self._own_template()
        if files[-1].path.endswith(".safetensors"):
            jinja = await self._from_safetensors(files, template)
        else:
            jinja = await self._from_gguf(files[0], template)
        if template is None:
            await self._settle_template(chat_templates.like(jinja))

    async def _from_gguf(self, file: HubFile, template: ChatTemplate | None) -> str:
        blobs.require_space(file.size)
        self.progress.begin(_("Downloading"), file.size)
        await self._transfer([file])
        self.progress.begin(_("Adding it to Ollama"))
        await self._create(template, files={PurePosixPath(file.path).name: self.digests[file.path]})
        return self.repository.gguf_template

    async def _from_safetensors(self, files: list[HubFile], template: ChatTemplate | None) -> str:
        size = sum(file.size for file in files)
        # The download, its conversion, and the quantised result.
        blobs.require_space(int(size * 2.6))
        config = await self._json("config.json")
        jinja = await self._text("chat_template.jinja") or str(
            (await self._json("tokenizer_config.json")).get("chat_template") or ""
        )
        embeds = self.repository.file("modules.json") is not None
        if not (template or jinja or embeds) and "CausalLM" in str(config.get("architectures")):
            raise self._no_template()
        self.progress.begin(_("Downloading"), size)
        await self._transfer([file for file in files if not file.path.endswith(".safetensors")])
        await self._require_known_architecture()
        await self._transfer([file for file in files if file.path not in self.digests])
        self.progress.begin(_("Converting, which can take minutes"))
        wanted = self.source.variant or ("f16" if embeds else USUAL_QUANTISATION)
        await self._create(template, files=self.digests, quantize=QUANTISATIONS[wanted.lower()])
        return jinja

    async def _require_known_architecture(self) -> None:
        """Ask before gigabytes are fetched: Ollama looks at the architecture before the weights."""
        files = self.digests | {"model.safetensors": await blobs.upload_bytes(b"")}
        try:
            await self._create(None, files=files)
        except ollama.ResponseError as error:
            if any(words in str(error.error).lower() for words in _NOT_CONVERTIBLE):
                raise

    async def _transfer(self, files: Sequence[HubFile]) -> None:
        for file in files:
            before = self.progress.completed
            if file.is_large:
                digest = f"sha256:{file.checksum}"
                if not await blobs.has(digest):
                    async with contextlib.aclosing(self._counted(file)) as content:
                        await blobs.upload(digest, content)
            else:
                digest = await blobs.upload_bytes(await self.repository.read(file))
            self.digests[file.path] = digest
            self.progress.completed = before + file.size

    async def _counted(self, file: HubFile) -> AsyncGenerator[bytes, None]:
        async with contextlib.aclosing(self.repository.stream(file)) as content:
            async for data in content:
                self.progress.completed += len(data)
                yield data

    async def _create(self, template: ChatTemplate | None, **request: Any) -> None:
        if template:
            request["template"] = template.text
            request["parameters"] = template.parameters or None
        async for line in until_success(await client().create(self.name, stream=True, **request)):
            if line.total:
                self.progress.begin(_("Quantising"), line.total)
                self.progress.completed = line.completed or 0

    async def _settle_template(self, ours: ChatTemplate | None) -> None:
        """Keep the template that Ollama recognised, unless there is none or ours adds tools."""
        shown = await client().show(self.name)
        is_missing = chat_templates.is_missing(shown)
        lacks_tools = "tools" not in (shown.capabilities or ())
        if ours and (is_missing or (ours.has_tools and lacks_tools)):
            await self._create(ours, from_=self.name)
        elif is_missing:
            await client().delete(self.name)
            raise self._no_template()

    async def _own_template(self) -> ChatTemplate | None:
        """A file named `template` is how a repository gives Ollama one."""
        text = await self._text("template")
        return ChatTemplate(text, stop=()) if text else None

    async def _text(self, path: str) -> str:
        file = self.repository.file(path)
        return (await self.repository.read(file)).decode("utf-8-sig", "replace") if file else ""

    async def _json(self, path: str) -> dict[str, Any]:
        try:
            return dict(json.loads(await self._text(path)))
        except (ValueError, TypeError) as error:
            raise JobError(
                _("%(model)s has no readable %(file)s.")
                % {"model": self.source.repository, "file": path}
            ) from error

    def _no_template(self) -> JobError:
        return JobError(
            _(
                "%s has no chat template that Ollama can use, so it was not added. Choose an "
                "instruct version of it, or pull it from Ollama's library."
            )
            % self.source.repository
        )
