"""The views for making, reading and revoking snapshots."""

from uuid import UUID

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST, require_safe

from conversations.chats import chats_of
from conversations.models import Message, Snapshot
from conversations.transfer import exporting, snapshots
from conversations.web.entry import Request, signed_in
from conversations.web.links import public_link

PAGE_MESSAGES = 100


@signed_in
def share(request: Request, chat_id: UUID) -> HttpResponse:
    chat = get_object_or_404(chats_of(request.user), pk=chat_id)
    path = exporting.path_ids(chat)
    # The snapshot ends where the chat did when its owner looked, whatever has come since.
    ends = {str(pk): length for length, pk in enumerate(path, 1)}
    if length := ends.get(request.POST.get("last", "")):
        snapshot = snapshots.take(chat, path[:length], set(request.POST.getlist("results")))
        link = public_link(request, reverse("snapshot", args=[snapshot.pk]))
        return render(request, "transfer/shared.html", {"link": link})
    last = get_object_or_404(Message, pk__in=path[-1:])
    results, has_older = snapshots.offered_results(last)
    context = {
        "chat": chat,
        "last": last,
        "results": results,
        "has_older": has_older,
        "has_changed": request.method == "POST",
        "earlier": chat.snapshots.count(),
    }
    return render(request, "transfer/share.html", context)


@require_safe
@signed_in
def read(request: Request, snapshot_id: UUID) -> HttpResponse:
    snapshot = Snapshot.objects.select_related("conversation__user").filter(pk=snapshot_id).first()
    if snapshot is None:
        return render(request, "transfer/snapshot_gone.html", status=404)
    context = {
        "snapshot": snapshot,
        "owner": snapshot.conversation.user.get_username(),
        "page": Paginator(snapshot.messages.all(), PAGE_MESSAGES).get_page(request.GET.get("page")),
    }
    return render(request, "transfer/snapshot.html", context)


@require_POST
@signed_in
def revoke(request: Request, snapshot_id: UUID) -> HttpResponse:
    get_object_or_404(snapshots.snapshots_of(request.user), pk=snapshot_id).delete()
    messages.success(request, _("The snapshot is revoked. Its link no longer works."))
    return redirect("your-data")
