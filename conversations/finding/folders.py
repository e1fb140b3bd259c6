"""Making, renaming and deleting folders, and moving a chat into one."""

from uuid import UUID

from django import forms
from django.contrib.auth.models import User
from django.db import IntegrityError, transaction
from django.db.models import QuerySet
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_safe
from django_htmx.http import retarget, trigger_client_event

from conversations.chats import chats_of
from conversations.models import Folder
from conversations.web import sidebar
from conversations.web.entry import Request, signed_in


class NameForm(forms.Form):
    name = sidebar.LineField(max_length=100)


class MoveForm(forms.Form):
    """A folder that exists, or the name of a new one. With neither, the chat leaves its folder."""

    name = sidebar.LineField(max_length=100, required=False)


@require_safe
@signed_in
def menu(request: Request, folder_id: UUID) -> HttpResponse:
    folder = get_object_or_404(_folders_of(request.user), pk=folder_id)
    return render(request, "finding/folder_menu.html", {"folder": folder})


@signed_in
def name(request: Request, folder_id: UUID | None = None) -> HttpResponse:
    """Name a new folder, or rename one."""
    folder = Folder(user_id=request.user.pk)
    if folder_id:
        folder = get_object_or_404(_folders_of(request.user), pk=folder_id)
    form = NameForm(request.POST if request.method == "POST" else None, initial=vars(folder))
    if form.is_valid():
        folder.name = form.cleaned_data["name"]
        try:
            with transaction.atomic():
                folder.save()
        except IntegrityError:
            form.add_error("name", _("You already have a folder of that name."))
        else:
            return _redrawn(request, folder.pk)
    heading = _("Rename this folder") if folder_id else _("New folder")
    context = {"heading": heading, "label": _("Name"), "field": form["name"]}
    return render(request, "chat/name_dialog.html", context)


@signed_in
def delete(request: Request, folder_id: UUID) -> HttpResponse:
    folder = get_object_or_404(_folders_of(request.user), pk=folder_id)
    if request.method != "POST":
        return render(request, "finding/folder_delete.html", {"folder": folder})
    folder.delete()
    return _redrawn(request)


@signed_in
def move(request: Request, chat_id: UUID) -> HttpResponse:
    chat = get_object_or_404(chats_of(request.user), pk=chat_id)
    folders = _folders_of(request.user)
    form = MoveForm(request.POST if request.method == "POST" else None)
    form.fields["folder"] = forms.ModelChoiceField(folders, required=False)
    if not form.is_valid():
        context = {"chat": chat, "form": form, "folders": folders}
        return render(request, "finding/move.html", context)
    folder = form.cleaned_data["folder"]
    if new_name := form.cleaned_data["name"]:
        folder, _is_new = Folder.objects.get_or_create(user_id=request.user.pk, name=new_name)
    # Left pinned or archived, it would not appear where it was put.
    changes = {"is_pinned": False, "is_archived": False} if folder else {}
    response = sidebar.change(request.user, chat_id, folder=folder, **changes)
    return _redrawn(request, folder.pk) if new_name else response


def _folders_of(user: User) -> QuerySet[Folder]:
    return Folder.objects.filter(user=user.pk)


def _redrawn(request: Request, open_folder: UUID | None = None) -> HttpResponse:
    context = sidebar.rows(request.user) | {"open_folder": open_folder}
    response = retarget(render(request, "finding/lists.html", context), "#lists")
    return trigger_client_event(response, "close-dialog")
