"""Running a cleared call, so that whatever the tool does becomes that call's outcome."""

import asyncio
import contextlib
import contextvars
import dataclasses
import inspect
import time
import traceback
from collections.abc import Awaitable, Callable, Iterator
from functools import partial
from typing import Any

import pydantic
import pydantic_core

from tools import builtin, registry
from tools.definition import Image, ToolContext, ToolError
from tools.executor import UNKNOWN_OUTCOME, Caller, Cleared, Status
from tools.secrets import redact
from tools.storable import storable
from tools.threads import Job

MAX_RESULT_CHARACTERS = 5_000_000
TOO_LONG = f"The tool ran, but its result is longer than {MAX_RESULT_CHARACTERS:,} characters."
MAX_ERROR_CHARACTERS = 2_000
MAX_TRACEBACK_CHARACTERS = 20_000
# How long past its timeout an action may go on, since one that is cut short may be half done.
GRACE_SECONDS = 60
MAX_IMAGES = 10
MAX_IMAGE_BYTES = 10_000_000
# Not SVG, which can hold a script.
IMAGE_TYPES = ("image/png", "image/jpeg", "image/gif", "image/webp")


async def run(cleared: Cleared, caller: Caller, progress: Callable[[str], None]) -> None:
    """Set the call's outcome. Storing it is up to the caller."""
    call, timeout = cleared.call, cleared.entry.row.timeout
    started = time.perf_counter()
    task = asyncio.create_task(_attempt(cleared, caller, progress), context=contextvars.Context())
    try:
        # Not `asyncio.timeout`, which would wait for a tool that ignores being cancelled.
        await asyncio.wait([task], timeout=timeout)
    finally:
        task.cancel()
    call.duration_ms = (time.perf_counter() - started) * 1000
    if not task.done():
        call.status = Status.TIMED_OUT
        call.error = f"The tool did not answer within {timeout:g} seconds."
        call.error += "" if call.read_only else f" {UNKNOWN_OUTCOME}"
    elif isinstance(outcome := task.result(), str):
        may_echo = cleared.entry.tool.may_echo_secrets
        call.status = Status.SUCCEEDED
        call.result = _publishable(outcome, cleared) if may_echo else storable(outcome)
        call.image_count = len(cleared.images)
    else:
        call.status = Status.FAILED
        call.error = _publishable(_message(outcome), cleared, MAX_ERROR_CHARACTERS)
        if not isinstance(outcome, ToolError):
            trace = "".join(traceback.format_exception(outcome))
            call.traceback = _publishable(trace, cleared, MAX_TRACEBACK_CHARACTERS)


async def _attempt(
    cleared: Cleared, caller: Caller, progress: Callable[[str], None]
) -> str | BaseException:
    tool, row = cleared.entry.tool, cleared.entry.row
    keywords = dict(cleared.keywords)
    deadline = time.monotonic() + row.timeout + (0 if tool.read_only else GRACE_SECONDS)

    # Writing a result out can run the tool's code too, as when it is a generator.
    def call() -> Any:
        value = tool.function(**keywords)
        return value if inspect.isawaitable(value) else _as_result(value, cleared)

    async def await_result(begin: Callable[[], Awaitable[Any]]) -> str:
        return _as_result(await begin(), cleared)

    try:
        if tool.context_parameter:
            keywords[tool.context_parameter] = _context(cleared, caller, progress)
        if inspect.iscoroutinefunction(tool.function):
            work = partial(await_result, call)
        elif isinstance(value := await Job(row.pk, deadline).call(call), str):
            return value
        else:  # A plain decorator around an async function hides what it is.
            work = partial(await_result, lambda: value)
        module = inspect.unwrap(tool.function).__module__
        if module.startswith(f"{builtin.__name__}.") or module in registry.helper_modules:
            return await work()  # These never block, and use the server's own connections.
        result: str = await Job(row.pk, deadline).wait_for(work, module.partition(".")[0])
        return result
    except BaseException as error:  # `sys.exit` in a tool must not end the server.
        return error


