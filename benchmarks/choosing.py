"""How often, and how fast, tools are found by words alone: `python -m benchmarks.choosing`.

It uses BFCL's reporting cases, and needs no model.
"""

import asyncio
import statistics
import time
from dataclasses import replace
from types import SimpleNamespace

from benchmarks.scratch import empty_site


async def measure(size: int) -> str:
    from conversations.evaluation.cases import DAY
    from conversations.models import ChatModel
    from conversations.turn.choosing.chooser import Chooser
    from conversations.turn.transcript import Exchange, Transcript

    model = ChatModel(context_size=8192, parameter_count=1_700_000_000)
    cases = await asyncio.to_thread(cases_with, size)
    found, offered, seconds = 0, [], []
    for case in cases:
        transcript = Transcript([Exchange(case.question, DAY)])
        started = time.perf_counter()
        await Chooser(transcript, model, None, SimpleNamespace(tools=case.tools)).choose()
        seconds.append(time.perf_counter() - started)
        found += set(case.expected) <= set(transcript.offered_tools)
        offered.append(len(transcript.offered_tools))
    recall = f"{found}/{len(cases)}" if size <= 500 else ""
    first, *later = (each * 1000 for each in seconds)
    return (
        f"| {size:,} | {recall} | {statistics.fmean(offered):.1f} / {max(offered)} |"
        f" {statistics.median(later):.1f} / {max(later):.1f} | {first:.0f} |"
    )


def cases_with(size: int) -> list:
    from conversations.evaluation import bfcl, suites
    from tools.catalog import Entry
    from tools.models import CatalogTool

    cases = bfcl.in_catalog(min(size, 500), "report", 1000, suites.as_shipped(helpers=True))
    if size <= 500:
        return cases
    # BFCL has too few tools, so each gets a twin. That is good for timing only.
    originals = [entry for entry in cases[0].tools if not entry.is_helper]
    twins = [Entry(CatalogTool(name=f"{e.row.name}_2"), e.tool) for e in originals]
    return [replace(case, tools=case.tools + twins) for case in cases]


def main() -> None:
    with empty_site():
        print("| Tools | Right tool offered | Offered: mean / most | ms: p50 / most | First, ms |")
        print("|---|---|---|---|---|")
        for size in (40, 300, 1000):
            print(asyncio.run(measure(size)))


if __name__ == "__main__":
    main()
