"""People who chat: they approve, stop, edit and regenerate, and go on after whatever breaks."""

import asyncio
import contextlib
import random
import re
import time
import traceback
from dataclasses import dataclass

import aiohttp

from tests.faults.journal import Ending, stored_text, stored_view
from tests.faults.model import Plan
from tests.faults.page import plain_id
from tests.faults.tab import PATIENCE, Refused, Tab

SOCKET = re.compile(r'data-socket="(/ws/chats/([\w-]+)/)"')
CALLS = [(), (), ("look_up",), ("note",), ("pay",), ("pay", "note", "look_up")]
# A page opens with twelve messages, and this stand-in does not scroll for more.
MOST_TURNS = 6
CATCH_UP_SECONDS = 30


@dataclass(frozen=True)
class Pace:
    pause: float
    """The mean of the seconds between a reply and the next message."""
    tokens: tuple[int, ...]
    second_tabs: float
    """The share of chats that are also open in a tab that only watches."""


class Person:
    def __init__(self, number, seed, pace, cluster, model, journal, leaving):
        self.chance = random.Random(f"{seed} {number}")
        self.pace, self.cluster, self.model, self.journal = pace, cluster, model, journal
        self.headers = {"Cookie": f"callboard_session={cluster.sessions[number]}"}
        self._leaving = leaving
        self.is_slow_to_approve = False
        """Leaves a call waiting until the end of the run, through every fault."""

    def any_url(self):
        """There is no sticky routing."""
        return self.chance.choice(self.cluster.workers).url

    async def live(self):
        await self._pause(self.chance.uniform(0, self.pace.pause / 2))
        while not self._leaving.is_set():
            try:
                await self._chat()
            except Exception:
                self.journal.errors.append(traceback.format_exc())
                await self._pause(5)

    async def _chat(self):
        path, chat_id = SOCKET.search(await self._get("/")).groups()
        self.journal.counts["chats"] += 1
        async with contextlib.AsyncExitStack() as stack:
            count = 1 + (self.chance.random() < self.pace.second_tabs)
            tabs = [await stack.enter_async_context(Tab(self, path)) for _ in range(count)]
            try:
                await self._talk(tabs[0])
            finally:
                for tab in tabs:
                    await self._compare(tab, plain_id(chat_id))
        if tabs[0].page.ids:
            assert tabs[0].page.ids[-1] in (await self._get(f"/chats/{chat_id}/")).replace("-", "")

    async def _talk(self, tab):
        plan = None
        for _ in range(self.chance.randint(2, MOST_TURNS)):
            await self._pause(self.chance.uniform(0, 2 * self.pace.pause))
            if self._leaving.is_set():
                return
            choice = self.chance.random()
            if plan and not plan.calls and choice < 0.3:
                awaited = await self._insist(tab, "regenerate", reply=tab.page.ids[-1])
            else:
                edit = {"replaces": tab.page.ids[-2]} if plan and choice > 0.85 else {}
                plan = self._plan()
                fields = {"text": plan.prompt, "picked_tools": plan.calls, **edit}
                awaited = await self._insist(tab, "send", **fields)
                self.journal.accepted[awaited] = plan.prompt
            await self._see_through(tab, plan, awaited)

    def _plan(self):
        calls = ("pay",) if self.is_slow_to_approve else self.chance.choice(CALLS)
        tokens = self.chance.choice(self.pace.tokens)
        return Plan(f"{self.chance.getrandbits(48):x}", tokens, calls)

    async def _see_through(self, tab, plan, awaited):
        page, journal = tab.page, self.journal
        await tab.until(lambda: awaited in page.ids[-2:] and page.status)
        reply_id = page.ids[-1]
        if "pay" not in plan.calls and self.chance.random() < 0.1:
            await asyncio.sleep(self.chance.random())
            await self._insist(tab, "stop", reply=reply_id)
        handled = None
        while True:
            await tab.until(
                lambda old=handled: page.status not in ("running", None) and _state(page) != old
            )
            status, version, undecided = handled = _state(page)
            journal.counts[f"replies seen {status}"] += 1
            if status == "done":
                journal.finished[reply_id] = "".join(plan.pieces)
                return
            for call_id in undecided:
                await self._approve(tab, call_id)
            if status in ("failed", "interrupted"):
                stored = len(await stored_text(self.cluster, reply_id))
                journal.endings.append(Ending(reply_id, self.model.sent[plan.id], stored))
            if status != "waiting":
                await self._insist(tab, "resume", version=version)

    async def _approve(self, tab, call_id):
        asked_at = time.monotonic()
        await self._pause(None if self.is_slow_to_approve else self.chance.uniform(0, 4))
        await self._insist(tab, "decide", call=call_id, choice="approve")
        self.journal.approved.add(call_id)
        if any(asked_at < killed_at for killed_at in self.journal.kills):
            self.journal.counts["approvals that waited through a kill"] += 1

    async def _insist(self, tab, kind, **fields):
        """A refused message stays in the composer, and is sent again as a new one."""
        async with asyncio.timeout(PATIENCE):
            while True:
                try:
                    return await tab.act(kind, **fields)
                except Refused as refusal:
                    self.journal.refusals[f"{kind}: {refusal}"] += 1
                    await asyncio.sleep(1)

    async def _compare(self, tab, chat_id):
        """The tab is never reloaded. It has only its socket to catch up with."""
        held = await stored_view(self.cluster, chat_id)
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(CATCH_UP_SECONDS):
                await tab.until(lambda: tab.page.seen == held)
        self.journal.last_views.append((tab.page.seen, held))

    async def _get(self, path):
        async with asyncio.timeout(PATIENCE), aiohttp.ClientSession(raise_for_status=True) as http:
            while True:
                try:
                    async with http.get(self.any_url() + path, headers=self.headers) as response:
                        return await response.text()
                except aiohttp.ClientError as error:
                    self.journal.refusals[f"page: {getattr(error, 'status', 'no answer')}"] += 1
                    await asyncio.sleep(0.5)

    async def _pause(self, seconds):
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(self._leaving.wait(), seconds)


def _state(page):
    return page.status, page.version, page.undecided


@contextlib.asynccontextmanager
async def chatting(seed, pace, cluster, model, journal):
    """A person for each session. On leaving, each sees their last reply through."""
    async with asyncio.timeout(PATIENCE):
        while not await cluster.sql("SELECT 1 FROM conversations_chatmodel"):  # noqa: ASYNC110
            await asyncio.sleep(0.1)
    leaving = asyncio.Event()
    people = [
        Person(number, seed, pace, cluster, model, journal, leaving)
        for number in range(len(cluster.sessions))
    ]
    async with asyncio.TaskGroup() as group:
        for person in people:
            group.create_task(person.live())
        yield people
        leaving.set()
