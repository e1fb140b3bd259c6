"""Uploading a file, taking it back, and fetching it."""

import asyncio
from collections.abc import AsyncIterator
from typing import IO
from uuid import UUID

from django.db.models.fields.files import FieldFile
from django.http import Http404, HttpResponse, JsonResponse, StreamingHttpResponse
from django.shortcuts import get_object_or_404
from django.urls import reverse
from django.utils.http import content_disposition_header
from django.utils.translation import gettext as _
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from conversations.attachments import notices, storing
from conversations.models import Attachment
from conversations.provisioning.model_list import find_model
from conversations.web.entry import Request, signed_in

CHUNK_BYTES = 256 * 1024
NEVER_A_PAGE = {
    "X-Content-Type-Options": "nosniff",
    "Content-Security-Policy": "sandbox; default-src 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
}


@require_POST
@signed_in
def upload(request: Request) -> HttpResponse:
    file = request.FILES.get("file")
    if file is None:
        return JsonResponse({"problem": _("No file was sent.")}, status=400)
    try:
        attachment = storing.store(request.user, file.name or "", file)
    except storing.BadFile as refusal:
        return JsonResponse({"problem": str(refusal)}, status=400)
    warning = attachment.warning
    if attachment.is_image:
        model = find_model(request.user, request.POST.get("model"))
        if model and not model.supports_vision:
            warning = notices.needs_vision(attachment, model)
    picture = reverse("attachment-picture", args=[attachment.pk]) if attachment.is_image else ""
    chip = {
        "id": attachment.pk,
        "name": attachment.name,
        "extent": attachment.extent,
        "address": reverse("attachment", args=[attachment.pk]),
        "picture": picture,
        "warning": warning,
    }
    return JsonResponse(chip, status=201)


@require_http_methods(["GET", "HEAD", "DELETE"])
@signed_in
def original(request: Request, attachment_id: UUID) -> HttpResponse | StreamingHttpResponse:
    own = Attachment.objects.filter(user=request.user.pk, pk=attachment_id)
    if request.method == "DELETE":
        own.unused().delete()
        return HttpResponse(status=204)
    attachment = get_object_or_404(own)
    headers = NEVER_A_PAGE | {
        "Content-Disposition": str(content_disposition_header(True, attachment.name)),
        "Content-Length": str(attachment.size),
        # Keeps it from the middleware that would compress each chunk apart.
        "Content-Encoding": "identity",
    }
    chunks = _chunks(_opened(attachment.file))
    return StreamingHttpResponse(chunks, content_type="application/octet-stream", headers=headers)


@require_safe
@signed_in
def picture(request: Request, attachment_id: UUID) -> HttpResponse:
    """Never the uploaded bytes, but an image that Callboard drew from them."""
    images = Attachment.objects.filter(user=request.user.pk, kind=Attachment.Kind.IMAGE)
    image = get_object_or_404(images, pk=attachment_id)
    with _opened(image.picture) as stored:
        return HttpResponse(stored.read(), image.picture_type, headers=NEVER_A_PAGE)


def _opened(stored: FieldFile) -> IO[bytes]:
    try:
        return stored.open("rb")
    except FileNotFoundError:
        raise Http404 from None


async def _chunks(file: IO[bytes]) -> AsyncIterator[bytes]:
    """Given a plain iterator, Django would read the whole file before sending any of it."""
    with file:
        while chunk := await asyncio.to_thread(file.read, CHUNK_BYTES):
            yield chunk
