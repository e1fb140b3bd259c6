"""Whatever a tool does, it fails its own call, and other chats go on."""

import sys
import time
from datetime import timedelta

import pytest
from django.utils import timezone

from conversations.database import in_database
from conversations.turn import service
from tests.support.chat import Chat
from tests.support.scripted_ollama import call
from tools import direct, running, threads
from tools.models import CatalogTool, ToolCall

SOURCE = '''
import asyncio, itertools, sys, threading
began, released, ended = threading.Event(), threading.Event(), threading.Event()
loops = []

@tool(read_only={read_only})
{kind} risky(context: ToolContext):
    """Try."""
    try:
        began.set()  # Python 3.11 can skip the `finally` of a `try` that opens with a loop.
        {body}
    finally:
        ended.set()

@tool(read_only=True)
async def neighbour() -> str:
    """Be in the same file."""
    loops.append(asyncio.get_running_loop())
    return "here"

async def leave():
    sys.exit(3)
'''
BLOCK, LOOP = "released.wait()", "while not released.is_set(): pass"
KINDS = pytest.mark.parametrize("kind", ["def", "async def"])


@pytest.fixture
def load(shared_db, drop_in):
    modules = []

    def load(kind, body, timeout=30, read_only=True):
        drop_in(SOURCE.format(kind=kind, body=body, read_only=read_only))
        CatalogTool.objects.filter(name="risky").update(timeout=timeout)
        modules.append(sys.modules["callboard_drop_in_dropped"])
        return modules[-1]

    yield load
    for module in modules:
        module.released.set()


def run(user, name="risky"):
    return direct.call_as(user, name, {}, "test")


@KINDS
@pytest.mark.parametrize("body", [BLOCK, LOOP])
async def test_another_user_chats_while_a_tool_is_stuck(chat, ollama, bob, load, kind, body):
    module = await in_database(load, kind, body)
    ollama.reply(call("risky"))
    await chat.start()
    await chat.until(module.began.is_set)
    ollama.reply(call("neighbour"))
    ollama.reply("Fine.")
    reply = await Chat(service.Sender(bob, "browser")).say()
    assert (reply.status, reply.statuses, reply.text) == ("done", ["succeeded"], "Fine.")
    assert (await chat.stored()).statuses == ["running"]
    await service.stop(chat.sender.user, chat.id)
    assert (await chat.stored()).statuses == ["stopped"]


@KINDS
@pytest.mark.parametrize("body", [LOOP, "while True: context.progress('Again')"])
def test_a_loop_times_out_and_is_ended(ada, load, kind, body):
    module = load(kind, body, timeout=1)
    assert run(ada).status == "timed_out"
    assert module.ended.wait(20)


@KINDS
def test_an_action_has_time_to_finish_before_it_is_ended(ada, load, monkeypatch, kind):
    monkeypatch.setattr(running, "GRACE_SECONDS", 1.5)
    module = load(kind, LOOP, timeout=1, read_only=False)
    began = time.monotonic()
    assert "not known whether" in run(ada).error
    assert module.ended.wait(20)
    # Only a lower bound holds on a busy machine: the timeout, and then the grace.
    assert time.monotonic() - began > 2.4


@KINDS
def test_a_tool_that_blocks_for_ever_gets_only_a_few_threads(ada, load, monkeypatch, kind):
    monkeypatch.setattr(threads, "START_SECONDS", 0.01)
    load(kind, BLOCK, timeout=1)
    statuses = [run(ada).status for _ in range(threads.MAX_ABANDONED)]
    assert statuses == ["timed_out"] * threads.MAX_ABANDONED
    assert "still stuck in 4 earlier calls" in run(ada).error
    assert run(ada, "neighbour").result == "here"


@pytest.mark.parametrize(
    ("kind", "body", "error"),
    [
        ("def", "return 'x' * 100_000_000", "longer than 5,000,000"),
        ("async def", "return ['x' * 1000] * 100_000", "longer than 5,000,000"),
        ("def", "return itertools.repeat(0)", "longer than 5,000,000"),
        ("def", "return (f'{n:1000000}' for n in itertools.count())", "longer than 5,000,000"),
        ("def", "raise ToolError('x' * 100_000_000)", "x" * 2000),
        ("def", "sys.exit(3)", "SystemExit: 3"),
        ("async def", "sys.exit(3)", "SystemExit: 3"),
        ("async def", "await asyncio.gather(leave())", "SystemExit: 3"),
        ("async def", "raise KeyboardInterrupt", "KeyboardInterrupt"),
        ("def", "from tools import Image; return Image('text')", "not bytes"),
    ],
    ids=lambda value: value[:40],
)
def test_a_vast_result_or_an_exit_fails_the_call(ada, load, kind, body, error):
    load(kind, body)
    stored = ToolCall.objects.get(pk=run(ada).pk)
    assert (stored.status, stored.result) == ("failed", "")
    assert error in stored.error
    assert len(stored.error) <= running.MAX_ERROR_CHARACTERS
    assert run(ada, "neighbour").result == "here"


def test_the_async_tools_of_a_file_keep_one_loop(ada, load, monkeypatch):
    monkeypatch.setattr(threads, "START_SECONDS", 20)
    module = load("async def", "asyncio.get_running_loop().stop()")
    assert {run(ada, name).status for name in ("neighbour", "risky", "neighbour")} == {"succeeded"}
    assert module.loops[0] is module.loops[1]


def test_a_call_that_timed_out_waiting_for_its_loop_never_starts(ada, load, monkeypatch):
    monkeypatch.setattr(threads, "START_SECONDS", 20)
    module = load("async def", BLOCK, timeout=1)
    CatalogTool.objects.filter(name="neighbour").update(timeout=0.1)
    assert [run(ada).status, run(ada, "neighbour").status] == ["timed_out"] * 2
    module.released.set()
    CatalogTool.objects.filter(name="neighbour").update(timeout=30)
    assert run(ada, "neighbour").result == "here"
    assert len(module.loops) == 1


@pytest.mark.parametrize(
    ("seconds", "is_changed", "status"),
    [
        (85, False, "running"),
        (95, False, "interrupted"),
        (95, True, "running"),
        (3665, True, "interrupted"),
    ],
)
def test_a_dead_process_s_call_is_closed_a_minute_after_its_timeout(
    db, seconds, is_changed, status
):
    row = CatalogTool.objects.create(name="slow", timeout=30)
    began = timezone.now() - timedelta(seconds=seconds)
    ToolCall.objects.create(
        status="running", created_at=began, tool=row, tool_revision=row.revision
    )
    if is_changed:
        row.save()
    direct.close_abandoned()
    assert ToolCall.objects.get().status == status
