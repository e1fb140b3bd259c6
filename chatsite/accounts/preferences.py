"""A user's own settings."""

from functools import cache
from typing import Any, cast
from zoneinfo import available_timezones

from django import forms
from django.contrib import messages
from django.contrib.auth.models import User
from django.http import HttpResponse, QueryDict
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from conversations.assistants.forms import InstructionsField
from conversations.models import ChatModel, Preferences
from conversations.web.entry import Request, signed_in


@cache
def time_zones() -> list[tuple[str, str]]:
    names = available_timezones() - {"Factory", "localtime"}
    return [(name, name.replace("_", " ")) for name in sorted(names)]


class PreferencesForm(forms.ModelForm[Preferences]):
    model_name = forms.ChoiceField(required=False, help_text=gettext_lazy("For new chats."))
    instructions = InstructionsField(
        required=False,
        help_text=gettext_lazy(
            "The model reads these in every chat: who you are, and how you like your answers."
        ),
        widget=forms.Textarea({"rows": 6, "dir": "auto"}),
    )
    time_zone = forms.ChoiceField(
        required=False,
        help_text=gettext_lazy("For the date and time that the model and its tools are given."),
    )

    class Meta:
        model = Preferences
        fields = ["model_name", "instructions", "time_zone", "theme"]
        widgets = {"theme": forms.RadioSelect}

    def __init__(self, user: User, data: QueryDict | None) -> None:
        super().__init__(data, instance=Preferences.of(user))
        models = {"": _("The server's default")}
        models |= {model.name: model.name for model in ChatModel.objects.visible_to(user)}
        # It may come back, and saving another field must not lose it.
        chosen = self.instance.model_name
        models.setdefault(chosen, _("%(model)s (not available now)") % {"model": chosen})
        self.offer("model_name", list(models.items()))
        self.offer("time_zone", [("", _("As the browser")), *time_zones()])

    def offer(self, name: str, choices: Any) -> None:
        cast(forms.ChoiceField, self.fields[name]).choices = choices


@signed_in
def edit_preferences(request: Request) -> HttpResponse:
    form = PreferencesForm(request.user, request.POST or None)
    if not form.is_valid():
        return render(request, "accounts/preferences.html", {"form": form})
    form.save()
    messages.success(request, _("Your preferences are saved."))
    return redirect("preferences")