def _context(cleared: Cleared, caller: Caller, progress: Callable[[str], None]) -> ToolContext:
    loop = asyncio.get_running_loop()
    # A tool can report faster than the server can listen, so only the latest note is kept.
    latest, is_due = "", False

    def show() -> None:
        nonlocal is_due
        is_due = False
        progress(latest)

    def report(note: str) -> None:
        nonlocal latest, is_due
        latest = _publishable(str(note), cleared, 200)
        if not is_due:
            is_due = True
            with contextlib.suppress(RuntimeError):  # An abandoned thread can outlive the loop.
                loop.call_soon_threadsafe(show)

    def keep_private() -> None:
        cleared.call.is_private = True

    settings = cleared.settings.value
    return ToolContext(cleared.user, caller.timezone, settings, report, keep_private, caller.scope)


def _publishable(text: str, cleared: Cleared, most: int | None = None) -> str:
    """It is cut to size last, or half a secret could stay."""
    return storable(redact(text[:MAX_RESULT_CHARACTERS], cleared.settings.secrets))[:most]


def _as_result(value: Any, cleared: Cleared) -> str:
    if isinstance(value, Iterator):
        value = list(_up_to_the_limit(value))
    items = value if isinstance(value, list) else [value]
    images = [item for item in items if isinstance(item, Image)]
    try:
        if images:
            texts = [_as_text(item) for item in items if not isinstance(item, Image)]
            text = "\n".join([*texts, *(_keep(image, cleared.images) for image in images)])
        else:
            text = _as_text(value)
    except (ValueError, RecursionError) as error:
        raise ToolError(f"The tool ran, but its result can't be written as JSON: {error}") from None
    if len(text) > MAX_RESULT_CHARACTERS:
        raise ToolError(TOO_LONG)
    return text


def _up_to_the_limit(items: Iterator[Any]) -> Iterator[Any]:
    """It may never end."""
    left = MAX_RESULT_CHARACTERS
    for item in items:
        yield item
        left -= 1 + (len(item.data) // 10 if isinstance(item, Image) else len(_as_text(item)))
        if left < 0:
            raise ToolError(TOO_LONG)


def _keep(image: Image, kept: list[Image]) -> str:
    """What the model is told in the image's place."""
    if image.media_type not in IMAGE_TYPES:
        return f"[An image of type {image.media_type[:40]}, which can't be shown.]"
    if len(kept) >= MAX_IMAGES or len(image.data) > MAX_IMAGE_BYTES:
        return f"[An image left out: the limit is {MAX_IMAGES} of {MAX_IMAGE_BYTES:,} bytes each.]"
    if not isinstance(image.data, bytes | bytearray | memoryview):
        raise ToolError("The tool ran, but the data of its image is not bytes.")
    kept.append(image)
    return "[An image, which the user can see.]"


def _as_text(value: Any) -> str:
    if isinstance(value, str):
        return value
    write = partial(pydantic_core.to_json, fallback=str, inf_nan_mode="strings")
    try:
        return write(value).decode()
    except ValueError:  # Perhaps for half a surrogate pair, as in the name of a file.
        return write(_mended(value)).decode()


def _mended(value: Any) -> Any:
    match value:
        case str():
            return storable(value)
        case bytes():
            return value.decode(errors="replace")
        case dict():
            return {_mended(key): _mended(each) for key, each in value.items()}
        case list() | tuple() | set():
            return tuple(map(_mended, value))
        case pydantic.BaseModel():
            return _mended(value.model_dump())
        case _ if dataclasses.is_dataclass(value):
            return _mended({f.name: getattr(value, f.name) for f in dataclasses.fields(value)})
    return value


def _message(error: BaseException) -> str:
    if isinstance(error, ToolError):
        return str(error)
    return traceback.format_exception_only(error)[0].strip()
