"""Prometheus metrics. No label holds anything that a user or a model wrote."""

import threading
import time
from collections.abc import Iterator
from datetime import timedelta
from typing import Any

from django.db import Error
from django.db.models import Count, Sum
from django.utils import timezone
from prometheus_client import (
    CollectorRegistry,
    Gauge,
    Histogram,
    ProcessCollector,
    generate_latest,
)
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from conversations import draining
from conversations.backends import traffic
from conversations.models import Turn
from conversations.models.lease import LIVE, Status
from conversations.turn import runner
from tools.models import ToolCall

RECENT = timedelta(minutes=5)

registry = CollectorRegistry()
ProcessCollector(registry=registry)
responses = Histogram(
    "callboard_response_seconds",
    "Time until this worker began its response.",
    ["area", "status"],
    registry=registry,
)
sockets = Gauge("callboard_sockets", "WebSockets open on this worker.", registry=registry)


def report() -> bytes:
    return generate_latest(registry)


def counting(application: Any) -> Any:
    async def run(scope: dict[str, Any], receive: Any, send: Any) -> None:
        if scope["type"] == "websocket":
            with sockets.track_inprogress():
                await application(scope, receive, send)
            return
        area = "api" if scope["path"].startswith("/v1/") else "pages"
        began = time.monotonic()

        async def send_and_count(message: dict[str, Any]) -> None:
            if message["type"] == "http.response.start":
                responses.labels(area, int(message["status"])).observe(time.monotonic() - began)
            await send(message)

        await application(scope, receive, send_and_count)

    return run


class State(Collector):
    """Read when Prometheus asks, so that a turn does no work for it."""

    def collect(self) -> Iterator[GaugeMetricFamily]:
        yield _gauge("worker_turns", "Chat turns that this worker is running.", len(runner.active))
        yield _gauge("threads", "This worker's threads.", threading.active_count())
        yield _gauge("draining", "1 once this worker is stopping.", draining.is_draining())
        yield _model_requests()
        try:
            stored = [*_turns(), *_calls()]
        except Error:
            stored = []
        yield _gauge("database_up", "1 if this worker can read the database.", bool(stored))
        yield from stored


def _model_requests() -> GaugeMetricFamily:
    """Not `len(queue)`, which counts other workers' too."""
    queues = [server.queue for server in list(traffic.at.values())]
    family = _gauge("model_requests", "This worker's requests to model servers.", labels=["state"])
    family.add_metric(["waiting"], sum(len(queue.waiting) for queue in queues))
    family.add_metric(["serving"], sum(len(queue.serving) for queue in queues))
    return family


def _turns() -> Iterator[GaugeMetricFamily]:
    live = Turn.objects.filter(status__in=LIVE)
    ended = Turn.objects.filter(heartbeat__gte=timezone.now() - RECENT).exclude(status__in=LIVE)
    for name, meaning, turns, statuses in [
        ("live_turns", "Chat turns under way.", live, LIVE),
        ("recent_turns", "Chat turns of the last 5 minutes.", ended, set(Status) - set(LIVE)),
    ]:
        counts = dict(turns.values_list("status").annotate(Count("pk")))
        family = _gauge(name, meaning, labels=["status"])
        for status in sorted(statuses):
            family.add_metric([status.value], counts.get(status, 0))
        yield family
    tokens = _gauge("recent_tokens", "The tokens of those turns.", labels=["kind"])
    for kind in ("prompt", "reply"):
        tokens.add_metric([kind], ended.aggregate(all=Sum(f"{kind}_tokens", default=0))["all"])
    yield tokens


def _calls() -> Iterator[GaugeMetricFamily]:
    labels = ["tool", "status"]
    counts = _gauge("recent_calls", "Tool calls of the last 5 minutes.", labels=labels)
    times = _gauge("recent_call_seconds", "The time that those calls took.", labels=labels)
    calls = ToolCall.objects.filter(created_at__gte=timezone.now() - RECENT)
    # The catalog's name: the log's own can be one that a model made up.
    for tool, status, count, milliseconds in calls.values_list("tool__name", "status").annotate(
        count=Count("pk"), milliseconds=Sum("duration_ms", default=0.0)
    ):
        counts.add_metric([tool or "", status], count)
        times.add_metric([tool or "", status], milliseconds / 1000)
    yield from (counts, times)


def _gauge(
    name: str, meaning: str, value: float | None = None, *, labels: list[str] | None = None
) -> GaugeMetricFamily:
    return GaugeMetricFamily(f"callboard_{name}", meaning, value, labels)


registry.register(State())
