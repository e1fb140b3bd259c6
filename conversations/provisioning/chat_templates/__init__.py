"""Prompt templates for imported models. Ollama needs Go's syntax; Hugging Face has Jinja's."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from importlib import resources

import ollama

_CONTENT = "assistant\n{{ .Content }}"
_THINKING_AND_CONTENT = (
    "assistant\n{{ if .Thinking }}<think>{{ .Thinking }}</think>{{ end }}{{ .Content }}"
)
# Its makers' settings. With Ollama's it rambles, and the penalty makes it alter a result's digits.
_SMOLLM2_SAMPLING = {"temperature": 0.2, "top_p": 0.9, "repeat_penalty": 1}


@dataclass(frozen=True)
class ChatTemplate:
    text: str
    stop: tuple[str, ...] = ("<|im_end|>", "<|im_start|>")
    sampling: Mapping[str, float] = field(default_factory=dict)

    @property
    def parameters(self) -> dict[str, object]:
        return {**self.sampling, "stop": list(self.stop)} if self.stop else {**self.sampling}

    @property
    def has_tools(self) -> bool:
        return ".Tools" in self.text


def for_family(repository: str) -> ChatTemplate | None:
    """A template that is known to be better than the one Ollama would pick."""
    if re.search(r"smollm2-[\d.]+[bm]-instruct", repository, re.IGNORECASE):
        return ChatTemplate(_read("smollm2"), sampling=_SMOLLM2_SAMPLING)
    return None


def like(jinja: str) -> ChatTemplate | None:
    """A template in the same format as the model's own, if Callboard has one."""
    if "<|im_start|>" not in jinja or "<|im_sep|>" in jinja:
        return None
    if "<tool_call>" not in jinja or "<function=" in jinja:
        return ChatTemplate(_read("chatml"))
    text = _read("chatml_tools")
    # Ollama separates thinking from the answer only if the template shows it the tags.
    return ChatTemplate(
        text.replace(_CONTENT, _THINKING_AND_CONTENT) if "<think>" in jinja else text
    )


def is_missing(shown: ollama.ShowResponse) -> bool:
    """Whether Ollama would hand a chat model the bare text, with no roles."""
    if "completion" not in (shown.capabilities or ()) or "tools" in (shown.capabilities or ()):
        return False
    has_renderer = re.search(r"^RENDERER ", shown.modelfile or "", re.MULTILINE)
    return not has_renderer and (shown.template or "").strip() in ("", "{{ .Prompt }}")


def _read(name: str) -> str:
    return resources.files(__name__).joinpath(f"{name}.gotmpl").read_text(encoding="utf-8")
