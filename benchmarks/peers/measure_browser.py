"""Figures taken in headless Chromium."""

import asyncio
import contextlib
import math
import re
import shutil
import sys
import time
from collections.abc import AsyncIterator
from typing import Any

from playwright.async_api import CDPSession, Page, async_playwright
from playwright.async_api import TimeoutError as PageTimeout

from benchmarks.peers.driver import ChatFailed, Driver
from benchmarks.peers.figures import Figures, Plan
from benchmarks.peers.measure_server import fetch_timeline
from benchmarks.peers.script import Script, markdown_tokens

PAGE_LIMIT_S = 60
ELSEWHERE = re.compile(r"^(?!http://127\.0\.0\.1:\d+/)")
FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    # Aborting requests does not cover preconnect hints; this does.
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


@contextlib.asynccontextmanager
async def fresh_page(driver: Driver) -> AsyncIterator[tuple[Page, CDPSession]]:
    """A signed-in tab with an empty cache, which can reach nothing but loopback."""
    chromium = shutil.which("chromium")
    if chromium is None:
        raise RuntimeError("chromium is not on PATH")
    async with (
        async_playwright() as playwright,
        await playwright.chromium.launch(executable_path=chromium, args=FLAGS) as browser,
    ):
        context = await browser.new_context(service_workers="block")
        context.set_default_timeout(PAGE_LIMIT_S * 1000)
        await context.route(ELSEWHERE, lambda route: route.abort())
        await driver.sign_in_browser(context)
        page = await context.new_page()
        await driver.server.settle()
        yield page, await context.new_cdp_session(page)


async def open_empty_chat(driver: Driver, page: Page) -> None:
    await page.goto(driver.server.url)
    await page.wait_for_selector(driver.composer)
    await asyncio.sleep(3)


async def wait_for_text(page: Page, text: str) -> None:
    shown = "text => document.body?.textContent.includes(text)"
    await page.wait_for_function(shown, arg=text, polling=50)


async def main_thread_seconds(devtools: CDPSession) -> float:
    async with asyncio.timeout(PAGE_LIMIT_S):
        metrics = (await devtools.send("Performance.getMetrics"))["metrics"]
    return float(next(metric["value"] for metric in metrics if metric["name"] == "TaskDuration"))


async def first_page(driver: Driver, figures: Figures) -> None:
    loads: list[dict[str, Any]] = []
    async with fresh_page(driver) as (page, devtools):
        devtools.on("Network.loadingFinished", lambda load: loads.append(load))
        await devtools.send("Network.enable")
        await open_empty_chat(driver, page)
    # Inline `data:` images finish loading too, with no bytes.
    sizes = [load["encodedDataLength"] for load in loads if load["encodedDataLength"]]
    figures.add("First page", sum(sizes) / 1e3, "kB")
    figures.add("First page", len(sizes), "requests")


async def streaming(driver: Driver, figures: Figures, script: Script) -> None:
    async with fresh_page(driver) as (page, devtools):
        await devtools.send("Performance.enable")
        await open_empty_chat(driver, page)
        await page.click(driver.composer)
        await page.keyboard.insert_text(script.prompt)
        await asyncio.sleep(1)
        before = await main_thread_seconds(devtools)
        await page.keyboard.press("Enter")
        # The page is left alone while the model streams: polling it would count as its work.
        await asyncio.sleep(script.tokens / script.rate)
        try:
            await wait_for_text(page, script.last_marker)
        except PageTimeout:
            shown = busy = math.inf
            with contextlib.suppress(TimeoutError):
                so_far = await main_thread_seconds(devtools) - before
                print(f"  unfinished after {so_far:.0f} s of main thread", file=sys.stderr)
        else:
            shown = time.monotonic()
            await asyncio.sleep(1)
            busy = await main_thread_seconds(devtools) - before
    if math.isfinite(shown) and driver.failed_to_store(script):
        raise ChatFailed(f"{driver.name} did not store the reply that it showed")
    behind = shown - (await fetch_timeline(driver, script)).tokens[-1]
    figures.add("Main thread, s, for tokens", busy, script.tokens)
    figures.add("Last token shown after, s, for tokens", behind, script.tokens)


async def long_chats(driver: Driver, figures: Figures, plan: Plan) -> None:
    for length in driver.chat_lengths:
        await long_chat(driver, figures, plan, length)


async def long_chat(driver: Driver, figures: Figures, plan: Plan, length: int) -> None:
    messages: list[str] = []
    for number in range(length // 2):
        messages += [f"What about step {number}?", "".join(markdown_tokens(300, seed=number))]
    messages[-1] += " Farewell."
    url = await driver.store_chat(messages)
    if url is None:
        return
    for _ in range(plan.repeats):
        async with fresh_page(driver) as (page, _devtools):
            started = time.monotonic()
            await page.goto(url, wait_until="commit")
            await wait_for_text(page, "Farewell")
            figures.add(f"Open a {length:,}-message chat, s", time.monotonic() - started)


async def in_browser(driver: Driver, figures: Figures, plan: Plan) -> None:
    for _ in range(plan.repeats):
        await first_page(driver, figures)
    for _ in range(plan.repeats):
        await streaming(driver, figures, Script(tokens=500, rate=50))
    await streaming(driver, figures, Script(tokens=5000, rate=250))
