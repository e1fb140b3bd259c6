"""What the buttons under a message ask for over HTTP. Those that start a turn use the socket."""

from uuid import UUID

from django.http import HttpResponse, HttpResponseBadRequest
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_POST, require_safe

from conversations.chats import chats_of, text_of
from conversations.models import ChatModel, Turn
from conversations.turn.usage import Usage
from conversations.web.entry import Request, signed_in


@require_safe
@signed_in
def source(request: Request, reply_id: UUID) -> HttpResponse:
    """The reply's Markdown, to copy."""
    text = text_of(_own_turn(request, reply_id).reply.parts.all())
    return HttpResponse(text, content_type="text/plain; charset=utf-8")


@require_POST
@signed_in
def rate(request: Request, reply_id: UUID) -> HttpResponse:
    turn = _own_turn(request, reply_id)
    if (rating := request.POST.get("rating", "")) not in map(str, Turn.Rating.values):
        return HttpResponseBadRequest("A rating is -1, 0 or 1.", content_type="text/plain")
    Turn.objects.filter(pk=turn.pk).update(rating=int(rating))
    return HttpResponse(status=204)


@require_safe
@signed_in
def cost(request: Request, reply_id: UUID) -> HttpResponse:
    turn = _own_turn(request, reply_id)
    usage = Usage(**turn.usage) if turn.usage else None
    return render(request, "chat/cost.html", {"turn": turn, "usage": usage})


@require_safe
@signed_in
def other_models(request: Request, reply_id: UUID) -> HttpResponse:
    models = ChatModel.objects.visible_to(request.user).filter(installed=True)
    context = {"turn": _own_turn(request, reply_id), "models": models}
    return render(request, "chat/other_models.html", context)


def _own_turn(request: Request, reply_id: UUID) -> Turn:
    own = Turn.objects.filter(conversation__in=chats_of(request.user)).select_related("reply")
    return get_object_or_404(own, reply=reply_id)
