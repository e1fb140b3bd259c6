"""Sockets while the server stops."""

import pytest

from conversations import draining
from conversations.web.live import frames
from tests.support.scripted_ollama import Gate


@pytest.fixture
def begin_to_stop(monkeypatch):
    monkeypatch.setattr(draining, "_has_begun", False)  # So that it is put back.
    return draining.begin


async def test_a_new_socket_is_closed_before_any_frame(tabs, ada, begin_to_stop):
    begin_to_stop()
    tab = await tabs.open(ada)
    assert (tab.frames, tab.close_code) == ([], frames.GOING_AWAY)


async def test_a_new_socket_still_sees_a_running_reply_through(tabs, ada, ollama, begin_to_stop):
    ollama.reply("Once upon ", gate := Gate(), "a time")
    first = await tabs.open(ada)
    await first.post("send", text="A story")
    await first.until("Once upon")
    begin_to_stop()
    second = await tabs.open(ada, first.chat_id)
    gate.open()
    assert await second.until_closed() == frames.GOING_AWAY
    assert "a time" in second.received
