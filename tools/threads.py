"""Where a tool's code runs, so that it can block or loop without holding up the server.

A plain function gets a thread of its own. The async functions of one file or package share an
event loop, on a thread of its own, since they may share a client that is bound to one.
"""

import asyncio
import contextlib
import contextvars
import ctypes
import threading
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from typing import Any

from django.db import connections

from tools.definition import ToolError
from tools.executor import DID_NOT_RUN

MAX_ABANDONED = 4
# After this, a call stops waiting for a shared loop that another call is blocking.
START_SECONDS = 0.5

# By catalog row. A thread can't be killed, so work that outlives its call is counted instead.
_abandoned: defaultdict[int, list["Job"]] = defaultdict(list)
_loops: dict[str, asyncio.AbstractEventLoop] = {}


class OutOfTime(BaseException):
    """Raised inside a tool that is still at work long after its call has ended."""


class Job:
    """One piece of a call's work. If it is abandoned, it is interrupted at `deadline`."""

    def __init__(self, row: int, deadline: float) -> None:
        stuck = _abandoned[row] = [job for job in _abandoned[row] if not job._outcome.done()]
        if len(stuck) >= MAX_ABANDONED:
            raise ToolError(
                f"This tool is still stuck in {len(stuck)} earlier calls. {DID_NOT_RUN}"
            )
        self._row, self._deadline = row, deadline
        # The error travels as a value: asyncio can't set StopIteration on a future.
        self._outcome: Future[tuple[Any, BaseException | None]] = Future()
        self._outcome.set_running_or_notify_cancel()
        self._claim = threading.Lock()
        """Taken by whichever loop starts the work, or to keep any from starting it."""
        self._thread_id = 0
        self._task: asyncio.Task[Any] | None = None

    async def call(self, work: Callable[[], Any]) -> Any:
        def carry_out() -> None:
            self._thread_id = threading.get_ident()
            try:
                self._outcome.set_result((work(), None))
            except BaseException as error:
                self._outcome.set_result((None, error))
            finally:
                connections.close_all()

        _start_thread(carry_out)
        return await self._result()

    async def wait_for(self, work: Callable[[], Awaitable[Any]], package: str) -> Any:
        async def carry_out() -> None:
            if not self._claim.acquire(blocking=False):
                return
            self._task, self._thread_id = asyncio.current_task(), threading.get_ident()
            try:
                if self._is_abandoned:
                    raise asyncio.CancelledError
                self._outcome.set_result((await work(), None))
            except BaseException as error:
                self._outcome.set_result((None, error))

        def go_elsewhere() -> None:
            if not self._claim.locked():
                _start_thread(lambda: _run_alone(carry_out))

        loop = _loop_of(package)
        queued = loop.call_soon_threadsafe(
            lambda: loop.create_task(carry_out()), context=contextvars.Context()
        )
        impatience = asyncio.get_running_loop().call_later(START_SECONDS, go_elsewhere)
        try:
            return await self._result()
        finally:
            impatience.cancel()
            queued.cancel()  # On a loop that is blocked for good, it would hold the result.
            if self._claim.acquire(blocking=False):
                self._outcome.set_result((None, asyncio.CancelledError()))

    @property
    def _is_abandoned(self) -> bool:
        return self in _abandoned[self._row]

    async def _result(self) -> Any:
        try:
            value, error = await asyncio.wrap_future(self._outcome)
        except asyncio.CancelledError:
            self._abandon()
            raise
        if error:
            raise error
        return value

    def _abandon(self) -> None:
        _abandoned[self._row].append(self)
        if self._task:
            with contextlib.suppress(RuntimeError):  # It has just ended, and its loop with it.
                self._task.get_loop().call_soon_threadsafe(self._task.cancel)
        timer = threading.Timer(self._deadline - time.monotonic(), self._interrupt)
        timer.daemon = True
        timer.start()
        self._outcome.add_done_callback(lambda _: timer.cancel())

    def _interrupt(self) -> None:
        """A loop in Python would otherwise compete with every chat for the interpreter, for ever.

        The exception arrives when the thread next runs Python, so it ends no blocking call.
        """
        holds_thread = not self._task or asyncio.current_task(self._task.get_loop()) is self._task
        if holds_thread and not self._outcome.done():
            ctypes.pythonapi.PyThreadState_SetAsyncExc(
                ctypes.c_ulong(self._thread_id), ctypes.py_object(OutOfTime)
            )


def _start_thread(target: Callable[[], None]) -> None:
    def run() -> None:
        with contextlib.suppress(OutOfTime):  # It can arrive just as the work ends.
            target()

    threading.Thread(target=run, name="tool", daemon=True).start()


def _run_alone(work: Callable[[], Any]) -> None:
    with asyncio.Runner() as runner:
        loop = runner.get_loop()
        loop.create_task(work()).add_done_callback(lambda _: loop.stop())
        _run_until_stopped(loop)


def _loop_of(package: str) -> asyncio.AbstractEventLoop:
    def serve() -> None:
        while True:  # A tool can stop the loop that it runs on.
            _run_until_stopped(loop)

    if (known := _loops.get(package)) is not None:
        return known
    loop = _loops[package] = asyncio.new_event_loop()
    _start_thread(serve)
    return loop


def _run_until_stopped(loop: asyncio.AbstractEventLoop) -> None:
    while True:
        # From a task that a tool has started. Whoever awaits that task gets it too.
        with contextlib.suppress(SystemExit, KeyboardInterrupt, OutOfTime):
            return loop.run_forever()
