import asyncio
import uuid

import pytest
from django.db import OperationalError, transaction

from conversations import database, lifecycle
from conversations.backends import traffic
from conversations.models import ModelServer, Part
from conversations.turn import store
from conversations.web.live.screen import Screen
from conversations.web.replies import ShownReply
from conversations.workers.link import Link, link
from tests.support import redis
from tests.support.live_server import LiveServer
from tests.support.live_tab import LiveTab
from tests.support.scripted_ollama import Gate, call
from tools import executor


def failing_once(work):
    """It does its work, and then its transaction fails."""
    failures = [OperationalError("disk I/O error")]

    @transaction.atomic
    def fail(*arguments):
        work(*arguments)
        if failures:
            raise failures.pop()

    return fail


async def test_an_outcome_and_an_end_that_fail_to_be_stored_are_stored_again(
    chat, ollama, monkeypatch
):
    monkeypatch.setattr(database, "RETRY_SECONDS", 0)
    monkeypatch.setattr(store, "index_reply", failing_once(store.index_reply))
    monkeypatch.setattr(executor, "finish", failing_once(executor.finish))
    ollama.reply(call("add", a=1, b=2))
    ollama.reply("Three.")
    stored = await chat.say("Add 1 and 2")
    assert (stored.status, stored.statuses, stored.text) == ("done", ["succeeded"], "Three.")


def drawn(screen, reply_id, *parts):
    return list(screen.draw([ShownReply(reply_id, 0, list(parts), "running")]))


def test_words_that_were_shown_but_never_stored_are_taken_back():
    screen, reply_id, part = Screen(), uuid.uuid4(), Part(kind="text", text="Stored, and not")
    drawn(screen, reply_id, part)
    part.text = "Stored"
    [[action, _parent, html]] = drawn(screen, reply_id, part)
    assert (action, "Stored" in html, "and not" in html) == ("put", True, False)


def test_a_part_that_turns_up_late_is_put_in_its_place():
    screen, reply_id = Screen(), uuid.uuid4()
    late, last = Part(kind="notice", text="Late"), Part(kind="text", text="Last")
    drawn(screen, reply_id, last)
    first, second, third = drawn(screen, reply_id, late, last)
    assert ("Late" in first[2], second, "Last" in third[2]) == (
        True,
        ["remove", f"p-{last.id}"],
        True,
    )


@pytest.mark.skipif(redis.find_program() is None, reason=redis.MISSING)
async def test_a_worker_that_never_saw_a_chat_finds_its_server(chat, settings):
    servers = [ModelServer(url=f"http://127.0.0.1:0/{name}") for name in "ab"]
    with redis.Redis() as cache:
        if link.state != "off":
            await link.stop()
        settings.REDIS_URL = cache.url
        lifecycle.join_workers()
        try:
            await chat.until(lambda: link.state == "up")
            home = traffic.choose(servers, chat.id)
            traffic.share_home(chat.id)
            await link.stop()
            del traffic._homes[chat.id]
            lifecycle.join_workers()
            await chat.until(lambda: link.state == "up")
            await traffic.recall_home(chat.id)
            assert traffic.choose(servers, chat.id) is home
        finally:
            await link.stop()


@pytest.mark.skipif(redis.find_program() is None, reason=redis.MISSING)
async def test_a_link_can_be_stopped_at_any_step_of_connecting(settings):
    with redis.Redis() as cache:
        settings.REDIS_URL = cache.url
        for steps in range(60):
            (own := Link()).start()
            for _ in range(steps):
                await asyncio.sleep(0)
            async with asyncio.timeout(10):
                await own.stop()
            assert own.state == "off"


def test_a_lone_server_interrupts_a_turn_that_outlasts_its_time_to_stop(ollama):
    ollama.reply("Endless", Gate())
    with LiveServer(ollama.url, env={"CALLBOARD_SHUTDOWN_SECONDS": "1"}) as server:
        server.create_user("ada")
        tab = LiveTab(server, server.client("ada"))
        with tab.socket:
            tab.post("send", text="Hi")
            tab.until("Endless")
            assert server.stop() == 0
        stored = "SELECT status, text FROM conversations_turn, conversations_part"
        assert server.sql(stored) == [("interrupted", "Endless")]
        assert "Traceback" not in server.output
