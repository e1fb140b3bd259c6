"""The suites by name, and the running of one."""

from collections.abc import AsyncIterator, Awaitable, Callable
from pathlib import Path

from conversations.backends.protocol import Backend
from conversations.evaluation import bfcl, loops, saved, talk
from conversations.evaluation.cases import Attempt, Case
from conversations.evaluation.metering import MeteredBackend
from conversations.evaluation.report import Result
from conversations.models import ChatModel
from tools import catalog, registry
from tools.models import CatalogTool

Loop = Callable[[Case, ChatModel, Backend], Awaitable[Attempt]]

LOOPS: dict[str, Loop] = {
    "plain": loops.plain,
    "callboard": loops.callboard,
    "tools-off": loops.without_tools,
}
SUITES: dict[str, Callable[[bfcl.Split, int], list[Case]]] = {
    "few-tools": bfcl.few_tools,
    "40-tools": lambda split, count: bfcl.in_catalog(40, split, count, as_shipped(helpers=True)),
    "300-tools": lambda split, count: bfcl.in_catalog(300, split, count, as_shipped(helpers=True)),
    "talk": lambda split, count: talk.cases(as_shipped(helpers=False), count),
    "saved": lambda split, count: saved.cases()[:count],
}


def loops_for(suite: str) -> list[str]:
    return list(LOOPS) if suite == "talk" else ["plain", "callboard"]


async def run(
    cases: list[Case], loop: Loop, model: ChatModel, backend: Backend, cache: Path | None
) -> AsyncIterator[Result]:
    for case in cases:
        meter = MeteredBackend(backend, cache)
        attempt = await loop(case, model, meter)
        yield Result(case, attempt, case.is_right(attempt), meter.prompt_tokens, meter.seconds)


def as_shipped(*, helpers: bool) -> list[catalog.Entry]:
    """The helpers, or the tools that start on for everyone, without this catalog's edits."""
    loaded = registry.current()
    names = loaded.helpers if helpers else loaded.for_everyone
    rows = [CatalogTool(name=name, callable_name=name) for name in sorted(names)]
    return list(filter(None, map(catalog.entry_for, rows)))
