"""The views that hand out exports."""

from collections.abc import AsyncIterator, Iterator
from uuid import UUID

from asgiref.sync import sync_to_async
from django import forms
from django.http import Http404, StreamingHttpResponse
from django.shortcuts import get_object_or_404
from django.utils import timezone
from django.utils.http import content_disposition_header
from django.utils.text import slugify
from django.views.decorators.http import require_safe

from conversations.chats import chats_of
from conversations.transfer import exporting
from conversations.transfer.archive import archive
from conversations.transfer.archive_parts import Span
from conversations.transfer.as_markdown import chat_markdown
from conversations.web.entry import Request, signed_in

CHUNK_BYTES = 256 * 1024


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


def download(name: str, media_type: str, pieces: Iterator[bytes]) -> StreamingHttpResponse:
    # Django would read a plain iterator to its end before sending any of it.
    async def chunks() -> AsyncIterator[bytes]:
        while chunk := await sync_to_async(_gather)(pieces):
            yield chunk

    headers = {
        "Content-Disposition": content_disposition_header(True, name),
        # Django's middleware would gzip each chunk by itself, and browsers stop after the first.
        "Content-Encoding": "identity",
        "X-Accel-Buffering": "no",
    }
    return StreamingHttpResponse(chunks(), media_type, headers=headers)


def _gather(pieces: Iterator[bytes]) -> bytes:
    chunk = bytearray()
    while len(chunk) < CHUNK_BYTES and (piece := next(pieces, None)) is not None:
        chunk += piece
    return bytes(chunk)
