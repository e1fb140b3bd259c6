import asyncio
from datetime import timedelta

import pytest
from asgiref.sync import sync_to_async
from channels.testing import WebsocketCommunicator
from django.contrib.auth.models import User
from django.contrib.sessions.models import Session
from django.db import OperationalError
from django.utils import timezone

from chatsite.asgi import application
from conversations.models import Message
from conversations.web.entry import new_chat_id
from conversations.web.live import frames, open_sockets, rates
from conversations.web.live.sign_ins import SignIn, users_of
from tests.support.chat_socket import signed_in_client


@pytest.fixture(autouse=True)
def quick_checks(monkeypatch):
    monkeypatch.setattr(open_sockets, "CHECK_SECONDS", 0.02)
    monkeypatch.setattr(open_sockets, "BATCH", 2)


async def test_an_idle_socket_ends_with_its_session_whichever_process_ends_that(tabs, ada):
    """Only the database changes here: no signal is sent, as none comes from another worker."""
    bystander = await tabs.open(ada)
    past = timezone.now() - timedelta(seconds=1)
    for number, end in enumerate(
        [
            lambda user, session: session.delete(),
            lambda user, session: session.update(expire_date=past),
            lambda user, session: user.update(password="another"),
            lambda user, session: user.update(is_active=False),
            lambda user, session: user.delete(),
        ]
    ):
        user = await User.objects.acreate(username=f"user{number}")
        tab = await tabs.open(user)
        session = Session.objects.filter(pk=tab.client.cookies["callboard_session"].value)
        await sync_to_async(end)(User.objects.filter(pk=user.pk), session)
        assert await tab.until_closed() == frames.SIGNED_OUT
    assert "empty" in (await bystander.act("send", text=""))[2]


async def test_the_check_outlives_a_database_that_is_down(tabs, ada, monkeypatch):
    tab, failed = await tabs.open(ada), asyncio.Event()
    loop = asyncio.get_running_loop()

    def fail_once(sockets):
        monkeypatch.setattr(open_sockets, "users_of", users_of)
        loop.call_soon_threadsafe(failed.set)
        raise OperationalError

    monkeypatch.setattr(open_sockets, "users_of", fail_once)
    await failed.wait()
    await tab.client.alogout()
    assert await tab.until_closed() == frames.SIGNED_OUT


def test_a_batch_of_sockets_costs_two_queries(ada, django_assert_num_queries):
    sign_ins = [SignIn(ada.pk, "", f"key{n}") for n in range(500)]
    with django_assert_num_queries(2):
        assert users_of(sign_ins) == {}


async def test_a_page_on_another_port_gets_no_socket(model, ada):
    cookie = (await signed_in_client(ada)).cookies["callboard_session"]
    for port, is_let_in in [(8000, True), (3000, False)]:
        headers = [
            (b"host", b"localhost:8000"),
            (b"origin", f"http://localhost:{port}".encode()),
            (b"cookie", f"{cookie.key}={cookie.value}".encode()),
        ]
        socket = WebsocketCommunicator(application, f"/ws/chats/{new_chat_id(ada)}/", headers)
        assert (await socket.connect(15))[0] is is_let_in
        await socket.disconnect()


async def test_a_closed_socket_makes_room_for_one_that_was_too_many(tabs, ada, bob, monkeypatch):
    monkeypatch.setattr(open_sockets, "MOST_PER_USER", 2)
    opened = [await tabs.open(user) for user in (ada, ada, ada, bob)]
    assert [tab.close_code for tab in opened] == [None, None, frames.TOO_MANY_SOCKETS, None]
    await tabs.opened.pop(0).socket.disconnect()
    assert (await tabs.open(ada)).close_code is None


@pytest.mark.parametrize("redis_url", ["", "redis://127.0.0.1:0"])
async def test_messages_are_counted_for_each_user_and_stop_still_works(
    tabs, ollama, ada, bob, monkeypatch, settings, redis_url
):
    """With Redis there can be other workers, and the count is in the cache that they share."""
    monkeypatch.setattr(rates, "settings", type("Settings", (), {"REDIS_URL": redis_url}))
    monkeypatch.setattr(rates, "MESSAGES_PER_MINUTE", 1)
    rates._in_process.clear()
    first, second, other = [await tabs.open(user) for user in (ada, ada, bob)]
    ollama.reply("Hello")
    assert (await first.act("send", text="Hi"))[0] == "ok"
    assert "at most 1 messages a minute" in (await second.act("send", text="Again"))[2]
    assert not await Message.objects.filter(text="Again").aexists()
    assert (await first.act("stop"))[0] == "ok"
    assert "empty" in (await other.act("send", text=""))[2]
    assert await rates.cache.aget(f"messages:{ada.pk}") == (2 if redis_url else None)
