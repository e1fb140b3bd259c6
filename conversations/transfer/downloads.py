"""The views that hand out exports."""

from uuid import UUID

from django import forms
from django.http import Http404, StreamingHttpResponse
from django.shortcuts import get_object_or_404
from django.utils import timezone
from django.utils.text import slugify
from django.views.decorators.http import require_safe

from conversations.chats import chats_of
from conversations.transfer import exporting
from conversations.transfer.archive import archive
from conversations.transfer.archive_parts import Span
from conversations.transfer.as_markdown import chat_markdown
from conversations.web.entry import Request, signed_in
from conversations.web.streamed import download


class PartForm(forms.Form):
    part = forms.IntegerField(required=False)
    since = forms.DateTimeField(required=False)
    before = forms.DateTimeField(required=False)


@require_safe
@signed_in
def export_chat(request: Request, chat_id: UUID, kind: str) -> StreamingHttpResponse:
    chat = get_object_or_404(chats_of(request.user), pk=chat_id)
    name = slugify(chat.title, allow_unicode=True)[:60] or "chat"
    if kind == "markdown":
        pieces = chat_markdown(chat)
        return download(f"{name}.md", "text/markdown; charset=utf-8", map(str.encode, pieces))
    if kind == "json":
        pieces = exporting.chat_json(chat, exporting.Files())
        return download(f"{name}.json", "application/json", map(str.encode, pieces))
    raise Http404


@require_safe
@signed_in
def export_everything(request: Request) -> StreamingHttpResponse:
    if not (form := PartForm(request.GET)).is_valid():
        raise Http404
    part = form.cleaned_data
    name = f"callboard-{timezone.localdate()}" + (f"-part-{part['part']}" if part["part"] else "")
    pieces = archive(request.user, Span(part["since"], part["before"]))
    return download(f"{name}.zip", "application/zip", pieces)
