"""A page of the call log, at a cost that does not grow with the log."""

from typing import Any

from django.contrib.admin.options import IncorrectLookupParameters
from django.contrib.admin.views.main import PAGE_VAR, ChangeList
from django.db.models import QuerySet
from django.http import HttpRequest

from tools.admin import hooks

MOST_COUNTED = 1000
LAST_PAGE = 1_000_000


class CallList(ChangeList):
    def get_queryset(self, request: HttpRequest, *args: Any, **options: Any) -> QuerySet[Any]:
        calls = super().get_queryset(request, *args, **options)
        # The databases disagree on where calls that never ran belong in that order.
        if {"duration_ms", "-duration_ms"} & set(calls.query.order_by):
            return calls.filter(duration_ms__isnull=False)
        return calls

    def get_results(self, request: HttpRequest) -> None:
        if not 1 <= self.page_num <= LAST_PAGE:
            raise IncorrectLookupParameters
        skipped = (self.page_num - 1) * self.list_per_page
        # A search stops at the end of its page, since counting on could take it through the log.
        counted = self.list_per_page if self.query else MOST_COUNTED
        ids = list(self.queryset.values_list("pk", flat=True)[skipped : skipped + counted + 1])
        if skipped and not ids:
            raise IncorrectLookupParameters
        calls = self.root_queryset.in_bulk(ids[: self.list_per_page])
        self.result_list = [calls[pk] for pk in ids if pk in calls]
        ratings = hooks.ratings_of(self.result_list)
        for call in self.result_list:
            call.rating = ratings.get(call.turn_id)
        self.first, self.last = skipped + 1, skipped + len(self.result_list)
        has_more = len(ids) > self.list_per_page
        self.previous_page = skipped and self.get_query_string({PAGE_VAR: self.page_num - 1})
        self.next_page = has_more and self.get_query_string({PAGE_VAR: self.page_num + 1})
        self.result_count, self.is_counted = skipped + min(len(ids), counted), len(ids) <= counted
        # Django's search box names the count unless these two are equal.
        self.full_result_count = self.result_count
        self.show_full_result_count = self.show_admin_actions = False


class UnpagedCallList(ChangeList):
    """Reads the list's filters and search from a request, and fetches nothing."""

    def get_results(self, request: HttpRequest) -> None:
        pass
