"""A user's own say over tools: switching them off, and taking back "always in this chat"."""

from uuid import UUID

from django.contrib.auth.models import User
from django.db.models import F, QuerySet
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_POST, require_safe

from conversations.chats import chats_of
from conversations.models import Assistant, Consent
from conversations.turn.stored import briefing
from conversations.web import own_secrets
from conversations.web.entry import Request, signed_in
from tools import catalog
from tools.access import Access
from tools.models import CatalogTool, OwnSwitch


@require_safe
@signed_in
def panel(request: Request, chat_id: UUID) -> HttpResponse:
    access = Access.of(request.user)
    listed = (entry for entry in catalog.entries() if not (entry.is_helper or entry.problem))
    entries = [entry for entry in listed if access.decide(entry.row).allowed]
    if (kept_to := briefing.tools_of(_assistant(request, chat_id))) is not None:
        entries = [entry for entry in entries if entry.row.pk in kept_to]
    consents = _consents(request.user, chat_id).filter(tool_revision=F("tool__revision"))
    context = {
        "entries": entries,
        "secrets": own_secrets.wanted_by(entries, request.user),
        "switched_off": access.switched_off,
        "consents": consents.select_related("tool").order_by("tool__name"),
    }
    return render(request, "chat/tool_panel.html", context)


@require_POST
@signed_in
def switch(request: Request, tool_id: int) -> HttpResponse:
    row = get_object_or_404(CatalogTool, pk=tool_id)
    if not Access.of(request.user).decide(row).allowed:
        raise Http404
    if "on" in request.POST:
        OwnSwitch.objects.filter(user=request.user.pk, tool=row).delete()
    else:
        OwnSwitch.objects.get_or_create(user_id=request.user.pk, tool=row)
    return HttpResponse(status=204)


@require_POST
@signed_in
def revoke(request: Request, chat_id: UUID, tool_id: int) -> HttpResponse:
    get_object_or_404(chats_of(request.user), pk=chat_id)
    _consents(request.user, chat_id).filter(tool__pk=tool_id).delete()
    return render(request, "chat/revoked.html")


def _assistant(request: Request, chat_id: UUID) -> Assistant | None:
    """A chat that has no row yet names its assistant in the query."""
    chat = chats_of(request.user).filter(pk=chat_id).first()
    try:
        wanted = chat.assistant_id if chat else UUID(request.GET.get("assistant", ""))
    except ValueError:
        return None
    return briefing.usable_assistant(request.user, wanted)


def _consents(user: User, chat_id: UUID) -> QuerySet[Consent]:
    return Consent.objects.filter(conversation__in=chats_of(user).filter(pk=chat_id))
