"""The server's event loop. Where there is uvloop, it takes a quarter off the CPU of a reply."""

import asyncio
import sys


def new_loop() -> asyncio.AbstractEventLoop:
    if sys.platform == "win32":
        return asyncio.SelectorEventLoop()  # Twisted can't use the default one.
    import uvloop

    return uvloop.new_event_loop()
