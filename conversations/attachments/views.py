"""Uploading a file, taking it back, and fetching it."""

from collections.abc import Iterator
from uuid import UUID

from django.db.models.fields.files import FieldFile
from django.http import Http404, HttpResponse, JsonResponse, StreamingHttpResponse
from django.shortcuts import get_object_or_404
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from conversations.attachments import notices, storing
from conversations.models import Attachment
from conversations.provisioning.model_list import find_model
from conversations.web.entry import Request, signed_in
from conversations.web.streamed import download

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
    chunks = _chunks(_opened(attachment.file))
    response = download(attachment.name, "application/octet-stream", chunks)
    for header, value in (NEVER_A_PAGE | {"Content-Length": str(attachment.size)}).items():
        response[header] = value
    return response


@require_safe
@signed_in
def picture(request: Request, attachment_id: UUID) -> HttpResponse:
    """Never the uploaded bytes, but an image that Callboard drew from them."""
    images = Attachment.objects.filter(user=request.user.pk, kind=Attachment.Kind.IMAGE)
    image = get_object_or_404(images, pk=attachment_id)
    with _opened(image.picture) as stored:
        return HttpResponse(stored.read(), image.picture_type, headers=NEVER_A_PAGE)


def _opened(stored: FieldFile) -> FieldFile:
    try:
        return stored.open("rb")
    except FileNotFoundError:
        raise Http404 from None


def _chunks(file: FieldFile) -> Iterator[bytes]:
    with file:
        yield from file.chunks()
