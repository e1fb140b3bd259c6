"""What an assistant's owner can change, and what they may choose from."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from django import forms
from django.contrib.auth.models import Group, User
from django.db import transaction
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from conversations.assistants.forms import InstructionsField, OptionsForm
from conversations.models import Assistant, ChatModel
from tools import catalog
from tools.access import Access


@dataclass(frozen=True)
class Choice:
    pk: int
    name: str
    note: str = ""


class Ticks(forms.CheckboxSelectMultiple):
    """assistants.js sends the ticked values as one, since Django takes at most 1,000 fields."""

    def value_from_datadict(self, data: Mapping[str, Any], files: Any, name: str) -> list[str]:
        return " ".join(super().value_from_datadict(data, files, name) or ()).split()


class AssistantForm(OptionsForm):
    """Whatever is chosen already stays on offer, so that saving drops nothing unseen.

    That widens nothing: each turn checks its own user's access to the model and the tools.
    """

    name = forms.CharField(label=_("Name"), max_length=100, widget=forms.TextInput({"dir": "auto"}))
    instructions = InstructionsField(
        label=_("Instructions"), required=False, widget=forms.Textarea({"rows": 7, "dir": "auto"})
    )
    model_name = forms.ChoiceField(label=_("Model"), required=False)
    limits_tools = forms.BooleanField(required=False)
    tools = forms.TypedMultipleChoiceField(coerce=int, required=False, widget=Ticks)
    groups = forms.TypedMultipleChoiceField(coerce=int, required=False, widget=Ticks)

    def __init__(self, user: User, assistant: Assistant, data: Mapping[str, Any] | None) -> None:
        self.assistant = assistant
        self.tool_choices = _tool_choices(user, assistant)
        self.group_choices = _group_choices(user, assistant)
        initial = {
            **assistant.options,
            "name": assistant.name,
            "instructions": assistant.instructions,
            "model_name": assistant.model_name,
            "limits_tools": assistant.limits_tools,
            "tools": list(assistant.tools.values_list("pk", flat=True)),
            "groups": list(assistant.groups.values_list("pk", flat=True)),
        }
        super().__init__(data, initial=initial)
        self._offer("model_name", _model_choices(user, assistant))
        self._offer("tools", ((tool.pk, tool.name) for tool in self.tool_choices))
        self._offer("groups", ((group.pk, group.name) for group in self.group_choices))

    def option_fields(self) -> list[forms.BoundField]:
        return [self[name] for name in OptionsForm.base_fields]

    def shows_options(self) -> bool:
        return any(each.errors or each.value() not in (None, "") for each in self.option_fields())

    def ticked_tools(self) -> set[int]:
        return self._ticked("tools", self.tool_choices)

    def ticked_groups(self) -> set[int]:
        return self._ticked("groups", self.group_choices)

    @transaction.atomic
    def save(self) -> None:
        assistant, data = self.assistant, self.cleaned_data
        for name in ("name", "instructions", "model_name", "limits_tools"):
            setattr(assistant, name, data[name])
        options = self.options().items()
        assistant.options = {
            name: value for name, value in options if name in OptionsForm.base_fields
        }
        assistant.save()
        assistant.tools.set(data["tools"])
        assistant.groups.set(data["groups"])

    def _offer(self, name: str, choices: Iterable[tuple[int | str, str]]) -> None:
        field = self.fields[name]
        assert isinstance(field, forms.ChoiceField)
        field.choices = list(choices)
        field.error_messages["invalid_choice"] = _("That is not, or is no longer, on offer to you.")

    def _ticked(self, name: str, choices: list[Choice]) -> set[int]:
        values = set(map(str, self[name].value()))
        return {choice.pk for choice in choices if str(choice.pk) in values}


def _model_choices(user: User, assistant: Assistant) -> list[tuple[str, str]]:
    names = ChatModel.objects.visible_to(user).values_list("name", flat=True)
    labels = {"": gettext("Each user's default")} | {name: name for name in names}
    withdrawn = gettext("%(name)s (no longer offered to you)") % {"name": assistant.model_name}
    labels.setdefault(assistant.model_name, withdrawn)
    return list(labels.items())


def _tool_choices(user: User, assistant: Assistant) -> list[Choice]:
    access = Access.of(user)
    choices = {
        row.pk: Choice(row.pk, row.name, gettext("No longer offered to you."))
        for row in assistant.tools.all()
    }
    for entry in catalog.entries():
        row = entry.row
        if not (entry.is_helper or entry.problem) and access.decide(row).allowed:
            choices[row.pk] = Choice(row.pk, row.name, row.description or entry.tool.description)
    return list(choices.values())  # The chosen ones come first.


def _group_choices(user: User, assistant: Assistant) -> list[Choice]:
    own = Group.objects.all() if user.is_superuser else user.groups.all()
    groups = sorted({*own, *assistant.groups.all()}, key=lambda group: group.name.casefold())
    return [Choice(group.pk, group.name) for group in groups]
