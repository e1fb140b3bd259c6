"""The dashboard's figures: counts, rates and percentiles of the calls in a span of days."""

import math
from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import date, time, timedelta
from functools import cached_property
from itertools import compress
from typing import Any

from django.db import connection
from django.db.models import Case, F, IntegerField, QuerySet, When
from django.db.models.functions import Cast

from tools.admin.calls.filters import FAILURES, moment
from tools.admin.calls.names import COLUMNS, Column
from tools.models import ToolCall

MOST_PERIODS = 62
ROWS_AT_ONCE = 20_000

Row = tuple[Any, ...]


@dataclass
class Spread:
    """Percentiles by nearest rank, so that each is the value of a real call."""

    p50: float | None = None
    p95: float | None = None

    @classmethod
    def of(cls, values: Sequence[float]) -> "Spread":
        ordered = sorted(values)
        ranks = (math.ceil(len(ordered) * percent / 100) for percent in (50, 95))
        return cls(*(ordered[rank - 1] for rank in ranks if rank))


@dataclass
class Tally:
    calls: int = 0
    failed: int = 0
    repaired: int = 0
    durations: "array[float]" = field(default_factory=lambda: array("d"))
    token_counts: "array[int]" = field(default_factory=lambda: array("q"))

    def merge(self, other: "Tally") -> None:
        self.calls += other.calls
        self.failed += other.failed
        self.repaired += other.repaired
        self.durations += other.durations
        self.token_counts += other.token_counts

    @cached_property
    def duration(self) -> Spread:
        return Spread.of(self.durations)

    @cached_property
    def tokens(self) -> Spread:
        return Spread.of(self.token_counts)


@dataclass(frozen=True)
class Period:
    since: date
    until: date


@dataclass
class Figures:
    total: Tally
    by_period: dict[Period, Tally]
    by_name: dict[Column, dict[str, Tally]]


def periods(span: Period) -> list[Period]:
    """Days, or for a long span as few weeks each as will fit a chart."""
    days = (span.until - span.since).days + 1
    step = 1 if days <= MOST_PERIODS else 7 * math.ceil(days / 7 / MOST_PERIODS)
    return [
        Period(span.since + timedelta(start), span.since + timedelta(min(start + step, days) - 1))
        for start in range(0, days, step)
    ]


def measure(calls: QuerySet[ToolCall], span: Period) -> Figures:
    figures = Figures(Tally(), {}, {column: defaultdict(Tally) for column in COLUMNS})
    rows = calls.values_list(
        *COLUMNS,
        Case(When(status__in=FAILURES, then=1), default=0),
        Cast("is_repaired", IntegerField()),
        "duration_ms",
        F("prompt_tokens") + F("reply_tokens"),
    )
    # A query for each period spares reading any call's time, and a bare cursor spares the ORM's
    # work on each row. Either would take longer than all the rest.
    with connection.cursor() as cursor:
        for period in periods(span):
            tally = figures.by_period[period] = Tally()
            times = moment(period.since, time.min), moment(period.until, time.max)
            cursor.execute(*rows.filter(created_at__range=times).query.sql_with_params())
            while fetched := cursor.fetchmany(ROWS_AT_ONCE):
                _add(fetched, tally, figures.by_name.values())
            figures.total.merge(tally)
    return figures


def _add(rows: Sequence[Row], tally: Tally, by_name: Iterable[dict[str, Tally]]) -> None:
    """By columns, which lets the counting run in C."""
    *name_columns, failed, repaired, durations, token_counts = zip(*rows, strict=True)
    has_duration = [each is not None for each in durations]
    tally.calls += len(rows)
    tally.failed += sum(failed)
    tally.repaired += sum(repaired)
    tally.durations.extend(compress(durations, has_duration))
    tally.token_counts.extend(filter(None, token_counts))
    for names, tallies in zip(name_columns, by_name, strict=True):
        for name, count in Counter(names).items():
            tallies[name].calls += count
        for name in compress(names, failed):
            tallies[name].failed += 1
        for name in compress(names, repaired):
            tallies[name].repaired += 1
        for name, duration, tokens in zip(names, durations, token_counts, strict=True):
            each = tallies[name]
            if duration is not None:
                each.durations.append(duration)
            if tokens:
                each.token_counts.append(tokens)
