"""What the API calls a model: a model that the user may chat with, or an assistant."""

from django.contrib.auth.models import User
from django.utils.text import slugify

from conversations.api.errors import ApiError
from conversations.models import Assistant, ChatModel
from conversations.provisioning.model_list import find_model
from tools.storable import storable

ASSISTANT = "assistant/"


class NoSuchModel(ApiError):
    def __init__(self, name: str) -> None:
        message = f"The model '{name[:100]}' does not exist, or you may not use it."
        super().__init__(message, "model", "model_not_found", 404)


def listing(user: User) -> list[dict[str, object]]:
    models = ChatModel.objects.visible_to(user).filter(installed=True)
    return [*map(describe, models), *map(describe, Assistant.objects.usable_by(user))]


def describe(target: ChatModel | Assistant) -> dict[str, object]:
    shown = {"object": "model", "owned_by": "callboard", "name": target.name}
    if isinstance(target, ChatModel):
        return {"id": target.name, "created": 0, **shown}
    name = "-".join(filter(None, [slugify(target.name), _mark(target)]))
    return {"id": ASSISTANT + name, "created": int(target.created_at.timestamp()), **shown}


def find(user: User, name: str) -> ChatModel | Assistant:
    if name.startswith(ASSISTANT):
        # By its mark alone, so that renaming an assistant breaks no script.
        mark = name.removeprefix(ASSISTANT).rpartition("-")[2]
        for assistant in Assistant.objects.usable_by(user):
            if _mark(assistant) == mark:
                return assistant
    return _model(user, name)


def model_of(user: User, target: ChatModel | Assistant, preferred: str) -> ChatModel:
    if isinstance(target, ChatModel):
        return target
    return find_model(user, preferred) or _model(user, target.model_name)


def _model(user: User, name: str) -> ChatModel:
    if model := find_model(user, storable(name)):
        return model
    raise NoSuchModel(name)


def _mark(assistant: Assistant) -> str:
    return assistant.pk.hex[:12]
