"""What a call's card links to: the whole of its arguments and result, its images and its rows."""

from uuid import UUID

from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404
from django.utils.http import content_disposition_header
from django.views.decorators.http import require_safe

from conversations import chats
from conversations.web import results
from conversations.web.entry import Request, signed_in
from conversations.web.renderers import table
from tools.models import ToolCall


@require_safe
@signed_in
def arguments(request: Request, call_id: UUID) -> HttpResponse:
    call = _own_call(request, call_id)
    return _plain_text(call.arguments or call.sent_arguments)


@require_safe
@signed_in
def outcome(request: Request, call_id: UUID) -> HttpResponse:
    call = _own_call(request, call_id)
    return _plain_text(call.result or call.error)


@require_safe
@signed_in
def image(request: Request, call_id: UUID, position: int) -> HttpResponse:
    found = get_object_or_404(_own_call(request, call_id).images, position=position)
    return HttpResponse(bytes(found.data), content_type=found.media_type)


@require_safe
@signed_in
def as_csv(request: Request, call_id: UUID) -> HttpResponse:
    call = _own_call(request, call_id)
    if (rows := table.rows_of(results.parse(call.result))) is None:
        raise Http404
    text = rows.as_csv()
    download = content_disposition_header(True, f"{call.tool_name}.csv")
    return HttpResponse(text, "text/csv; charset=utf-8", headers={"Content-Disposition": download})


def _own_call(request: Request, call_id: UUID) -> ToolCall:
    own = ToolCall.objects.filter(part__message__conversation__in=chats.chats_of(request.user))
    return get_object_or_404(own, pk=call_id)


def _plain_text(text: str) -> HttpResponse:
    return HttpResponse(text, content_type="text/plain; charset=utf-8")
