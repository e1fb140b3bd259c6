"""What an entry of /models tells of a model. The protocol itself promises only its id."""

import re
from collections.abc import Mapping
from typing import Any

from conversations.backends.client import Description
from conversations.backends.openai.dialects import Dialect

LARGEST_FIRST_CONTEXT = 32_768
NOT_FOR_CHAT = re.compile(r"whisper|tts|dall-e|moderation|rerank|transcribe|realtime|gpt-image")


def entries_of(body: Any) -> dict[str, dict[str, Any]]:
    """By id. Raises LookupError, TypeError or AttributeError if this is no list of models."""
    # llama.cpp adds a second list, in Ollama's shape, and only that one has the capabilities.
    more = {each.get("model"): each for each in body.get("models") or ()}
    return {str(each["id"]): more.get(each["id"], {}) | each for each in body["data"]}


def describe(name: str, entry: Mapping[str, Any], dialect: Dialect) -> Description:
    meta = _object(entry.get("meta"))
    context = _count(meta.get("n_ctx") or entry.get("max_model_len") or entry.get("context_length"))
    embeds = "embed" in name.lower()
    inputs = f"{entry.get('capabilities')} {entry.get('input_modalities')}"
    facts = {
        "parameter_count": _count(meta.get("n_params")),
        "can_chat": not (embeds or NOT_FOR_CHAT.search(name.lower())),
        "can_embed": embeds,
        "supports_tools": _object(entry.get("functionality")).get("tool_call") is not False,
        "supports_thinking": entry.get("reasoning") is True,
        "supports_vision": "'multimodal'" in inputs or "'image'" in inputs,
    }
    return Description(facts, min(LARGEST_FIRST_CONTEXT, context or dialect.usual_context))


def _object(value: Any) -> Mapping[str, Any]:
    return value if isinstance(value, dict) else {}


def _count(value: Any) -> int:
    return value if isinstance(value, int) and 0 < value < 2**63 else 0
