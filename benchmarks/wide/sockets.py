"""The case of many open tabs in which nothing happens."""

import asyncio
import contextlib
import resource

from websockets import State

from benchmarks.peers.callboard_driver import SESSION, CallboardChat
from benchmarks.peers.driver import open_socket
from benchmarks.wide.costs import metered, require

TABS_A_USER = 5
OPENED_AT_ONCE = 25
# Daphne pings each socket once in this time.
IDLE_SECONDS = 20


async def idle_sockets(bench, count):
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    async with bench.site() as site, contextlib.AsyncExitStack() as stack:

        async def open_tab(session, chat_id):
            url, cookie = f"{site.server.url}/ws/chats/{chat_id}/", f"{SESSION}={session}"
            socket = await stack.enter_async_context(open_socket(url, {"Cookie": cookie}))
            await CallboardChat(socket).read_frame()
            return socket

        tabs, sockets = await site.fill("tabs", count // TABS_A_USER, TABS_A_USER), []
        memory_before = site.server.rss_bytes()
        async with metered(site.server) as opening:
            for start in range(0, count, OPENED_AT_ONCE):
                batch = tabs[start : start + OPENED_AT_ONCE]
                sockets += await asyncio.gather(*(open_tab(*tab) for tab in batch))
        opening.also["kB of memory each"] = (site.server.rss_bytes() - memory_before) / count / 1e3
        async with metered(site.server) as idling:
            await asyncio.sleep(IDLE_SECONDS)
        turn = await site.typical_turn(until_asked=True)
        require(sum(each.state is State.OPEN for each in sockets) == count, "A socket was closed.")
    return {
        "Idle sockets, opening them": opening,
        f"Idle sockets, {IDLE_SECONDS} s of nothing": idling,
        "Idle sockets, a turn beside them": turn,
    }
