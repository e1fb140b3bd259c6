"""What a piece of work costs, and the table that sets a small input beside a large one."""

import asyncio
import contextlib
import ctypes
import time
from dataclasses import dataclass, field
from statistics import median

from benchmarks.peers.figures import rounded

QUIET_SECONDS = 0.03
HEADS = ["Case", "Input", "Wall, ms", "CPU, ms", "Also", "Input grew", "Cost grew"]


class NotDone(Exception):
    """The work was not done, so its figures would mean nothing."""


def require(is_done, complaint):
    if not is_done:
        raise NotDone(complaint)


@dataclass
class Cost:
    wall_ms: float = 0
    cpu_ms: float = 0
    also: dict[str, float] = field(default_factory=dict)
    """Further figures, by their units."""


def median_of(costs):
    return Cost(
        median(cost.wall_ms for cost in costs),
        median(cost.cpu_ms for cost in costs),
        {unit: median(cost.also[unit] for cost in costs) for unit in costs[0].also},
    )


def cpu_ms(server):
    """From the process's own clock, since psutil's ticks of 10 ms are longer than some pages."""
    clock = ctypes.c_int()
    ctypes.CDLL(None).clock_getcpuclockid(server.process.pid, ctypes.byref(clock))
    return time.clock_gettime(clock.value) * 1e3


async def cpu_ms_once_quiet(servers):
    """So that the work which follows an answer is counted with it, and not with the next."""
    used = sum(map(cpu_ms, servers))
    for _ in range(100):
        await asyncio.sleep(QUIET_SECONDS)
        before, used = used, sum(map(cpu_ms, servers))
        if used - before < 1:
            break
    return used


@contextlib.asynccontextmanager
async def metered(*servers):
    cost, before = Cost(), await cpu_ms_once_quiet(servers)
    began = time.monotonic()
    yield cost
    cost.wall_ms = (time.monotonic() - began) * 1e3
    cost.cpu_ms = await cpu_ms_once_quiet(servers) - before


def row(name, sizes, unit, small, large):
    """The cost's growth is that of CPU time or of a further figure, whichever grew most."""

    def pair(first, second):
        return f"{rounded(first)} → {rounded(second)}"

    also = {label: (figure, large.also[label]) for label, figure in small.also.items()}
    growth = max(second / first for first, second in [(small.cpu_ms, large.cpu_ms), *also.values()])
    return [
        name,
        f"{sizes[0]:,} → {sizes[1]:,} {unit}",
        pair(small.wall_ms, large.wall_ms),
        pair(small.cpu_ms, large.cpu_ms),
        "; ".join(f"{pair(*figures)} {label}" for label, figures in also.items()),
        f"×{sizes[1] / sizes[0]:.0f}",
        f"×{growth:.1f}",
    ]


def table(rows):
    return "\n".join(f"| {' | '.join(cells)} |" for cells in [HEADS, ["---"] * len(HEADS), *rows])
