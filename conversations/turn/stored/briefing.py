"""What a turn is told to go by: the user's preferences, then an assistant's, then the chat's."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from django.contrib.auth.models import User

from conversations.backends.protocol import Options
from conversations.models import Assistant, ChatModel, Conversation, Preferences


@dataclass(frozen=True)
class Briefing:
    instructions: str
    options: Options
    model_name: str
    """The chat's, or else the one that it would start with."""
    time_zone: str
    assistant: Assistant | None = None
    only_tools: frozenset[int] | None = None
    """The catalog rows that the assistant keeps to, if it limits them."""


def for_chat(user: User, chat: Conversation) -> Briefing:
    assistant = usable_assistant(user, chat.assistant_id)
    own = Preferences.of(user)
    model_name = chat.model_name or _offered_model(user, assistant) or own.model_name
    return _layered(own, own.instructions, assistant, [chat.instructions], chat.options, model_name)


def for_request(user: User, assistant: Assistant | None, *instructions: str) -> Briefing:
    """Over the API, a program is not given the user's standing instructions."""
    own = Preferences.of(user)
    model_name = (assistant and assistant.model_name) or own.model_name
    return _layered(own, "", assistant, instructions, {}, model_name)


def _layered(
    own: Preferences,
    standing: str,
    assistant: Assistant | None,
    instructions: Sequence[str],
    options: dict[str, Any],
    model_name: str,
) -> Briefing:
    texts = [standing, assistant.instructions if assistant else "", *instructions]
    return Briefing(
        "\n\n".join(filter(None, texts)),
        Options(**(assistant.options if assistant else {}) | options),
        model_name,
        own.time_zone,
        assistant,
        tools_of(assistant),
    )


def usable_assistant(user: User, assistant_id: UUID | None) -> Assistant | None:
    """One that is no longer shared with the user has no say."""
    if assistant_id is None:
        return None
    return Assistant.objects.usable_by(user).filter(pk=assistant_id).first()


def _offered_model(user: User, assistant: Assistant | None) -> str:
    name = assistant.model_name if assistant else ""
    return name if name and ChatModel.objects.visible_to(user).filter(name=name).exists() else ""


def tools_of(assistant: Assistant | None) -> frozenset[int] | None:
    if assistant is None or not assistant.limits_tools:
        return None
    return frozenset(assistant.tools.values_list("pk", flat=True))
