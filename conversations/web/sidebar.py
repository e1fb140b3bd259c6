"""The lists of a user's chats, and what a row's menu does to its chat."""

import contextlib
from uuid import UUID

from asgiref.sync import async_to_sync
from django import forms
from django.conf import settings
from django.contrib.auth.models import User
from django.db.models.functions import Lower
from django.http import HttpResponse, HttpResponseBadRequest
from django.shortcuts import get_object_or_404, render
from django.template.loader import render_to_string
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST, require_safe
from django_htmx.http import trigger_client_event

from conversations.chats import chats_of
from conversations.finding import lists
from conversations.finding.index import index_titles
from conversations.models import Folder, Preferences
from conversations.turn import service
from conversations.web.entry import Request, signed_in


class LineField(forms.CharField):
    def to_python(self, value: object) -> str:
        return " ".join((super().to_python(value) or "").split())


class PlaceForm(forms.Form):
    """A list, and the last row that the browser has. An offset would cost more with every page."""

    list = forms.CharField()
    time = forms.DateTimeField(required=False)
    id = forms.UUIDField(required=False)

    def clean_list(self) -> str | UUID | None:
        name: str = self.cleaned_data["list"]
        return name if name in lists.NAMED_LISTS else forms.UUIDField().to_python(name)


class TitleForm(forms.Form):
    title = LineField(max_length=200)


def rows(user: User) -> dict[str, object]:
    """What the sidebar first shows. Folders and the archive are read when they are opened."""
    return {
        "pinned_chats": lists.page(user, "pinned"),
        "dated_chats": lists.page(user, "chats"),
        "folders": Folder.objects.filter(user=user.pk).order_by(Lower("name")),
        "chosen_time_zone": Preferences.of(user).time_zone,
    }


def change(user: User, chat_id: UUID, **fields: object) -> HttpResponse:
    """Change a chat, and have the page put its row where it now belongs."""
    chats_of(user).filter(pk=chat_id).update(**fields)
    chat = get_object_or_404(chats_of(user), pk=chat_id)
    html = render_to_string("chat/chat_row.html", {"row": chat})
    response = trigger_client_event(HttpResponse(status=204), "close-dialog")
    return trigger_client_event(response, "chat-changed", {"html": html})


@require_safe
@signed_in
def older_chats(request: Request) -> HttpResponse:
    form = PlaceForm(request.GET)
    if not form.is_valid():
        return HttpResponseBadRequest(form.errors.as_text(), content_type="text/plain")
    after = form.cleaned_data["time"], form.cleaned_data["id"]
    page = lists.page(request.user, form.cleaned_data["list"], after if all(after) else None)
    return render(request, "chat/chat_rows.html", {"list_page": page})


@require_safe
@signed_in
def menu(request: Request, chat_id: UUID) -> HttpResponse:
    chat = get_object_or_404(chats_of(request.user), pk=chat_id)
    return render(request, "finding/chat_menu.html", {"chat": chat})


@require_POST
@signed_in
def pin(request: Request, chat_id: UUID) -> HttpResponse:
    return change(request.user, chat_id, is_pinned="undo" not in request.GET)


@require_POST
@signed_in
def archive(request: Request, chat_id: UUID) -> HttpResponse:
    return change(request.user, chat_id, is_archived="undo" not in request.GET)


@signed_in
def rename(request: Request, chat_id: UUID) -> HttpResponse:
    chat = get_object_or_404(chats_of(request.user), pk=chat_id)
    form = TitleForm(request.POST if request.method == "POST" else None, initial=vars(chat))
    if not form.is_valid():
        context = {"heading": _("Rename this chat"), "label": _("Title"), "field": form["title"]}
        return render(request, "chat/name_dialog.html", context)
    response = change(request.user, chat_id, title=form.cleaned_data["title"])
    index_titles([chat_id])
    return response


@signed_in
def delete(request: Request, chat_id: UUID) -> HttpResponse:
    chat = get_object_or_404(chats_of(request.user), pk=chat_id)
    if request.method != "POST":
        context = {"chat": chat, "days": settings.LOG_RETENTION_DAYS}
        return render(request, "chat/delete.html", context)
    # Another tab may just have deleted it.
    with contextlib.suppress(service.Refused):
        async_to_sync(service.delete)(request.user, chat_id)
    # Not a swap: the chat's socket may already have taken the row away.
    response = trigger_client_event(HttpResponse(status=204), "close-dialog")
    return trigger_client_event(response, "chat-deleted", {"id": chat_id})
