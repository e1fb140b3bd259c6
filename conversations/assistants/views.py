"""The pages on which people make assistants, and look at those shared with them."""

from uuid import UUID

from django.contrib import messages
from django.contrib.auth.models import User
from django.db.models import QuerySet
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_http_methods, require_safe

from conversations.assistants.assistant_form import AssistantForm
from conversations.attachments import storing
from conversations.models import Assistant
from conversations.web.entry import Request, signed_in
from tools.access import Access

show_or_change = require_http_methods(["GET", "HEAD", "POST"])


@require_safe
@signed_in
def index(request: Request) -> HttpResponse:
    usable = Assistant.objects.usable_by(request.user).select_related("owner")
    context = {
        "own": usable.filter(owner=request.user.pk).prefetch_related("groups"),
        "shared": usable.exclude(owner=request.user.pk),
    }
    return render(request, "assistants/index.html", context)


@require_safe
@signed_in
def detail(request: Request, assistant_id: UUID) -> HttpResponse:
    assistant = get_object_or_404(Assistant.objects.usable_by(request.user), pk=assistant_id)
    access = Access.of(request.user)
    tools = [row for row in assistant.tools.all() if access.decide_use(row).allowed]
    return render(request, "assistants/detail.html", {"assistant": assistant, "tools": tools})


@show_or_change
@signed_in
def create(request: Request) -> HttpResponse:
    return _edit(request, Assistant(owner_id=request.user.pk))


@show_or_change
@signed_in
def edit(request: Request, assistant_id: UUID) -> HttpResponse:
    return _edit(request, get_object_or_404(_owned_by(request.user), pk=assistant_id))


@show_or_change
@signed_in
def delete(request: Request, assistant_id: UUID) -> HttpResponse:
    assistant = get_object_or_404(_owned_by(request.user), pk=assistant_id)
    if request.method != "POST":
        return render(request, "assistants/delete.html", {"assistant": assistant})
    assistant.delete()
    messages.success(request, _("%(name)s is deleted.") % {"name": assistant.name})
    return redirect("assistants")


def _owned_by(user: User) -> QuerySet[Assistant]:
    return Assistant.objects.filter(owner=user.pk)


def _edit(request: Request, assistant: Assistant) -> HttpResponse:
    form = AssistantForm(
        request.user, assistant, request.POST if request.method == "POST" else None
    )
    removed = request.POST.getlist("remove")
    if not form.is_valid():
        context = {"form": form, "assistant": assistant, "removed": removed}
        return render(request, "assistants/edit.html", context)
    form.save()
    messages.success(request, _("%(name)s is saved.") % {"name": assistant.name})
    doomed = [each for each in assistant.documents.all() if str(each.pk) in removed]
    if not _add_documents(request, assistant):
        # The refused file may have been meant to replace one of these.
        if doomed:
            messages.error(request, _("No document was removed, because a new one was refused."))
        return redirect("edit-assistant", assistant.pk)
    for document in doomed:
        document.delete()
    return redirect("assistants")


def _add_documents(request: Request, assistant: Assistant) -> bool:
    """Keep those that can be read, and say whether that was all of them."""
    took_all = True
    for file in request.FILES.getlist("documents"):
        try:
            document = storing.store(request.user, file.name or "", file, assistant=assistant)
        except storing.BadFile as refusal:
            messages.error(request, str(refusal))
            took_all = False
        else:
            if document.warning:
                messages.warning(request, document.warning)
    return took_all
