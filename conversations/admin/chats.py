"""Other people's chats, read-only, for those who hold the permission to view them."""

from collections.abc import Collection
from typing import Any
from uuid import UUID

from django.contrib import admin
from django.core.paginator import Paginator
from django.db.models import Prefetch, Q
from django.http import HttpRequest
from django.urls import reverse

from conversations.models import Conversation, Message, Part, Turn
from conversations.turn.prompting import tokens
from tools.admin import hooks
from tools.admin.badges import status_badge
from tools.admin.calls.values import LONG_COLUMNS
from tools.admin.read_only import ReadOnlyAdmin
from tools.models import ToolCall

MESSAGES_PER_PAGE = 20
READ_CHATS = "conversations.view_conversation"


@admin.register(Conversation)
class ChatAdmin(ReadOnlyAdmin[Conversation]):
    list_title = "Chats"
    detail_template = "admin/conversations/conversation/detail.html"
    list_display = ["title", "user", "model_name", "updated_at"]
    list_select_related = ["user"]
    ordering = ["-updated_at"]
    search_fields = ["title", "user__username"]
    search_help_text = "Looks in titles and usernames."

    def detail(self, request: HttpRequest, record: Conversation) -> dict[str, Any]:
        parts = Part.objects.select_related("call").defer(*(f"call__{c}" for c in LONG_COLUMNS))
        messages = record.messages.select_related("turn").order_by("depth", "created_at")
        messages = messages.prefetch_related(Prefetch("parts", parts), "attachments")
        page = Paginator(messages, MESSAGES_PER_PAGE).get_page(request.GET.get("page"))
        shown = [
            (message, [(p, p.call and status_badge(p.call)) for p in message.parts.all()])
            for message in page
        ]
        return {"chat": record, "page": page, "shown": shown}


def link_to_chat(request: HttpRequest, call: ToolCall) -> dict[str, str]:
    if not request.user.has_perm(READ_CHATS):
        return {}
    reply = Message.objects.filter(parts__call=call).first()
    if reply is None:
        return {}
    is_earlier = Q(depth__lt=reply.depth) | Q(depth=reply.depth, created_at__lt=reply.created_at)
    earlier = Message.objects.filter(is_earlier, conversation=reply.conversation_id)
    page = earlier.count() // MESSAGES_PER_PAGE + 1
    url = reverse("admin:conversations_conversation_change", args=[reply.conversation_id])
    return {"Read the chat": f"{url}?page={page}#call-{call.pk}"}


def ratings(turn_ids: Collection[UUID]) -> dict[UUID, str]:
    rated = Turn.objects.filter(pk__in=turn_ids).exclude(rating=Turn.Rating.NONE)
    return {pk: Turn.Rating(rating).label for pk, rating in rated.values_list("pk", "rating")}


hooks.link_finders.append(link_to_chat)
hooks.rating_finders.append(ratings)
hooks.private_permissions.append(READ_CHATS)
hooks.token_estimators.append(tokens.of_offers)
