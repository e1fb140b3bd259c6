"""The call log's pages."""

from datetime import time
from typing import Any
from uuid import UUID

from django.contrib import admin, messages
from django.contrib.admin.options import IncorrectLookupParameters
from django.core.exceptions import BadRequest, PermissionDenied
from django.db.models import QuerySet
from django.db.models.functions import Left
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect
from django.urls import URLPattern, path, re_path, reverse
from django.utils import timezone
from django.utils.html import format_html
from django.utils.text import Truncator
from django.views.decorators.http import require_POST

from tools import catalog
from tools.admin import hooks
from tools.admin.badges import status_badge
from tools.admin.calls import by_hand, export, filters, searching
from tools.admin.calls.paging import CallList, UnpagedCallList
from tools.admin.calls.privacy import PRIVATE_COLUMNS, may_read_outcome, readable_outcomes
from tools.admin.calls.values import LONG_COLUMNS, VALUES, outcome, whole_value
from tools.admin.read_only import ReadOnlyAdmin
from tools.models import ToolCall
from tools.readable import duration_text

PREVIEW_CHARACTERS = 60
MOST_RELATED = 100
# Django would take a lookup on any column, and `result__contains` would give private ones away.
LOOKUPS = {
    *(
        "username",
        "tool_name",
        "model",
        "model__exact",
        "tool_name__exact",
        "status__exact",
        "trouble",
    ),
    *("since", "until", "min_ms", "min_tokens", "chat_id", "turn_id", "interface"),
}


