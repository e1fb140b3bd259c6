"""A stand-in for Ollama that plays the plan in the prompt, and whose streams can be broken."""

import asyncio
import contextlib
import json
import re
import time
from collections import defaultdict, deque
from dataclasses import dataclass

from aiohttp import web

from benchmarks.peers.script import markdown_tokens
from benchmarks.peers.scripted_ollama import LISTING, NDJSON, SHOWN, always, chunk

PLAN = re.compile(r"plan=(\w+) tokens=(\d+) calls=([\w,]*)")
TOKENS_A_SECOND = 40
BREAKS = ("reset", "end early", "report an error", "garble")


@dataclass(frozen=True)
class Plan:
    """Calls to these tools in one round, then a reply of so many tokens."""

    id: str
    tokens: int
    calls: tuple[str, ...]

    @classmethod
    def find(cls, text):
        found = PLAN.search(text)
        return found and cls(found[1], int(found[2]), tuple(filter(None, found[3].split(","))))

    @property
    def prompt(self):
        return f"plan={self.id} tokens={self.tokens} calls={','.join(self.calls)}."

    @property
    def pieces(self):
        return markdown_tokens(self.tokens, seed=int(self.id, 16) % 10)

    def key(self, tool):
        return f"{self.id}-{tool}"


class Model:
    def __init__(self):
        self.sent = defaultdict(list)
        """By plan, for its latest stream of text: when each token went, and the length by then."""
        self._breaks = deque()

    async def __aenter__(self):
        app = web.Application()
        app.router.add_get("/api/version", always({"version": "0.12.0"}))
        app.router.add_get("/api/tags", always({"models": [LISTING]}))
        app.router.add_get("/api/ps", always({"models": [LISTING]}))
        app.router.add_post("/api/show", always(SHOWN))
        app.router.add_post("/api/chat", self._chat)
        self._runner = web.AppRunner(app, access_log=None, shutdown_timeout=1)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        self.url = f"http://127.0.0.1:{self._runner.addresses[0][1]}"
        return self

    async def __aexit__(self, *_):
        await self._runner.cleanup()

    async def break_a_stream(self, how):
        """Returns once a stream has been broken."""
        self._breaks.append((how, broken := asyncio.Event()))
        await broken.wait()

    async def _chat(self, request):
        response = web.StreamResponse(headers={"Content-Type": NDJSON})
        with contextlib.suppress(ConnectionError):  # The worker was killed, or told to stop.
            messages = (await request.json())["messages"]
            await response.prepare(request)
            async for line in self._lines(messages):
                await response.write(line)
                if messages and self._breaks:
                    await self._break(request, response)
                    return response
            await response.write_eof(chunk(done=True, done_reason="stop", eval_count=1))
        return response

    async def _lines(self, messages):
        if not messages:  # Ollama takes this as a request to load the model.
            return
        asked = max(n for n, each in enumerate(messages) if Plan.find(each["content"]))
        plan, since = Plan.find(messages[asked]["content"]), messages[asked:]
        if plan.calls and plan.key(plan.calls[0]) not in json.dumps(since):
            calls = [{"name": name, "arguments": {"key": plan.key(name)}} for name in plan.calls]
            await asyncio.sleep(0.2)
            yield chunk(calls=[{"function": call} for call in calls])
            return
        # After Continue, it goes on from where the stored reply stops.
        had = len("".join(each["content"] for each in since if each["role"] == "assistant"))
        sent, length = [], 0
        for piece in plan.pieces:
            length += len(piece)
            if length > had:
                await asyncio.sleep(1 / TOKENS_A_SECOND)
                line = chunk(piece[max(0, len(piece) - (length - had)) :])
                sent.append((time.monotonic(), length))
                self.sent[plan.id] = sent
                yield line

    async def _break(self, request, response):
        how, broken = self._breaks.popleft()
        broken.set()
        match how:
            case "reset" if request.transport:
                request.transport.abort()
            case "report an error":
                await response.write(b'{"error": "the runner has crashed"}\n')
            case "garble":
                await response.write(b'{"message": {"cont\n')
