"""Letting a burst of requests in a few at a time.

Django gives each request a thread and a connection, and PostgreSQL allows 100 by default.
"""

import asyncio
from typing import Any

AT_ONCE = 10
# A slow request then gives up its place, so that long uploads and downloads lock nobody out.
PLACE_SECONDS = 2


def a_few_at_a_time(application: Any) -> Any:
    places = asyncio.Semaphore(AT_ONCE)

    async def run(scope: Any, receive: Any, send: Any) -> None:
        await places.acquire()
        has_place = True

        def leave() -> None:
            nonlocal has_place
            if has_place:
                has_place = False
                places.release()

        timer = asyncio.get_running_loop().call_later(PLACE_SECONDS, leave)
        try:
            await application(scope, receive, send)
        finally:
            timer.cancel()
            leave()

    return run
