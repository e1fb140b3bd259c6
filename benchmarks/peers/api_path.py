"""Compare Callboard's API with its browser path: one server, one scripted model, turn about."""

import argparse
import asyncio
import contextlib
import json
import sys
import tempfile
from collections.abc import AsyncIterator
from pathlib import Path

from benchmarks.peers.callboard_driver import Callboard
from benchmarks.peers.driver import Chat, ChatFailed, on_scripted_model
from benchmarks.peers.figures import Figures, p95, table
from benchmarks.peers.measure_server import LATENCY_SAMPLES_A_REPEAT, play_alone
from benchmarks.peers.script import MODEL, Script


class ApiChat:
    """Unlike the browser's socket, its connection is opened within the measured time."""

    wire_bytes = payload_bytes = 0

    def __init__(self, driver: "CallboardApi") -> None:
        self.driver, self.socket = driver, self

    async def send(self, prompt: str) -> AsyncIterator[str]:
        body = {"model": MODEL, "messages": [{"role": "user", "content": prompt}], "stream": True}
        url = f"{self.driver.server.url}/v1/chat/completions"
        headers = {"Authorization": f"Bearer {self.driver.key}"}
        async with self.driver.http.post(url, json=body, headers=headers) as response:
            async for line in response.content:
                if line.startswith(b"data: {"):
                    chunk = json.loads(line.removeprefix(b"data: "))
                    if "error" in chunk:
                        raise ChatFailed(chunk["error"]["message"])
                    yield chunk["choices"][0]["delta"].get("content", "")


class CallboardApi(Callboard):
    """The API of a server that another driver runs."""

    def __init__(self, browser: Callboard, key: str) -> None:
        self.server, self.model_url, self.http = browser.server, browser.model_url, browser.http
        self.key = key

    @contextlib.asynccontextmanager
    async def chat(self, user: int) -> AsyncIterator[Chat]:
        yield ApiChat(self)

    def failed_to_store(self, script: Script) -> bool:
        return False  # The API keeps no chat.


@contextlib.asynccontextmanager
async def both_paths(folder: Path) -> AsyncIterator[dict[str, Callboard]]:
    (folder / Callboard.name).symlink_to(sys.prefix)
    async with on_scripted_model(folder / "data") as (model_url, http):
        browser = Callboard(folder, folder / "data", model_url, http)
        async with browser.running():
            await browser.prepare(users=1)
            key = await browser.command("apikey", "user0", "--per-minute", "10000")
            yield {"browser": browser, "API": CallboardApi(browser, key.strip())}


async def main(repeats: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        async with both_paths(Path(folder)) as paths:
            columns = {name: Figures() for name in paths}
            for driver in paths.values():
                await play_alone(driver, Script(tokens=50, rate=1000))  # Warms up lazy imports.
            for name, driver in [*paths.items()] * repeats * LATENCY_SAMPLES_A_REPEAT:
                turn, _cpu = await play_alone(driver, Script(tokens=2, rate=10))
                columns[name].add("First token p50, ms", (turn.markers_seen[0] - turn.sent) * 1e3)
            for name, driver in [*paths.items()] * repeats:
                turn, cpu = await play_alone(driver, Script(tokens=500, rate=50))
                columns[name].add("Server CPU per 1,000 tokens, ms", cpu)
                columns[name].add("Token lag p95, ms", p95(turn.lags) * 1e3)
    print(table(columns))


if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m benchmarks.peers.api_path", description=__doc__)
    parser.add_argument("--repeats", type=int, default=3, help="samples of each figure")
    asyncio.run(main(parser.parse_args().repeats))
