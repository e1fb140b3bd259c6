"""The cases of benchmarks.wide keep up with Callboard. No figure is judged here."""

import sys

import pytest

from benchmarks.wide import sockets
from benchmarks.wide.__main__ import CASES
from benchmarks.wide.costs import NotDone
from benchmarks.wide.site import open_bench, short_call

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="The benchmarks need Linux.")


async def test_each_case_on_sqlite_does_its_work_at_a_small_size(monkeypatch):
    monkeypatch.setattr(sockets, "IDLE_SECONDS", 0)
    async with open_bench() as bench:
        for name in CASES.keys() - {"workers"}:
            costs = await CASES[name].measure(bench, 20)
            assert max(cost.cpu_ms for cost in costs.values()) > 0, name


async def test_a_turn_whose_tool_gives_another_result_yields_no_figure():
    async with open_bench() as bench, bench.site() as site:
        with pytest.raises(NotDone, match="stored"):
            await site.first_turn(calls=[(short_call()[0], "elsewhere")])
