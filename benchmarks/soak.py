"""Many chats for a long time: `python -m benchmarks.soak --minutes 30 --chats 100`.

Each person has a chat open, sends about a message a minute, approves calls and now and then loses
their connection. It fails on any error, and if memory, threads or connections grow.
"""

import argparse
import asyncio
import random
import re
import statistics
import sys
import time
from collections.abc import Iterator
from dataclasses import astuple, dataclass

import psutil
from django.conf import settings

from tests.faults import invariants
from tests.faults.cluster import Cluster
from tests.faults.journal import Journal, Stored
from tests.faults.model import Model
from tests.faults.people import Pace, chatting

SAMPLES = 120
SAMPLES_A_ROW = 8
DROPS_A_CHAT_A_MINUTE = 0.2
# From the second quarter of a run to the last, for each worker. The first fills the caches.
ALLOWED_GROWTH = {"megabytes": 3, "threads": 2, "connections": 3, "files": 3}
LOGGED_ERROR = re.compile(r"^.*(?:\b(?:WARNING|ERROR|CRITICAL)\b|Traceback).*$", re.MULTILINE)


@dataclass(frozen=True)
class Sample:
    """Summed over the workers."""

    megabytes: float
    threads: int
    connections: int
    """Less one for each connected tab: those to the database, Redis and the model, and leaks."""
    files: int

    @classmethod
    def of(cls, workers: list[psutil.Process], tabs: int) -> "Sample":
        sockets = sum(len(worker.net_connections("tcp")) for worker in workers)
        return cls(
            sum(worker.memory_info().rss for worker in workers) / 1e6,
            sum(worker.num_threads() for worker in workers),
            sockets - tabs,
            sum(worker.num_fds() for worker in workers) - sockets,
        )


def change(samples: list[Sample], name: str) -> tuple[float, float]:
    """The medians of the second quarter and of the last."""
    values, quarter = [getattr(sample, name) for sample in samples], len(samples) // 4
    return statistics.median(values[quarter : 2 * quarter]), statistics.median(values[-quarter:])


def growth(samples: list[Sample], workers: int) -> Iterator[str]:
    for name, allowed in ALLOWED_GROWTH.items():
        early, late = change(samples, name)
        if late - early > allowed * workers:
            yield f"The workers' {name} grew from {early:.0f} to {late:.0f}."


def errors(journal: Journal, stored: Stored, output: str) -> Iterator[str]:
    yield from invariants.breaches(journal, stored)
    yield from (f"Refused {count} times: {what}" for what, count in journal.refusals.items())
    yield from (f"Reply {ending.reply_id} ended early." for ending in journal.endings)
    for call in stored.calls:
        if call.status not in ("succeeded", "stopped"):
            yield f"Call {call.key} is {call.status}: {call.error}"
    yield from (f"A worker logged: {line}" for line in LOGGED_ERROR.findall(output))
    if not journal.finished:
        yield "No reply was finished."


async def drop_connections(journal: Journal, chats: int, seed: int) -> None:
    chance = random.Random(seed)
    while True:
        await asyncio.sleep(chance.expovariate(chats * DROPS_A_CHAT_A_MINUTE / 60))
        if journal.tabs:
            chance.choice(journal.tabs).drop()


async def watch(cluster: Cluster, journal: Journal, seconds: float) -> list[Sample]:
    workers = [psutil.Process(worker.process.pid) for worker in cluster.workers]
    began, samples = time.monotonic(), []
    cpu_before = sum(sum(worker.cpu_times()[:2]) for worker in workers)
    print(" minute      MB threads  conns.   files replies  errors", flush=True)
    for number in range(1, SAMPLES + 1):
        await asyncio.sleep(began + seconds * number / SAMPLES - time.monotonic())
        samples.append(Sample.of(workers, sum(tab.is_connected for tab in journal.tabs)))
        if number % SAMPLES_A_ROW == 0:
            wrong = len(journal.errors) + len(journal.endings) + journal.refusals.total()
            wrong += len(LOGGED_ERROR.findall(cluster.output))
            row = (*astuple(samples[-1]), len(journal.finished), wrong)
            minute = (time.monotonic() - began) / 60
            print(f"{minute:7.1f}", *(f"{value:7.0f}" for value in row), flush=True)
    cpu = sum(sum(worker.cpu_times()[:2]) for worker in workers) - cpu_before
    print(f"The workers used {cpu / seconds:.0%} of a core.")
    return samples


async def soak(*, minutes: float, chats: int, pause: float, seed: int, sqlite: bool) -> list[str]:
    """Gives what went wrong."""
    journal, pace = Journal(), Pace(pause, tokens=(40, 100, 200), second_tabs=0.1)
    async with Model() as model, Cluster(model.url, people=chats, on_sqlite=sqlite) as cluster:
        async with chatting(seed, pace, cluster, model, journal):
            dropping = asyncio.create_task(drop_connections(journal, chats, seed))
            samples = await watch(cluster, journal, minutes * 60)
            dropping.cancel()
        stored, output = await Stored.read(cluster), cluster.output
    print(
        f"{len(journal.finished)} replies in {journal.counts['chats']} chats,"
        f" {len(stored.calls)} calls, {len(journal.approved)} approvals,"
        f" {journal.counts['reconnects']} reconnects."
    )
    if LOGGED_ERROR.search(output):
        print(output[-20_000:], file=sys.stderr)
    for name in ALLOWED_GROWTH:
        early, late = change(samples, name)
        print(f"{name.capitalize()}: {early:.1f} in the second quarter, {late:.1f} in the last.")
    return [*errors(journal, stored, output), *growth(samples, len(cluster.workers))]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=30)
    parser.add_argument("--chats", type=int, default=100, help="how many are open at once")
    parser.add_argument("--pause", type=float, default=60, help="mean seconds between messages")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--sqlite", action="store_true", help="one worker, and no Redis")
    options = parser.parse_args()
    settings.configure(USE_I18N=False)  # For rendering Markdown.
    if wrong := asyncio.run(soak(**vars(options))):
        sys.exit("\n".join(wrong))
    print("No error and no growth.")


if __name__ == "__main__":
    main()
