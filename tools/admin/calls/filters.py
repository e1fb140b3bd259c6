"""The call log's filters. Names are the stored ones, which outlast a user or a tool."""

import math
from collections.abc import Collection, Iterator
from datetime import UTC, date, datetime, time, timedelta
from typing import Any, cast

from django.contrib import admin
from django.contrib.admin.options import IncorrectLookupParameters
from django.db.models import F, QuerySet
from django.http import HttpRequest
from django.utils import timezone

from tools.admin.calls.names import Column, name_choices
from tools.models import ToolCall
from tools.storable import storable

PERIODS = {"Today": 1, "Last 7 days": 7, "Last 30 days": 30}
Status = ToolCall.Status
FAILURES = (Status.FAILED, Status.INVALID, Status.TIMED_OUT, Status.INTERRUPTED)


class FormFilter(admin.ListFilter):
    """A filter with a form of its own, which carries the list's other parameters along."""

    parameters: list[str]

    def __init__(
        self, request: HttpRequest, params: dict[str, list[str]], model: Any, model_admin: Any
    ) -> None:
        super().__init__(request, params, model, model_admin)
        self.values = {name: storable(params.pop(name, [""])[-1]) for name in self.parameters}
        self.others = [
            (name, value)
            for name, values in request.GET.lists()
            for value in values
            if name not in (*self.parameters, "p", "e")
        ]

    def has_output(self) -> bool:
        return True

    def expected_parameters(self) -> list[str | None]:
        return list(self.parameters)


class NameFilter(FormFilter):
    """A drop-down, since a list of links to a thousand users is no use."""

    template = "admin/tools/toolcall/name_filter.html"

    def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
        return queryset.filter(**{name: value for name, value in self.values.items() if value})

    def choices(self, changelist: Any) -> Iterator[Any]:
        [(column, chosen)] = self.values.items()
        for name in name_choices(cast(Column, column), chosen):
            yield {"display": name, "selected": name == chosen}


class UserFilter(NameFilter):
    title, parameters = "user", ["username"]


class ToolFilter(NameFilter):
    title, parameters = "tool", ["tool_name"]


class ModelFilter(NameFilter):
    title, parameters = "model", ["model"]


class DateFilter(FormFilter):
    """From one day to another, both included, in the server's time zone."""

    title, parameters = "date", ["since", "until"]
    template = "admin/tools/toolcall/date_filter.html"

    def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
        if since := bound(self.values["since"], time.min):
            queryset = queryset.filter(created_at__gte=since)
        if until := bound(self.values["until"], time.max):
            queryset = queryset.filter(created_at__lte=until)
        return queryset

    def choices(self, changelist: Any) -> Iterator[Any]:
        today = timezone.localdate()
        starts = {label: str(today - timedelta(days - 1)) for label, days in PERIODS.items()}
        for label, since in ({"Any date": ""} | starts).items():
            query = changelist.get_query_string({"since": since or None, "until": None})
            selected = self.values == {"since": since, "until": ""}
            yield {"display": label, "query_string": query, "selected": selected}


class StatusFilter(admin.SimpleListFilter):
    title, parameter_name = "status", "status__exact"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, Any]]:
        return list(Status.choices)

    def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
        if not (status := storable(self.value() or "")):
            return queryset
        # Nearly every call has succeeded, so any other filter's index is the better one.
        if status == Status.SUCCEEDED:
            return _with_status(queryset, [status])
        return queryset.filter(status=status)


class TroubleFilter(admin.SimpleListFilter):
    title = parameter_name = "trouble"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        return [("failed", "Any failure"), ("repaired", "Repaired")]

    def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
        if self.value() == "failed":
            return _with_status(queryset, FAILURES)
        return queryset.filter(is_repaired=True) if self.value() == "repaired" else queryset


class CostFilter(FormFilter):
    title, parameters = "least cost", ["min_ms", "min_tokens"]
    template = "admin/tools/toolcall/cost_filter.html"

    def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
        try:
            if milliseconds := self.values["min_ms"]:
                # As a sum, or SQLite would fetch every slow call by its index and sort them.
                queryset = queryset.alias(ms=F("duration_ms") + 0.0)
                queryset = queryset.filter(ms__gte=float(milliseconds))
            if tokens := self.values["min_tokens"]:
                queryset = queryset.alias(tokens=F("prompt_tokens") + F("reply_tokens"))
                queryset = queryset.filter(tokens__gte=math.ceil(float(tokens)))
        except (ValueError, OverflowError) as error:
            raise IncorrectLookupParameters(error) from error
        return queryset

    def choices(self, changelist: Any) -> Iterator[Any]:
        return iter(())


def _with_status(calls: QuerySet[Any], statuses: Collection[str]) -> QuerySet[Any]:
    """Said as what to leave out, which keeps SQLite from going by the index of statuses."""
    return calls.exclude(status__in=[status for status in Status if status not in statuses])


def bound(day: str, clock: time) -> datetime | None:
    """The moment that a date in the list's address stands for."""
    try:
        return moment(date.fromisoformat(day), clock) if day else None
    except (ValueError, OverflowError) as error:
        raise IncorrectLookupParameters(error) from error


def moment(day: date, clock: time) -> datetime:
    return datetime.combine(day, clock, timezone.get_current_timezone()).astimezone(UTC)
