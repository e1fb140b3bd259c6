"""Where the servers that speak OpenAI's protocol differ from each other."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal


@dataclass(frozen=True)
class Dialect:
    label: str
    owners: tuple[str, ...] = ()
    """What it puts in a listed model's `owned_by`."""
    max_tokens: str = "max_tokens"
    repeat_penalty: str | None = None
    thinking: Literal["chat_template_kwargs", "reasoning_effort"] | None = None
    logprobs: Literal["always", "without tools", "never"] = "never"
    schemas: Literal["any", "strict subset", "unknown"] = "unknown"
    """The schemas that it can hold a model to."""
    usual_context: int = 8192
    """For a model whose size it does not list."""


OTHER = Dialect("Another server")
DIALECTS = {
    "llama.cpp": Dialect(
        "llama.cpp",
        owners=("llamacpp",),
        repeat_penalty="repeat_penalty",
        thinking="chat_template_kwargs",
        logprobs="without tools",
        schemas="any",
        usual_context=4096,
    ),
    "vllm": Dialect(
        "vLLM",
        owners=("vllm",),
        repeat_penalty="repetition_penalty",
        thinking="chat_template_kwargs",
        logprobs="always",
        schemas="any",
    ),
    "lm-studio": Dialect(
        "LM Studio",
        owners=("organization_owner",),
        repeat_penalty="repeat_penalty",
        schemas="any",
        usual_context=4096,
    ),
    "friendli": Dialect(
        "Friendli",
        repeat_penalty="repetition_penalty",
        thinking="chat_template_kwargs",
        logprobs="always",
    ),
    "openai": Dialect(
        "OpenAI",
        owners=("openai", "openai-internal", "system"),
        max_tokens="max_completion_tokens",
        thinking="reasoning_effort",
        logprobs="always",
        schemas="strict subset",
        usual_context=32_768,
    ),
    "ollama": Dialect(
        "Ollama's /v1",
        owners=("library",),
        thinking="reasoning_effort",
        logprobs="always",
        schemas="any",
        usual_context=4096,
    ),
    "other": OTHER,
}


def recognise(entries: Sequence[Mapping[str, Any]]) -> str:
    """The dialect that a list of models gives away, if any."""
    if any("functionality" in entry for entry in entries):
        return "friendli"
    owners = {str(entry.get("owned_by")) for entry in entries}
    if "library" in owners:  # Ollama gives each model's namespace, which can be anything else too.
        return "ollama"
    # A gateway also says "openai", of every model, whoever serves it.
    if owners == {"openai"}:
        return ""
    return next((name for name, each in DIALECTS.items() if owners & set(each.owners)), "")
