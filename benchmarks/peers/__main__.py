"""Measure chat servers, one at a time, on a scripted model, and print one table."""

import argparse
import asyncio
import contextlib
import itertools
import json
import os
import signal
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.peers.callboard_driver import Callboard
from benchmarks.peers.chainlit_driver import Chainlit
from benchmarks.peers.driver import Driver, on_scripted_model
from benchmarks.peers.figures import Figures, Plan, table
from benchmarks.peers.measure_browser import in_browser, long_chats
from benchmarks.peers.measure_server import (
    MOST_USERS,
    capacity,
    footprint,
    many_chats,
    one_chat,
    play_alone,
)
from benchmarks.peers.open_webui_driver import OpenWebUI
from benchmarks.peers.script import Script

DRIVERS: dict[str, type[Driver]] = {
    driver.name: driver for driver in (Callboard, OpenWebUI, Chainlit)
}
# Load comes last, so that what it leaves behind cannot colour the other figures.
STAGES = {
    "chat": one_chat,
    "browser": in_browser,
    "long": long_chats,
    "load": many_chats,
    "capacity": capacity,
}


# A machine's speed drifts, so in these the servers take turns at each sample.
TURN_ABOUT = {"chat", "load"}


def announce(driver: Driver, stage: str) -> None:
    load = os.getloadavg()[0]
    print(f"{time.strftime('%T')} {driver.name}: {stage} (load {load:.2f})", file=sys.stderr)


def rounds(stage: str, plan: Plan) -> list[Plan]:
    if stage not in TURN_ABOUT:
        return [plan]
    crowds = [[size] for size in plan.crowds] if stage == "load" else [plan.crowds]
    return [Plan(1, crowd) for crowd in crowds for _ in range(plan.repeats)]


async def measure(servers: dict[Driver, Figures], stages: list[str], plan: Plan) -> None:
    for driver, figures in servers.items() if "footprint" in stages else ():
        announce(driver, "footprint")
        await footprint(driver, figures, plan)
    async with contextlib.AsyncExitStack() as stack:
        for driver in servers:
            announce(driver, "warm-up")
            await stack.enter_async_context(driver.running())
            await driver.prepare(users=MOST_USERS if {"load", "capacity"} & set(stages) else 1)
            await play_alone(driver, Script(tokens=50, rate=1000, calls=1))  # For lazy imports.
        for name in filter(stages.__contains__, STAGES):
            for part, (driver, figures) in itertools.product(rounds(name, plan), servers.items()):
                announce(driver, name)
                await STAGES[name](driver, figures, part)


async def main(work: Path, peers: list[str], stages: list[str], plan: Plan) -> None:
    # SIGTERM takes Ctrl-C's path, so that the servers are stopped then too.
    signal.signal(signal.SIGTERM, lambda *_: signal.raise_signal(signal.SIGINT))
    data = Path(tempfile.mkdtemp(prefix="run-", dir=work))
    print(f"Logs and samples go to {data}", file=sys.stderr)
    columns = {name: Figures() for name in peers}
    async with on_scripted_model(data) as (model_url, http):
        try:
            servers = {DRIVERS[name](work, data, model_url, http): columns[name] for name in peers}
            await measure(servers, stages, plan)
        finally:
            samples = {name: figures.rows for name, figures in columns.items()}
            (data / "samples.json").write_text(json.dumps(samples, indent=1))
    print(table(columns))


def count(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text} is less than 1")
    return int(text)


if __name__ == "__main__":
    every_stage = ["footprint", *STAGES]
    parser = argparse.ArgumentParser("python -m benchmarks.peers", description=__doc__)
    option = parser.add_argument
    option("work", type=Path, help="holds a virtual environment named for each server")
    option("--peers", nargs="+", choices=DRIVERS, default=list(DRIVERS))
    option("--stages", nargs="*", choices=every_stage, default=every_stage, help="none: warm up")
    option("--crowds", nargs="+", type=count, default=Plan.crowds, help="chats at once, under load")
    option("--repeats", type=count, default=Plan.repeats, help="samples of each figure")
    arguments = parser.parse_args()
    for peer in arguments.peers:
        if not (arguments.work / peer / "bin").is_dir():
            parser.error(f"no virtual environment at {arguments.work / peer}; see README.md")
    plan = Plan(arguments.repeats, arguments.crowds)
    asyncio.run(main(arguments.work.resolve(), arguments.peers, arguments.stages, plan))
