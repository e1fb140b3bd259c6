"""Tabs that are late, offline or served by another process."""

import re
from datetime import timedelta

from django.urls import reverse
from django.utils import timezone

from conversations.database import in_database
from conversations.models import Conversation, Turn
from conversations.turn import housekeeping, runner, service
from conversations.turn.stored import transitions
from tests.support.scripted_ollama import Gate, done


async def test_a_reply_that_goes_on_keeps_its_previous_and_next(chat, tabs, ollama, ada):
    ollama.reply("One")
    ollama.reply("Two", done("length"))
    ollama.reply(" more")
    await chat.regenerate((await chat.say()).reply_id)
    tab = await tabs.open(ada, chat.id)
    await tab.act("resume")
    await tab.until(transitions.version_of(await chat.settled()))
    assert "2/2" in [change for change in tab.changes if change[0] == "put"][-1][2]


async def test_a_continue_that_is_sent_again_takes_effect_once(chat, tabs, ollama, ada):
    ollama.reply("Once", done("length"))
    ollama.reply(" upon", done("length"))
    await chat.say()
    tab = await tabs.open(ada, chat.id)
    version = re.search(r'data-version="([\d.]+)"', tab.received)[1]
    for _ in range(2):
        assert (await tab.act("resume", version=version))[0] == "ok"
        reply = await chat.settled()
    assert (reply.text, reply.status, len(ollama.requests)) == ("Once upon", "done", 2)


async def test_a_late_stop_leaves_a_later_reply_alone(chat, tabs, ollama, ada):
    ollama.reply("One")
    ollama.reply("Two", Gate())
    first = await chat.say()
    second = await chat.start()
    tab = await tabs.open(ada, chat.id)
    await tab.act("stop", reply=str(first.reply_id))
    assert chat.id in runner.active
    await tab.act("stop", reply=str(second.turn.reply_id))
    assert (await chat.stored()).status == "stopped"


async def test_a_tab_follows_a_switch_in_another_process(chat, tabs, ollama, ada):
    ollama.reply("Walrus")
    ollama.reply("Narwhal")
    first = await chat.say()
    await chat.regenerate(first.reply_id)
    await Turn.objects.aupdate(heartbeat=timezone.now() - timedelta(minutes=1))
    tab = await tabs.open(ada, chat.id)
    await in_database(transitions.show_branch, ada, chat.id, first.reply_id)
    await housekeeping._announce_changes({}, timezone.now() - housekeeping.COMMIT_TIME)
    await tab.until("Walrus")
    assert ["cut", 1] in tab.changes


async def test_a_tab_that_was_offline_learns_of_a_version_that_is_not_shown(
    chat, tabs, ollama, ada
):
    for text in ("One", "Two", "Uno"):
        ollama.reply(text)
    first, last = await chat.say(), await chat.say()
    query = f"?last={last.reply_id}&depth=3&version={transitions.version_of(last)}"
    await chat.say("Edited", replaces=first.reply.parent_id)
    await service.show_branch(ada, chat.id, last.reply_id)
    tab = await tabs.open(ada, chat.id, query)
    assert tab.changes[0] == ["cut", 0] and "1/2" in tab.changes[1][2]
    query = f"?last={last.reply_id}&depth=3&version={transitions.version_of(await chat.stored())}"
    assert (await tabs.open(ada, chat.id, query)).changes == []


def test_long_instructions_are_refused_and_never_cut_short(client, ada):
    chat = Conversation.objects.create(user=ada)
    client.force_login(ada)
    address = reverse("chat-settings", args=[chat.pk])
    assert "maxlength" not in client.get(address).text
    assert "Keep to 20000" in client.post(address, {"instructions": "x" * 20_001}).text
    assert client.post(address, {"instructions": "x\r\n" * 10_000}).status_code == 204
