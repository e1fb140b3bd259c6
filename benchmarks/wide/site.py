"""Callboard servers on the paced model, each with new data, and turns that are checked."""

import contextlib
import json
import shutil
import sqlite3
import sys
import tempfile
import time
import uuid
from pathlib import Path

import aiohttp

from benchmarks.peers.callboard_driver import SESSION, STORED_PARTS, Callboard
from benchmarks.peers.driver import ROOT
from benchmarks.peers.script import MARKER, WORDS
from benchmarks.wide.costs import median_of, metered, require
from benchmarks.wide.model import PacedModel, shaped, written
from tests.support import postgres
from tests.support.scripted_ollama import call

REPEATS = 5
SHORT_REPLY = shaped("paragraph", 2)
TOOL = '''
@tool(read_only=True)
def {name}(place: str, copies: int = 1) -> str:
    """{subject}, and say how it stands.

    Args:
        place: Where to look.
        copies: How many times to say it.
    """
    return place * copies
'''


def tool_name(number):
    first, second = divmod(number, len(WORDS))
    return f"check_{WORDS[first]}_{WORDS[second]}" if number else "track_shipment"


def drop_in(count):
    names = map(tool_name, range(count))
    tools = (TOOL.format(name=name, subject=name.replace("_", " ").capitalize()) for name in names)
    return "\n".join(["from tools import tool\n", *tools])


def short_call(place="depot", copies=1):
    """A call for the model to make, and its result."""
    return call(tool_name(0), place=place, copies=copies), place * copies


async def read_reply(pieces, tokens):
    seen = {marker async for text in pieces for marker in MARKER.findall(text)}
    require(seen >= set(MARKER.findall(written(tokens))), "Part of the reply never came.")


class Site(Callboard):
    def __init__(self, bench, variables):
        super().__init__(bench.folder, bench.folder / uuid.uuid4().hex, bench.model.url, bench.http)
        self.model, self.variables = bench.model, variables

    @property
    def settings(self):
        return super().settings | {"PYTHONPATH": str(ROOT)} | self.variables

    @property
    def data_dir(self):
        return self.server.folder

    async def fill(self, function, *arguments):
        """Run a function of seed.py, and give what it returns."""
        code = f"from benchmarks.wide import seed; seed.run(seed.{function})"
        printed = await self.command("shell", "-v0", "-c", code, given=json.dumps(arguments))
        return json.loads(printed)

    async def stored_chat(self, messages):
        """The path of its page."""
        return (await self.store_chat(messages)).removeprefix(self.server.url)

    def stored_parts(self, prompt):
        if url := self.variables.get("DATABASE_URL"):
            return postgres.sql(url, STORED_PARTS.replace("?", "%s"), prompt)
        with contextlib.closing(sqlite3.connect(self.database)) as database:
            return database.execute(STORED_PARTS, [prompt]).fetchall()

    async def page(self, path, *, showing, repeats=REPEATS):
        """The median cost of a page, as user 0, after a first view that fills the caches."""
        costs, url, cookies = [], self.server.url + path, {SESSION: self.sessions[0]}
        for _ in range(1 + repeats):
            request = self.http.get(url, cookies=cookies, allow_redirects=False)
            async with metered(self.server) as cost, request as response:
                html = await response.text()
            require(response.status == 200 and showing in html, f"{path} lacks {showing!r}.")
            cost.also["kB"] = len(html.encode()) / 1e3
            costs.append(cost)
        return median_of(costs[1:])

    async def turn(self, chat, tokens=SHORT_REPLY, calls=(), *, until_asked=False, servers=()):
        """The cost of a turn that was seen whole and stored. `servers` work on it too."""
        prompt = f"Track shipment {uuid.uuid4().hex}."
        if calls:
            self.model.reply(*(step for step, _result in calls))
        self.model.reply(*tokens)
        bytes_before = chat.socket.payload_bytes
        async with metered(self.server, *servers) as cost:
            sent = time.monotonic()
            await read_reply(chat.send(prompt), tokens)
        expected = [*(("call", "", result) for _, result in calls), ("text", written(tokens), None)]
        stored = [part for part in self.stored_parts(prompt) if part[0] != "notice"]
        require(stored == expected, f"The reply was stored as {stored!r:.300}")
        require(len(self.model.tool_results) >= len(calls), "The model missed a result.")
        if until_asked:
            cost.also["ms to the model"] = (self.model.last_asked - sent) * 1e3
        else:
            cost.also["kB sent"] = (chat.socket.payload_bytes - bytes_before) / 1e3
        return cost

    async def first_turn(self, *arguments, **options):
        """A turn in a new chat."""
        async with self.chat(0) as chat:
            return await self.turn(chat, *arguments, **options)

    async def typical_turn(self, *arguments, **options):
        return median_of([await self.first_turn(*arguments, **options) for _ in range(REPEATS)])


class Bench:
    def __init__(self, folder, model, http):
        self.folder, self.model, self.http = folder, model, http
        self.template = Site(self, {})

    @contextlib.asynccontextmanager
    async def site(self, tools=1, **variables):
        """A warm server, whose user 0 is an admin."""
        site = Site(self, variables)
        shutil.copytree(self.template.data_dir, site.data_dir)
        (site.data_dir / "tools/checks.py").write_text(drop_in(tools))
        site.sessions = self.template.sessions
        async with site.running():
            if "DATABASE_URL" in variables:
                site.sessions = [await site.fill("admin_session")]
            await site.first_turn(calls=[short_call()])
            yield site


@contextlib.asynccontextmanager
async def open_bench():
    async with aiohttp.ClientSession(cookie_jar=aiohttp.DummyCookieJar()) as http:
        with tempfile.TemporaryDirectory() as folder, PacedModel() as model:
            (Path(folder) / Callboard.name).symlink_to(sys.prefix)
            bench = Bench(Path(folder), model, http)
            # Copying a migrated folder is far quicker than migrating for each case.
            (bench.template.data_dir / "tools").mkdir(parents=True)
            bench.template.sessions = [await bench.template.fill("admin_session")]
            yield bench
