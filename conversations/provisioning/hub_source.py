"""Which model on Hugging Face someone means, and which of its files make it up."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Self
from urllib.parse import quote, unquote

from django.utils.translation import gettext as _

from conversations.jobs import JobError

USUAL_QUANTISATION = "q4_K_M"
# What Ollama can make of safetensors. It has no name for leaving them as they are.
QUANTISATIONS = {"q4_k_m": "q4_K_M", "q4_k_s": "q4_K_S", "q8_0": "q8_0", "f16": None}

_SOURCE = re.compile(
    r"(?P<repository>\w[\w.-]{0,95}/\w[\w.-]{0,95})"
    r"(/(tree|blob|resolve)/(?P<revision>\w[\w.%-]*)(/(?P<path>[^:]+))?)?/?"
    r"(:(?P<variant>.+))?",
    re.ASCII,
)
_VARIANT = re.compile(r"\w[\w.+/ -]*", re.ASCII)
_SIDE_FILES = {
    "added_tokens.json",
    "chat_template.jinja",
    "config.json",
    "generation_config.json",
    "model.safetensors.index.json",
    "modules.json",
    "1_Pooling/config.json",
    "special_tokens_map.json",
    "preprocessor_config.json",
    "tokenizer.json",
    "tokenizer.model",
    "tokenizer_config.json",
}


def endpoint() -> str:
    return (os.environ.get("HF_ENDPOINT") or "https://huggingface.co").rstrip("/")


@dataclass(frozen=True)
class HubFile:
    path: str
    size: int
    checksum: str
    is_large: bool
    """A large file's checksum is its SHA-256; a small one's is its id in git."""


@dataclass(frozen=True)
class HubSource:
    repository: str
    revision: str = "main"
    variant: str = ""
    """A quantisation, or the path of a GGUF file."""

    @classmethod
    def parse(cls, text: str, variant: str = "") -> Self:
        site = rf"{re.escape(endpoint())}/|(https?://)?(www\.)?(huggingface|hf)\.co/"
        address = re.sub(rf"^(ollama\s+(run|pull)\s+)?({site})|[?#].*", "", text.strip())
        found = _SOURCE.fullmatch(address)
        if not found:
            raise JobError(_("Give a model on Hugging Face as owner/name, or paste its address."))
        path = unquote(found["path"] or "")
        variant = variant.strip() or found["variant"] or (path if _is_gguf(path) else "")
        if variant and not _VARIANT.fullmatch(variant):
            raise JobError(_("Give a quantisation such as Q4_K_M, or the name of a GGUF file."))
        revision = unquote(found["revision"] or "main")
        source = cls(found["repository"], revision, "" if variant == "latest" else variant.strip())
        if len(str(source)) > 255:
            raise JobError(_("That address is longer than 255 characters."))
        return source

    def __str__(self) -> str:
        revision = "" if self.revision == "main" else f"/tree/{quote(self.revision, safe='')}"
        return self.repository + revision + (f":{self.variant}" if self.variant else "")

    @property
    def model_name(self) -> str:
        """Its name in Ollama: as close to the repository's as Ollama's rules allow."""
        owner, name = self.repository.split("/")
        variant = PurePosixPath(self.variant).stem if _is_gguf(self.variant) else self.variant
        tag = "-".join(filter(None, ["" if self.revision == "main" else self.revision, variant]))
        tag = re.sub(r"[^\w.-]", "-", tag, flags=re.ASCII)[-80:].lstrip(".-") or "latest"
        return f"{owner.replace('.', '-')[:80]}/{name[:80]}:{tag}"

    def choose(self, files: Sequence[HubFile]) -> list[HubFile]:
        """One GGUF file, or the safetensors with their side files."""
        ggufs = [file for file in files if _is_gguf(file.path) and "mmproj" not in file.path]
        weights = [file for file in files if re.fullmatch(r"model[^/]*\.safetensors", file.path)]
        wanted = self.variant or USUAL_QUANTISATION
        pattern = rf"(^|[-_./]){re.escape(wanted)}(-\d+-of-\d+)?(\.gguf)?$"
        matches = [file for file in ggufs if re.search(pattern, file.path, re.IGNORECASE)]
        if not matches and not weights and not self.variant and len(ggufs) == 1:
            matches = ggufs
        if whole := [file for file in matches if not re.search(r"-\d+-of-\d+\.gguf$", file.path)]:
            return [min(whole, key=lambda file: len(file.path))]
        if weights and wanted.lower() in QUANTISATIONS:
            return [file for file in files if file.path in _SIDE_FILES] + weights
        if matches:
            raise JobError(
                _("%s is split into parts, which Ollama can't import. Pick another.") % wanted
            )
        choices = [file.path for file in ggufs[:40]]
        choices += [name or key for key, name in QUANTISATIONS.items()] if weights else []
        if choices:
            raise JobError(
                _("%(model)s has no %(wanted)s. Choose from: %(choices)s.")
                % {"model": self.repository, "wanted": wanted, "choices": ", ".join(choices)}
            )
        raise JobError(_("%s has no model in safetensors or GGUF format.") % self.repository)


def _is_gguf(path: str) -> bool:
    return path.lower().endswith(".gguf")
