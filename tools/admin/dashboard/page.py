"""The dashboard: what was called, how it went, and a link from every figure to its calls."""

from collections.abc import Callable
from datetime import date, timedelta
from typing import Any
from urllib.parse import urlencode

from django import forms
from django.contrib import admin
from django.core.exceptions import PermissionDenied
from django.core.validators import MaxValueValidator, MinValueValidator
from django.http import HttpRequest, HttpResponse
from django.template.response import TemplateResponse
from django.urls import reverse
from django.utils import timezone

from tools.admin.calls.names import COLUMNS, Column, name_choices
from tools.admin.dashboard.charts import Chart, Figure, Series
from tools.admin.dashboard.figures import Period, Tally, measure
from tools.models import ToolCall
from tools.readable import duration_text

USUAL_DAYS = 7
SPANS = {"7 days": USUAL_DAYS, "30 days": 30, "13 weeks": 91, "1 year": 364}
TOP_NAMES = 10
DAY_LIMITS = [MinValueValidator(date(2000, 1, 1)), MaxValueValidator(date(2999, 12, 31))]


class ScopeForm(forms.Form):
    since = forms.DateField(label="From", required=False, validators=DAY_LIMITS)
    until = forms.DateField(label="To", required=False, validators=DAY_LIMITS)
    tool_name = forms.CharField(required=False, strip=False)
    model = forms.CharField(required=False, strip=False)
    username = forms.CharField(required=False, strip=False)

    def clean(self) -> None:
        self.span = _last_days(USUAL_DAYS, self.cleaned_data.get("until"))
        if since := self.cleaned_data.get("since"):
            if since > self.span.until:
                raise forms.ValidationError("The first day is after the last.")
            self.span = Period(since, self.span.until)


def may_see(request: HttpRequest) -> bool:
    return request.user.has_perm("tools.view_toolcall")


def view(request: HttpRequest) -> HttpResponse:
    if not may_see(request):
        raise PermissionDenied
    form = ScopeForm(request.GET)
    form.full_clean()
    span = form.span
    names: dict[str, str] = {c: name for c in COLUMNS if (name := form.cleaned_data.get(c))}
    figures = measure(ToolCall.objects.filter(**names), span)
    log = reverse("admin:tools_toolcall_changelist")

    def linked(tally: Tally, period: Period, **narrower: str) -> dict[str, Figure]:
        return _figures(tally, f"{log}?{urlencode(names | vars(period) | narrower)}")

    def table(column: Column) -> dict[str, Any]:
        ranked = sorted(figures.by_name[column].items(), key=lambda i: (-i[1].calls, i[0]))
        shown = ranked if request.GET.get("all") == column else ranked[:TOP_NAMES]
        rows = [
            {
                "name": name,
                "url": f"?{urlencode(names | vars(span) | {column: name})}",
                "share": round(100 * tally.calls / ranked[0][1].calls, 1),
                # To the log's own filter, an empty name means any.
                "figures": linked(tally, span, **{column if name else f"{column}__exact": name}),
            }
            for name, tally in shown
        ]
        return {"column": column, "noun": COLUMNS[column], "rows": rows, "count": len(ranked)}

    context = admin.site.each_context(request) | {
        "title": "Dashboard",
        "is_nav_sidebar_enabled": False,
        "form": form,
        "span": span,
        "spans": [
            (label, f"?{urlencode(names | {'since': _last_days(days).since})}", _last_days(days))
            for label, days in SPANS.items()
        ],
        "filters": [
            (column, noun, names.get(column), name_choices(column, names.get(column, "")))
            for column, noun in COLUMNS.items()
        ],
        "total": linked(figures.total, span),
        "charts": _charts({p: linked(tally, p) for p, tally in figures.by_period.items()}),
        "tables": [table(column) for column in COLUMNS],
    }
    return TemplateResponse(request, "admin/tools/dashboard.html", context)


def _last_days(days: int, until: date | None = None) -> Period:
    until = until or timezone.localdate()
    return Period(until - timedelta(days - 1), until)


def _figures(tally: Tally, url: str) -> dict[str, Figure]:
    def rate(count: int, trouble: str) -> Figure:
        percent = 100 * count / tally.calls if tally.calls else None
        text = "–" if percent is None else _percent_text(percent)
        return Figure(percent, text, f"{url}&trouble={trouble}")

    def at_least(value: float | None, parameter: str, write: Callable[[float], str]) -> Figure:
        if value is None:
            return Figure(None, "–", url)
        return Figure(value, write(value), f"{url}&{urlencode({parameter: value})}")

    return {
        "calls": Figure(tally.calls, _count_text(tally.calls), url),
        "failures": Figure(tally.failed, _count_text(tally.failed), f"{url}&trouble=failed"),
        "repairs": Figure(tally.repaired, _count_text(tally.repaired), f"{url}&trouble=repaired"),
        "failed": rate(tally.failed, "failed"),
        "repaired": rate(tally.repaired, "repaired"),
        "ms_p50": at_least(tally.duration.p50, "min_ms", duration_text),
        "ms_p95": at_least(tally.duration.p95, "min_ms", duration_text),
        "tokens_p50": at_least(tally.tokens.p50, "min_tokens", _count_text),
        "tokens_p95": at_least(tally.tokens.p95, "min_tokens", _count_text),
    }


def _charts(by_period: dict[Period, dict[str, Figure]]) -> list[Chart]:
    labels = [f"{period.since:%b} {period.since.day}" for period in by_period]
    first = next(iter(by_period))
    days = (first.until - first.since).days + 1

    def series(key: str, name: str, tone: str) -> Series:
        return Series(name, tone, [figures[key] for figures in by_period.values()])

    def percentiles(key: str) -> list[Series]:
        return [series(f"{key}_p95", "p95", "second"), series(f"{key}_p50", "p50", "first")]

    counts = [series("calls", "All", "first"), series("failures", "Failed", "bad")]
    rates = [series("repaired", "Repaired", "warning"), series("failed", "Failed", "bad")]
    each = {1: "day", 7: "week"}.get(days, f"{days // 7} weeks")
    return [
        Chart(f"Calls per {each}", labels, counts, _count_text, has_bars=True),
        Chart("Failure and repair rates", labels, rates, "{:g}%".format),
        Chart("Duration", labels, percentiles("ms"), lambda ms: duration_text(ms) if ms else "0"),
        Chart("Tokens per call", labels, percentiles("tokens"), _count_text),
    ]


def _count_text(count: float) -> str:
    return f"{count:,.0f}"


def _percent_text(percent: float) -> str:
    return "<0.1%" if 0 < percent < 0.1 else f"{round(percent, 1):g}%"
