"""OpenAI's chat completions, as spoken by OpenAI and by the servers that follow it."""

from conversations.backends.openai.client import OpenAiCompatible

__all__ = ["OpenAiCompatible"]
