"""Figures taken from the server's process and over its socket, with no browser."""

import asyncio
import contextlib
import itertools
import sys
import time
from collections import Counter
from dataclasses import dataclass

import aiohttp
from websockets import ConnectionClosed

from benchmarks.peers.driver import Chat, ChatFailed, Driver
from benchmarks.peers.figures import Figures, Plan, p95
from benchmarks.peers.script import MARKER, Script
from benchmarks.peers.scripted_ollama import Timeline

LATENCY_SAMPLES_A_REPEAT = 7
TURN_LIMIT_S = 120
CAPACITY_STEP = 25
# Signing in is slow on purpose, so a larger crowd has several chats for each user.
MOST_USERS = 100


@dataclass
class Turn:
    sent: float
    markers_seen: dict[int, float]
    model: Timeline
    error: str
    wire_bytes: int
    payload_bytes: int

    @property
    def lags(self) -> list[float]:
        return [seen - self.model.tokens[index] for index, seen in self.markers_seen.items()]

    @property
    def tool_gap(self) -> float:
        return self.model.requests[1] - self.model.calls_sent


async def fetch_timeline(driver: Driver, script: Script) -> Timeline:
    async with driver.http.get(f"{driver.model_url}/timeline/{script.id}") as response:
        return Timeline(**await response.json())


async def play(driver: Driver, chat: Chat, script: Script) -> Turn:
    seen: dict[int, float] = {}
    error = ""
    chat.socket.wire_bytes = chat.socket.payload_bytes = 0
    sent = time.monotonic()
    try:
        async with asyncio.timeout(TURN_LIMIT_S):
            async for text in chat.send(script.prompt):
                for index in MARKER.findall(text):
                    seen.setdefault(int(index), time.monotonic())
    except (ChatFailed, ConnectionClosed, TimeoutError, aiohttp.ClientError) as failure:
        error = f"{type(failure).__name__}: {failure}"[:120]
    wire_bytes, payload_bytes = chat.socket.wire_bytes, chat.socket.payload_bytes

    model = await fetch_timeline(driver, script)
    if not error and seen.keys() != set(map(int, MARKER.findall(script.reply))):
        error = "part of the reply never came"
    if not error and model.tool_results != script.tool_results:
        error = f"the model got the wrong tool results: {model.tool_results}"
    return Turn(sent, seen, model, error, wire_bytes, payload_bytes)


async def play_together(driver: Driver, scripts: list[Script]) -> tuple[list[Turn], float]:
    """Send each script in its own chat at one moment; also give CPU ms per 1,000 tokens."""
    async with contextlib.AsyncExitStack() as stack:
        async with asyncio.timeout(TURN_LIMIT_S):
            users = [n % MOST_USERS for n in range(len(scripts))]
            chats = [await stack.enter_async_context(driver.chat(user)) for user in users]
        await driver.server.settle()
        before = driver.server.cpu_seconds()
        turns = await asyncio.gather(
            *(play(driver, chat, script) for chat, script in zip(chats, scripts, strict=True))
        )
        await driver.server.settle()
        cpu = driver.server.cpu_seconds() - before
    for turn, script in zip(turns, scripts, strict=True):
        if not turn.error and driver.failed_to_store(script):
            turn.error = "the reply was not stored"
    return turns, cpu * 1e6 / max(1, sum(len(turn.model.tokens) for turn in turns))


async def play_alone(driver: Driver, script: Script) -> tuple[Turn, float]:
    [turn], cpu = await play_together(driver, [script])
    if turn.error:
        raise ChatFailed(f"{driver.name} failed with no load: {turn.error}")
    return turn, cpu


async def footprint(driver: Driver, figures: Figures, plan: Plan) -> None:
    # Bytecode is left out because installers differ on whether they write it.
    files = (path for path in driver.venv.rglob("*") if path.is_file() and path.suffix != ".pyc")
    figures.add("Install size, MB", sum(path.lstat().st_size for path in files) / 1e6)
    async with driver.running():
        pass  # The first start also makes the database and the bytecode, so it is not counted.
    for _ in range(plan.repeats):
        async with driver.running():
            figures.add("Start-up CPU, s", driver.server.cpu_seconds())
            await asyncio.sleep(5)
            figures.add("Idle RSS, MB", driver.server.rss_bytes() / 1e6)


async def one_chat(driver: Driver, figures: Figures, plan: Plan) -> None:
    for _ in range(plan.repeats):
        turn, cpu = await play_alone(driver, Script(tokens=500, rate=50))
        figures.add("Server CPU per 1,000 tokens, ms", cpu)
        figures.add("Token lag p95, ms", p95(turn.lags) * 1e3)
        figures.add("Socket kB for a reply", turn.payload_bytes / 1e3, "raw")
        figures.add("Socket kB for a reply", turn.wire_bytes / 1e3, "on the wire")
    for _ in range(LATENCY_SAMPLES_A_REPEAT * plan.repeats):
        turn, _cpu = await play_alone(driver, Script(tokens=2, rate=1000, calls=1))
        figures.add("Send to model request p50, ms", (turn.model.requests[0] - turn.sent) * 1e3)
        figures.add("Tool chunk to next request p50, ms", turn.tool_gap * 1e3)
    for _ in range(plan.repeats):
        turn, _cpu = await play_alone(driver, Script(tokens=2, rate=1000, calls=4, seconds=1))
        figures.add("Four parallel 1 s calls, s", turn.tool_gap)


@dataclass
class Crowd:
    """How a server did when many chats sent at one moment."""

    failed: int
    first_token_p95: float
    lag_p95: float
    cpu: float
    model_overrun: float
    """By how much the model itself fell behind its rate, as a share of a reply's time."""

    @property
    def is_served(self) -> bool:
        is_quick = self.first_token_p95 < 2 and self.lag_p95 < 0.25
        return is_quick and not self.failed and self.model_overrun < 0.1


async def play_crowd(driver: Driver, size: int) -> Crowd:
    scripts = [Script(tokens=500, rate=50) for _ in range(size)]
    turns, cpu = await play_together(driver, scripts)
    errors = Counter(turn.error for turn in turns if turn.error)
    for error, count in errors.items():
        print(f"  {count} of {size} failed: {error}", file=sys.stderr)
    waits = [turn.markers_seen[0] - turn.sent for turn in turns if 0 in turn.markers_seen]
    lags = [lag for turn in turns for lag in turn.lags]
    writing = p95([times[-1] - times[0] for turn in turns if (times := turn.model.tokens)])
    overrun = writing * scripts[0].rate / scripts[0].tokens - 1
    return Crowd(errors.total(), p95(waits), p95(lags), cpu, overrun)


async def many_chats(driver: Driver, figures: Figures, plan: Plan) -> None:
    for size in plan.crowds:
        for _ in range(plan.repeats):
            crowd = await play_crowd(driver, size)
            figures.add("Failed, of chats", crowd.failed, size)
            figures.add("First token p95, ms, at chats", crowd.first_token_p95 * 1e3, size)
            figures.add("Token lag p95, ms, at chats", crowd.lag_p95 * 1e3, size)
            figures.add("CPU per 1,000 tokens, ms, at chats", crowd.cpu, size)


async def capacity(driver: Driver, figures: Figures, plan: Plan) -> None:
    """The last step before one that fails twice."""
    most = 0
    for size in itertools.count(CAPACITY_STEP, CAPACITY_STEP):
        for _ in range(2):
            crowd = await play_crowd(driver, size)
            print(f"  {size}: {crowd}", file=sys.stderr)
            if crowd.is_served:
                most = size
                break
        if most < size:
            break
    figures.add("Most chats at once", most)
