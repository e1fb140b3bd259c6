"""A refused message stays in the composer, to be sent as a new one. So it must not be stored."""

import pytest
from django.db import OperationalError

from conversations.turn import runner
from conversations.turn.stored import beginning
from conversations.web.live import feed, frames, rates
from tests.support.chat_socket import Tabs


@pytest.fixture
async def stored(model, ollama, ada):
    """A tab, and the id of a message that its chat holds."""
    tabs = Tabs()
    ollama.reply("Hello")
    tab = await tabs.open(ada)
    _, message_id = await tab.act("send", text="Hi")
    await tab.until('data-status="done"')
    yield tab, message_id
    await tabs.close()
    await runner.interrupt_all()


def fail(*_):
    raise OperationalError


@pytest.mark.parametrize(
    "obstacle", [(beginning, "begin", fail), (rates, "MESSAGES_PER_MINUTE", 0)], ids=["db", "rate"]
)
async def test_a_stored_message_is_never_refused_when_it_comes_again(stored, monkeypatch, obstacle):
    tab, message_id = stored
    monkeypatch.setattr(*obstacle)
    assert await tab.act("send", id=message_id, text="Hi") == ["ok", message_id]
    assert (await tab.act("send", text="Another"))[0] == "refused"


async def test_while_the_database_is_away_a_message_gets_no_answer(stored, monkeypatch):
    tab, message_id = stored
    monkeypatch.setattr(beginning, "begin", fail)
    monkeypatch.setattr(feed, "in_database", fail)
    await tab.post("send", id=message_id, text="Hi")
    assert await tab.until_closed() == frames.SERVER_ERROR
    assert not [change for change in tab.changes if change[0] == "refused"]
