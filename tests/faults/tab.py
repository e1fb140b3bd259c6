"""A browser's tab on a real socket. It does what static/js/socket.js does."""

import asyncio
import contextlib
import json
import uuid

from websockets.asyncio.client import connect
from websockets.exceptions import WebSocketException

from tests.faults.page import Page

FINAL_CODES = (4401, 4404)
ANSWER_SECONDS = 20
LONGEST_WAIT = 4
# Past a lease, its sweep and a few restarts.
PATIENCE = 75


class Refused(Exception):
    pass


class Tab:
    def __init__(self, person, path):
        self._person, self._path = person, path
        self.page = Page()
        self._unanswered = {}
        self._socket = None
        self._changed = asyncio.Event()

    async def __aenter__(self):
        self._listening = asyncio.create_task(self._listen())
        self._listening.add_done_callback(lambda _: self._changed.set())
        self._person.journal.tabs.append(self)
        return self

    async def __aexit__(self, *_):
        self._person.journal.tabs.remove(self)
        self._listening.cancel()
        with contextlib.suppress(asyncio.CancelledError):
            await self._listening

    @property
    def is_connected(self):
        return self._socket is not None

    async def until(self, condition):
        async with asyncio.timeout(PATIENCE):
            while not condition():
                if self._listening.done():
                    self._listening.result()
                self._changed.clear()
                await self._changed.wait()

    async def act(self, kind, **fields):
        """Gives the action's id once the server has taken it, on however many connections."""
        action_id, answers = uuid.uuid4(), []
        text = json.dumps({"type": kind, "id": str(action_id), **fields})
        self._unanswered[str(action_id)] = text, answers
        await self._deliver(str(action_id))
        await self.until(lambda: answers)
        if answers[0] is not None:
            raise Refused(answers[0])
        return action_id.hex

    def drop(self):
        if self._socket:
            self._socket.transport.abort()

    async def stall(self, seconds):
        transport = self._socket.transport
        transport.pause_reading()
        await asyncio.sleep(seconds)
        transport.resume_reading()

    async def _deliver(self, action_id):
        if not (socket := self._socket):
            return

        def give_up():
            if action_id in self._unanswered:
                socket.transport.abort()

        loop = asyncio.get_running_loop()
        loop.call_later(ANSWER_SECONDS, give_up)
        if losses := self._person.journal.answers_to_lose:
            losses.pop().set()
            socket.transport.pause_reading()
            loop.call_later(self._person.chance.uniform(0, 0.3), socket.transport.abort)
        with contextlib.suppress(WebSocketException):
            await socket.send(self._unanswered[action_id][0])

    async def _listen(self):
        person = self._person
        self._failures = 0
        while True:
            url = person.any_url()
            with contextlib.suppress(OSError, WebSocketException):
                socket = await connect(
                    url.replace("http", "ws", 1) + self._path + self.page.query,
                    additional_headers=person.headers | {"Origin": url},
                    proxy=None,
                    ping_interval=None,
                    max_size=None,
                )
                try:
                    await self._read(socket)
                finally:
                    self._socket = None
                    socket.transport.abort()
                    assert socket.close_code not in FINAL_CODES, f"Closed: {socket.close_code}"
            person.journal.counts["reconnects"] += 1
            wait = min(LONGEST_WAIT, 0.2 * 2**self._failures)
            self._failures += 1
            await asyncio.sleep(wait * person.chance.uniform(0.5, 1))

    async def _read(self, socket):
        self._socket, expected = socket, 1
        for action_id in list(self._unanswered):
            self._person.journal.counts["actions sent on connecting"] += 1
            await self._deliver(action_id)
        async for frame in socket:
            number, *changes = json.loads(frame)
            assert number == expected, f"Frame {number} came in place of {expected}."
            expected, self._failures = expected + 1, 0
            for kind, *arguments in changes:
                if kind == "receipt":
                    await socket.send(json.dumps({"type": "receipt", "token": arguments[0]}))
                elif kind not in ("ok", "refused"):
                    self.page.apply(kind, *arguments)
                elif action := self._unanswered.pop(arguments[0], None):
                    action[1].append(arguments[1] if kind == "refused" else None)
            self._changed.set()
