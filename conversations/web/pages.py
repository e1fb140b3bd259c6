"""A chat's page, and the messages that it loads on demand."""

from uuid import UUID

from asgiref.sync import async_to_sync
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_safe

from conversations import chats
from conversations.models import Assistant, ChatModel, Conversation
from conversations.provisioning.model_list import refresh_if_stale
from conversations.turn.stored import briefing
from conversations.web import sidebar, thread
from conversations.web.entry import Request, new_chat_id, signed_in
from conversations.web.suggestions import suggestions_for

# How many an empty chat offers.
ASSISTANTS = 6


@require_safe
@signed_in
def new_chat(request: Request) -> HttpResponse:
    unsaved = Conversation(pk=new_chat_id(request.user))
    assistants = Assistant.objects.usable_by(request.user)
    if "assistant" in request.GET:
        unsaved.assistant = get_object_or_404(assistants, pk=_id_in(request, "assistant"))
        return _page(request, unsaved, {"is_new": True})
    context = {"suggestions": suggestions_for(request.user), "assistants": assistants[:ASSISTANTS]}
    return _page(request, unsaved, {"is_new": True, **context})


@require_safe
@signed_in
def chat(request: Request, chat_id: UUID) -> HttpResponse:
    found = get_object_or_404(chats.chats_of(request.user), pk=chat_id)
    target = (
        found.messages.filter(pk=_id_in(request, "at")).first() if "at" in request.GET else None
    )
    # The page asks for another branch over its socket, so that a GET changes nothing.
    around = max(target.depth - target.depth % 2 - 2, 0) if target and target.is_on_path else None
    page = thread.with_gaps(thread.read_end(found.pk, around=around))
    return _page(request, found, {"page": list(page), "target": target})


@require_safe
@signed_in
def fill_gap(request: Request, chat_id: UUID, start: int, before: int, end: str) -> HttpResponse:
    """One page of it, at the end from which the reader comes."""
    found = get_object_or_404(chats.chats_of(request.user), pk=chat_id)
    upto = min(start + thread.PAGE_SIZE, before) if end == "top" else before
    page = thread.with_gaps(thread.read_page(found.pk, start, upto), start, before)
    return render(request, "chat/message_page.html", {"page": list(page)})


def _page(request: Request, found: Conversation, context: dict[str, object]) -> HttpResponse:
    async_to_sync(refresh_if_stale)()
    models = list(ChatModel.objects.visible_to(request.user))
    is_withdrawn = found.model_name and all(model.name != found.model_name for model in models)
    brief = briefing.for_chat(request.user, found)
    context |= {
        "chat": found,
        "assistant": brief.assistant,
        "models": models,
        "model_name": brief.model_name,
        "model_is_withdrawn": is_withdrawn,
    }
    if request.htmx:
        return render(request, "chat/chat.html", context)
    return render(request, "chat/page.html", context | sidebar.rows(request.user))


def _id_in(request: Request, parameter: str) -> UUID:
    try:
        return UUID(request.GET.get(parameter))
    except ValueError:
        raise Http404 from None
