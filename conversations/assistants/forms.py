"""The form for how a model writes, which assistants and chats share."""

from typing import Any

from django import forms
from django.utils.text import normalize_newlines
from django.utils.translation import gettext_lazy as _

from conversations.models.personal import MAX_INSTRUCTION_CHARACTERS

# Ollama reads a seed as a 32-bit number, and takes -1 to mean "any".
LARGEST_SEED = 2**31 - 1


class InstructionsField(forms.CharField):
    """It has no `maxlength`, which would let the browser cut a paste short in silence."""

    def clean(self, value: Any) -> str:
        text: str = normalize_newlines(super().clean(value))
        if len(text) > MAX_INSTRUCTION_CHARACTERS:
            raise forms.ValidationError(
                _("Keep to %(most)d characters, not %(length)d. Add longer text as a document."),
                params={"most": MAX_INSTRUCTION_CHARACTERS, "length": len(text)},
            )
        return text


class OptionsForm(forms.Form):
    """Takes a stored dictionary as `initial`. An empty field leaves its setting to the model."""

    temperature = forms.FloatField(
        label=_("Temperature"),
        help_text=_("0 to 2. Higher is more varied."),
        required=False,
        min_value=0,
        max_value=2,
    )
    repeat_penalty = forms.FloatField(
        label=_("Repeat penalty"),
        help_text=_("0.5 to 2. At 1 it is off."),
        required=False,
        min_value=0.5,
        max_value=2,
    )
    presence_penalty = forms.FloatField(
        label=_("Presence penalty"),
        help_text=_("-2 to 2. Higher favours new topics."),
        required=False,
        min_value=-2,
        max_value=2,
    )
    frequency_penalty = forms.FloatField(
        label=_("Frequency penalty"),
        help_text=_("-2 to 2. Higher avoids repeated words."),
        required=False,
        min_value=-2,
        max_value=2,
    )
    seed = forms.IntegerField(
        label=_("Seed"),
        help_text=_("A whole number makes replies repeatable."),
        required=False,
        min_value=0,
        max_value=LARGEST_SEED,
    )
    thinking = forms.NullBooleanField(
        label=_("Thinking"),
        help_text=_("For models that can think first."),
        required=False,
        widget=forms.Select(choices=[(None, _("Default")), (True, _("On")), (False, _("Off"))]),
    )

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        for field in self.fields.values():
            if isinstance(field.widget, forms.NumberInput):
                field.widget.attrs["placeholder"] = _("Default")

    def options(self) -> dict[str, float | bool]:
        """What to store: the fields of `protocol.Options` that are set."""
        return {name: value for name, value in self.cleaned_data.items() if value is not None}
