"""A chat's own instructions, and how its model writes."""

from typing import Any
from uuid import UUID

from django import forms
from django.http import HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext_lazy as _
from django_htmx.http import trigger_client_event

from conversations.assistants.forms import InstructionsField, OptionsForm
from conversations.chats import chats_of
from conversations.web.entry import Request, signed_in


class SettingsForm(OptionsForm):
    instructions = InstructionsField(
        label=_("Instructions"),
        help_text=_("Added to your standing instructions, in this chat alone."),
        required=False,
        widget=forms.Textarea({"rows": 4, "dir": "auto", "autofocus": True}),
    )

    def stored(self) -> dict[str, Any]:
        options = self.options()
        return {"instructions": options.pop("instructions"), "options": options}


@signed_in
def edit(request: Request, chat_id: UUID) -> HttpResponse:
    """A chat has no row before its first message, with which the browser sends these fields."""
    rows = chats_of(request.user).filter(pk=chat_id)
    chat = rows.first()
    initial = chat.options | {"instructions": chat.instructions} if chat else request.GET.dict()
    form = SettingsForm(request.POST if request.method == "POST" else None, initial=initial)
    if not form.is_valid():
        context = {"form": form, "options": [each for each in form if each.name != "instructions"]}
        return render(request, "chat/settings.html", context)
    rows.update(**form.stored())
    return trigger_client_event(HttpResponse(status=204), "close-dialog")
