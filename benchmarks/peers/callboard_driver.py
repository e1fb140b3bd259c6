"""Callboard on SQLite. conversations/web/live/frames.py describes its socket."""

import asyncio
import contextlib
import json
import re
import secrets
import shutil
import sqlite3
import uuid
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager
from html import unescape
from pathlib import Path
from typing import Any

from playwright.async_api import BrowserContext

from benchmarks.peers.driver import Chat, ChatFailed, CountingSocket, Driver, open_socket
from benchmarks.peers.script import MODEL, Script

TOOL = Path(__file__).with_name("callboard_tool.py")
SEED = Path(__file__).with_name("callboard_seed.py").read_text()
SESSION, CSRF = "callboard_session", "callboard_csrf"
SOCKET_PATH = re.compile(r'data-socket="([^"]+)"')
REPLY_STATUS = re.compile(r'<footer [^>]*data-status="(\w+)"')
TAG = re.compile(r"<[^>]*>")
STORED_PARTS = """
    SELECT part.kind, part.text, call.result
    FROM conversations_message question
    JOIN conversations_message reply ON reply.parent_id = question.id
    JOIN conversations_turn turn ON turn.reply_id = reply.id AND turn.status = 'done'
    JOIN conversations_part part ON part.message_id = reply.id
    LEFT JOIN tools_toolcall call ON call.id = part.call_id
    WHERE question.text = ?
    ORDER BY part.position
"""


def text_of(html: str) -> str:
    """What a reader sees, so that a marker in an attribute does not count as shown."""
    return TAG.sub(" ", html)


class CallboardChat:
    def __init__(self, socket: CountingSocket) -> None:
        self.socket = socket
        self.frames_read = 0

    async def tell(self, kind: str, **fields: object) -> None:
        await self.socket.send(json.dumps({"type": kind, **fields}))

    async def read_frame(self) -> list[Any]:
        changes: list[Any]
        number, *changes = json.loads(await self.socket.receive_text())
        self.frames_read += 1
        if number != self.frames_read:
            raise ChatFailed(f"frame {number} came in place of {self.frames_read}")
        for change in changes:
            if change[0] == "receipt":
                await self.tell("receipt", token=change[1])
        return changes

    async def send(self, prompt: str) -> AsyncIterator[str]:
        await self.tell(
            "send", id=str(uuid.uuid4()), text=prompt, model=MODEL, picked_tools=[], time_zone="UTC"
        )
        async for text in self.follow():
            yield text

    async def follow(self) -> AsyncIterator[str]:
        status = "running"
        while status == "running":
            for change in await self.read_frame():
                match change:
                    case ["text", patches]:
                        for *_place, html in patches:
                            yield text_of(html)
                    case ["put", _parent, html]:
                        yield text_of(html)
                        if footer := REPLY_STATUS.search(html):
                            status, said = footer[1], text_of(html[footer.start() :])
                    case ["refused", _id, reason]:
                        raise ChatFailed(reason)
        if status != "done":
            raise ChatFailed(f"the turn is {status}: {' '.join(said.split())}")


class Callboard(Driver):
    name = "callboard"
    chat_lengths = (1000, 10_000)
    composer = "#composer textarea:not([readonly])"

    @property
    def program(self) -> str:
        return str(self.venv / "bin/callboard")

    @property
    def settings(self) -> dict[str, str]:
        return {
            "CALLBOARD_DATA_DIR": str(self.server.folder),
            "OLLAMA_HOST": self.model_url,
            # The peers have no queue, and the scripted model needs none. This is the most allowed.
            "CALLBOARD_MODEL_CONCURRENCY": "1000",
        }

    @property
    def database(self) -> Path:
        return self.server.folder / "callboard.sqlite3"

    def running(self) -> AbstractAsyncContextManager[None]:
        drop_ins = self.server.folder / "tools"
        drop_ins.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(TOOL, drop_ins / "sleep.py")
        command = [self.program, "serve", "--port", str(self.server.port)]
        return self.server.running(command, self.settings, "/healthz")

    async def seed(self, function: str, *arguments: object) -> None:
        code = f"{SEED}\nimport json, sys\n{function}(*json.load(sys.stdin))"
        await self.command("shell", "--no-imports", "-c", code, given=json.dumps(arguments))

    async def command(self, *arguments: str, given: str = "") -> str:
        process = await asyncio.create_subprocess_exec(
            *(self.program, *arguments),
            cwd=self.server.folder,
            env=self.server.environment(self.settings),
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
        )
        printed, _ = await process.communicate(given.encode())
        if process.returncode:
            raise RuntimeError(f"callboard {arguments[0]} failed")
        return printed.decode()

    async def prepare(self, users: int) -> None:
        names, password = [f"user{user}" for user in range(users)], secrets.token_hex(16)
        await self.seed("add_users", names, password)
        self.sessions = [await self.sign_in(name, password) for name in names]

    async def sign_in(self, username: str, password: str) -> str:
        url = f"{self.server.url}/sign-in/"
        async with self.http.get(url) as page:
            token = page.cookies[CSRF].value
        form = {"username": username, "password": password, "csrfmiddlewaretoken": token}
        request = self.http.post(url, data=form, cookies={CSRF: token}, allow_redirects=False)
        async with request as response:
            return response.cookies[SESSION].value

    @contextlib.asynccontextmanager
    async def chat(self, user: int, page_path: str = "/") -> AsyncIterator[Chat]:
        url, cookie = self.server.url, {"Cookie": f"{SESSION}={self.sessions[user]}"}
        async with self.http.get(url + page_path, headers=cookie) as page:
            path = SOCKET_PATH.search(await page.text())
        if path is None:
            raise ChatFailed(f"{page.url} names no socket")
        async with open_socket(url + unescape(path[1]), cookie | {"Origin": url}) as socket:
            chat = CallboardChat(socket)
            await chat.read_frame()
            await chat.tell("typing", model=MODEL)
            yield chat

    async def sign_in_browser(self, context: BrowserContext) -> None:
        await context.add_cookies(
            [{"name": SESSION, "value": self.sessions[0], "url": self.server.url}]
        )

    async def store_chat(self, messages: list[str]) -> str:
        chat_id = str(uuid.uuid4())
        await self.seed("add_chat", chat_id, "user0", MODEL, messages)
        return f"{self.server.url}/chats/{chat_id}/"

    def failed_to_store(self, script: Script) -> bool:
        with contextlib.closing(sqlite3.connect(self.database)) as database:
            parts = database.execute(STORED_PARTS, [script.prompt]).fetchall()
        calls = [("call", "", result) for result in script.tool_results]
        return parts != [*calls, ("text", script.reply, None)]