@admin.register(ToolCall)
class CallLogAdmin(ReadOnlyAdmin[ToolCall]):
    list_title = "Call log"
    detail_template = "admin/tools/toolcall/detail.html"
    list_display = [
        *("time", "tool_name", "outcome", "username"),
        *("preview", "duration", "model", "user_rating"),
    ]
    list_filter = [
        *(filters.UserFilter, filters.ToolFilter, filters.ModelFilter),
        *(filters.DateFilter, filters.TroubleFilter, filters.StatusFilter),
        filters.CostFilter,
    ]
    sortable_by = ["time", "duration"]
    ordering = ["-created_at"]
    search_fields = ["sent_arguments"]  # Any field makes Django show the box.
    search_help_text = "Looks in names, arguments, results and errors."

    def get_queryset(self, request: HttpRequest) -> QuerySet[ToolCall]:
        calls = super().get_queryset(request).defer(*LONG_COLUMNS)
        return calls.annotate(start_of_arguments=Left("sent_arguments", PREVIEW_CHARACTERS + 1))

    def get_urls(self) -> list[URLPattern]:
        view = self.admin_site.admin_view
        replay = view(require_POST(self.replay_view))
        return [
            re_path(r"^export\.(csv|jsonl)$", view(self.export_view), name="tools_toolcall_export"),
            path("<uuid:pk>/<slug:name>.txt", view(self.value_view), name="tools_toolcall_value"),
            path("<uuid:pk>/images/<int:n>", view(self.image_view), name="tools_toolcall_image"),
            path("<uuid:pk>/replay/", replay, name="tools_toolcall_replay"),
            *super().get_urls(),
        ]

    # The list

    def get_changelist(self, request: HttpRequest, **options: Any) -> Any:
        match = request.resolver_match
        return UnpagedCallList if match and match.url_name == "tools_toolcall_export" else CallList

    def lookup_allowed(self, lookup: str, value: str, request: HttpRequest | None = None) -> bool:
        return lookup in LOOKUPS and (lookup != "interface" or value.isidentifier())

    def get_search_results(
        self, request: HttpRequest, queryset: QuerySet[ToolCall], search_term: str
    ) -> tuple[QuerySet[ToolCall], bool]:
        if len(search_term) > searching.MAX_CHARACTERS:
            messages.error(request, f"Search for {searching.MAX_CHARACTERS} characters at most.")
            return queryset.none(), False
        if search_term:
            queryset = searching.search(queryset, search_term, readable_outcomes(request))
        return queryset, False

    def export_view(self, request: HttpRequest, kind: str) -> HttpResponseBase:
        if not self.has_view_permission(request):
            raise PermissionDenied
        query = request.GET.copy()
        until = query.pop("until", [""])[-1]
        request.GET = query  # type: ignore[assignment]
        try:
            latest = filters.bound(until, time.max)
            calls = self.get_changelist_instance(request).queryset
        except IncorrectLookupParameters as error:
            raise BadRequest(f"A filter makes no sense: {error}") from error
        return export.download(calls, latest, readable_outcomes(request), kind)

    @admin.display(description="Time", ordering="created_at")
    def time(self, call: ToolCall) -> str:
        return f"{timezone.localtime(call.created_at):%Y-%m-%d %H:%M:%S}"

    @admin.display(description="Status")
    def outcome(self, call: ToolCall) -> str:
        return status_badge(call)

    @admin.display(description="Arguments")
    def preview(self, call: Any) -> str:
        start = Truncator(call.start_of_arguments).chars(PREVIEW_CHARACTERS)
        return format_html("<code>{}</code>", start)

    @admin.display(description="Duration", ordering="duration_ms")
    def duration(self, call: ToolCall) -> str | None:
        return None if call.duration_ms is None else duration_text(call.duration_ms)

    @admin.display(description="Rating", empty_value="")
    def user_rating(self, call: Any) -> Any:
        return call.rating

    # One call

    def detail(self, request: HttpRequest, record: ToolCall) -> dict[str, Any]:
        calls = self.get_queryset(request).order_by("created_at", "pk")

        def lines(found: QuerySet[ToolCall]) -> list[tuple[ToolCall, str, str]]:
            return [(call, status_badge(call), self.preview(call)) for call in found[:MOST_RELATED]]

        original = calls.filter(pk=record.replay_of).first() if record.replay_of else None
        # A replay's own result is shown beside the original's.
        names = [name for name in VALUES if not (original and name in ("error", "result"))]
        links = [link for find in hooks.link_finders for link in find(request, record).items()]
        return {
            "call": record,
            "outcome": outcome(request, record, names),
            "links": links,
            "rating": hooks.ratings_of([record]).get(record.turn_id),
            "neighbours": lines(calls.filter(turn_id=record.turn_id)) if record.turn_id else [],
            "replays": lines(calls.filter(replay_of=record.pk)),
            "compared": original and [outcome(request, call) for call in (original, record)],
            "may_replay": by_hand.may_see_catalog(request) and not by_hand.obstacle(record.tool),
        }

    def value_view(self, request: HttpRequest, pk: UUID, name: str) -> HttpResponse:
        call = self.record_to_read(request, str(pk))
        if name not in VALUES:
            raise Http404
        if name in PRIVATE_COLUMNS and not may_read_outcome(request, call):
            raise PermissionDenied
        return HttpResponse(whole_value(call, name), content_type="text/plain; charset=utf-8")

    def image_view(self, request: HttpRequest, pk: UUID, n: int) -> HttpResponse:
        call = get_object_or_404(self.get_queryset(request), pk=pk)
        is_own = call.user_id == request.user.pk
        if not (is_own or (self.has_view_permission(request) and may_read_outcome(request, call))):
            raise PermissionDenied
        image = get_object_or_404(call.images, position=n)
        return HttpResponse(bytes(image.data), content_type=image.media_type)

    def replay_view(self, request: HttpRequest, pk: UUID) -> HttpResponse:
        if not (self.has_view_permission(request) and by_hand.may_see_catalog(request)):
            raise PermissionDenied
        call = get_object_or_404(self.get_queryset(request), pk=pk)
        obstacle, entry = by_hand.obstacle(call.tool), call.tool and catalog.entry_for(call.tool)
        if obstacle or not entry:
            messages.error(request, f"The call can’t be replayed. {obstacle}")
            return redirect(_page_of(pk))
        return by_hand.run_or_ask(
            request, entry, call.parsed_arguments, back=_page_of(pk), page_of=_page_of, replay_of=pk
        )


def _page_of(call_id: UUID) -> str:
    return reverse("admin:tools_toolcall_change", args=[call_id])
