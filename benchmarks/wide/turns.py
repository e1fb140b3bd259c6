"""Cases in which one part of a turn is large. Each takes a size, and gives costs by name."""

import asyncio
import time
import uuid
from functools import partial

from benchmarks.peers.script import markdown_tokens
from benchmarks.wide.costs import Cost, cpu_ms, median_of, require
from benchmarks.wide.model import SHAPES, shaped
from benchmarks.wide.site import REPEATS, Site, read_reply, short_call, tool_name
from tests.support.postgres import Postgres
from tests.support.redis import Redis

TAIL_TOKENS = 75
TAIL_RATE = 50


def with_slow_tail(tokens, server):
    """The steps, and the tail's cost once they are played.

    A fast model makes few frames, which would hide work that each frame does on the whole reply.
    """
    tail, pause = Cost(), partial(time.sleep, 1 / TAIL_RATE)

    def note(sign):
        tail.wall_ms += sign * time.monotonic() * 1e3
        tail.cpu_ms += sign * cpu_ms(server)

    *body, closing = tokens
    catch_up = partial(time.sleep, 0.3)
    slow = [step for token in body[-TAIL_TOKENS:] for step in (token, pause)]
    return [
        *body[:-TAIL_TOKENS],
        catch_up,
        partial(note, -1),
        *slow,
        partial(note, 1),
        closing,
    ], tail


async def long_replies(bench, tokens):
    costs = {}
    async with bench.site() as site:
        for shape in SHAPES:
            await site.first_turn(shaped(shape, 50))  # Loads whatever this shape needs.
            steps, tail = with_slow_tail(shaped(shape, tokens), site.server)
            costs[f"A reply that is one {shape}"] = await site.first_turn(steps)
            costs[f"The {shape}'s last {TAIL_TOKENS} tokens, at {TAIL_RATE} a second"] = tail
    return costs


async def large_result(bench, kilobytes):
    line = "A parcel leaves the depot at noon, said the clerk\n"
    async with bench.site() as site:
        calls = [short_call(line, kilobytes * 1000 // len(line))]
        return {"A tool's result": await site.typical_turn(calls=calls)}


async def many_calls(bench, count):
    async with bench.site() as site:
        calls = [short_call(f"depot {number}") for number in range(count)]
        return {"Calls in one round": await site.typical_turn(calls=calls)}


async def long_chat(bench, messages):
    exchange = ["Where is the parcel?", "".join(markdown_tokens(100))]
    async with bench.site() as site:
        path = await site.stored_chat(exchange * (messages // 2))
        async with site.chat(0, path) as chat:
            first, *later = [await site.turn(chat, until_asked=True) for _ in range(1 + REPEATS)]
        sent = [message["content"] for message in bench.model.requests[-1]["messages"]]
        require(exchange[1] in sent, "The model was sent none of the chat.")
        return {"A long chat, first turn": first, "A long chat, later turns": median_of(later)}


async def many_tools(bench, count):
    async with bench.site(tools=count) as site:
        turn = await site.typical_turn(until_asked=True)
        require(tool_name(0) in bench.model.offered(), "The tool asked for was not offered.")
        panel = f"/chats/{uuid.uuid4()}/tools/"
        return {
            "Many tools, a turn": turn,
            "Many tools, a turn with a call": await site.typical_turn(calls=[short_call()]),
            "Many tools, the chat page": await site.page("/", showing="composer"),
            "Many tools, the tool panel": await site.page(panel, showing=tool_name(0)),
        }


async def two_workers(bench, count):
    tokens = markdown_tokens(count)
    with Postgres() as postgres, Redis() as redis:
        shared = {"DATABASE_URL": postgres.url, "REDIS_URL": redis.url}
        async with bench.site(**shared) as site:
            other = Site(bench, shared | {"CALLBOARD_DATA_DIR": str(site.data_dir)})
            other.sessions, path = site.sessions, await site.stored_chat(["Hello.", "Hello."])
            async with other.running(), site.chat(0, path) as chat, other.chat(0, path) as watcher:

                async def watched(tokens):
                    watcher.socket.payload_bytes = 0
                    cost, _ = await asyncio.gather(
                        site.turn(chat, tokens, [short_call()], servers=[other.server]),
                        read_reply(watcher.follow(), tokens),
                    )
                    cost.also = {"kB to the watcher": watcher.socket.payload_bytes / 1e3}
                    return cost

                await watched(markdown_tokens(300))  # Loads what the other worker needs.
                return {"PostgreSQL and Redis, watched from a second worker": await watched(tokens)}
