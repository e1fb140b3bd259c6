"""Whether cost grows faster than the input, through the real server on a scripted model.

Each case runs on a new server, with a small input and then a large one, and fails unless the work
was done. The model writes 4,000 tokens a second, which sets the wall time of a long reply. CPU
time is that of Callboard's own processes.
"""

import argparse
import asyncio
import signal
import sys
import time
from collections.abc import Callable
from typing import NamedTuple

from benchmarks.wide import admin_pages, interfaces, sockets, turns
from benchmarks.wide.costs import row, table
from benchmarks.wide.site import open_bench
from tests.support import postgres, redis

CASE_SECONDS = 180


class Case(NamedTuple):
    measure: Callable
    sizes: tuple[int, int]
    unit: str


CASES = {
    "replies": Case(turns.long_replies, (2000, 20_000), "tokens"),
    "result": Case(turns.large_result, (100, 1000), "kB"),
    "calls": Case(turns.many_calls, (5, 50), "calls"),
    "chat": Case(turns.long_chat, (500, 5000), "messages"),
    "tools": Case(turns.many_tools, (100, 1000), "tools"),
    "sockets": Case(sockets.idle_sockets, (500, 5000), "sockets"),
    "terminal": Case(interfaces.cold_terminal, (10, 1000), "tools"),
    "api": Case(interfaces.api_replies, (500, 5000), "tokens"),
    "admin": Case(admin_pages.admin_pages, (100, 1000), "users and tools"),
    "workers": Case(turns.two_workers, (500, 5000), "tokens"),
}


async def main(names, most_rows):
    # As in benchmarks.peers, so that the servers are stopped.
    signal.signal(signal.SIGTERM, lambda *_: signal.raise_signal(signal.SIGINT))
    rows = []
    try:
        async with open_bench() as bench:
            for name in names:
                print(f"{time.strftime('%T')} {name}", file=sys.stderr)
                measure, sizes, unit = CASES[name]
                async with asyncio.timeout(CASE_SECONDS):
                    small, large = [await measure(bench, size) for size in sizes]
                titles = list(large)[:most_rows]
                rows += [row(title, sizes, unit, small[title], large[title]) for title in titles]
    finally:
        print(table(rows))


if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m benchmarks.wide", description=__doc__)
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--rows", type=int, default=6, help="of a case; admin pages, slowest first")
    arguments = parser.parse_args()
    for service, program in [(postgres, postgres.find_programs()), (redis, redis.find_program())]:
        if "workers" in arguments.cases and program is None:
            parser.error(f"{service.MISSING}; leave out the case `workers`")
    asyncio.run(main(arguments.cases, arguments.rows))
