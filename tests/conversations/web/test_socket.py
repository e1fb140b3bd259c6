import asyncio
import re
import uuid

import pytest
from asgiref.sync import sync_to_async
from django.contrib.auth.models import User

from conversations.models import Conversation, Message, Turn
from conversations.turn import hub, runner, service
from conversations.web.entry import new_chat_id
from conversations.web.live import feed, frames, screen
from tests.support.scripted_ollama import BREAK, MODEL, Gate, call, thinking
from tools.models import ToolCall

DONE = 'data-status="done"'


async def run_turn(user, chat_id, text="Hi"):
    turn = await service.send(
        service.Sender(user, "terminal"), chat_id, service.Draft(uuid.uuid4(), text)
    )
    await turn.task


async def test_a_message_is_stored_with_its_time_zone_and_picked_tools(tabs, ollama, ada):
    ollama.reply("Hello")
    tab = await tabs.open(ada)
    answer = await tab.act("send", text="Hi", time_zone="Asia/Seoul", picked_tools=["calculate"])
    await tab.until(DONE)
    assert answer[0] == "ok"
    assert (await Message.objects.aget(pk=answer[1])).time_zone == "Asia/Seoul"
    assert (await Turn.objects.aget()).picked_tools == ["calculate"]


async def test_a_message_that_is_sent_again_after_a_reconnect_is_stored_once(tabs, ollama, ada):
    ollama.reply("Hello")
    first = await tabs.open(ada)
    _, message_id = await first.act("send", text="Hi")
    second = await tabs.open(ada, first.chat_id)
    assert await second.act("send", id=message_id, text="Hi") == ["ok", message_id]
    await second.until(DONE)
    assert await Message.objects.filter(role="user").acount() == len(ollama.requests) == 1


async def test_a_late_tab_gets_each_word_once(tabs, ollama, ada):
    ollama.reply(thinking("alpha "), thinking("beta"), "gamma ", gate := Gate(), "delta")
    first = await tabs.open(ada)
    await first.act("send", text="Hi")
    await first.until("gamma")
    second = await tabs.open(ada, first.chat_id)
    gate.open()
    for tab in (first, second):
        await tab.until(DONE)
        words = re.findall("alpha|beta|gamma|delta", tab.received)
        assert words == ["alpha", "beta", "gamma", "delta"]


async def test_more_text_costs_no_template_and_no_query(tabs, ollama, ada, monkeypatch):
    ollama.reply("alpha ", middle := Gate(), *["two "] * 200, "three", Gate())
    tab = await tabs.open(ada)
    await tab.act("send", text="Hi")
    await tab.until("alpha")
    frames_before = len(tab.frames)
    monkeypatch.setattr(screen, "render_to_string", None)
    monkeypatch.setattr(feed, "in_database", None)
    middle.open()
    await tab.until("three")
    assert tab.received.count("two") == 200
    assert len(tab.frames) - frames_before < 50


async def test_a_page_that_is_up_to_date_is_sent_nothing(tabs, ollama, ada):
    ollama.reply("Hello")
    await run_turn(ada, chat_id := uuid.uuid4())
    first = await tabs.open(ada, chat_id)
    version = re.search(r'data-version="([\d.]+)"', first.received)[1]
    last = re.findall(r'id="m-([\w-]+)"', first.received)[-1]
    assert (await tabs.open(ada, chat_id, f"?last={last}&depth=1&version={version}")).frames == [
        [1]
    ]
    assert "Hello" in (await tabs.open(ada, chat_id, "?depth=1&version=")).received


async def test_a_page_that_is_far_behind_gets_a_gap_and_the_last_messages(tabs, ada, store_chat):
    chat = await sync_to_async(store_chat)(ada, exchanges=20)
    tab = await tabs.open(ada, chat.pk, "?depth=1&version=")
    assert 'data-depth="2" data-before="28"' in tab.changes[0][2]
    assert re.findall(r"Answer (\d+)", tab.received) == [str(n) for n in range(14, 20)]


async def test_a_browser_that_reads_nothing_holds_up_no_turn_and_catches_up(
    tabs, ollama, ada, monkeypatch
):
    monkeypatch.setattr(frames, "RECEIPT_EVERY", 5000)
    monkeypatch.setattr(frames, "MOST_UNREAD", 5000)
    ollama.reply("word " * 1000, gate := Gate(), "ending")
    ollama.reply("Second")
    tab = await tabs.open(ada)
    await tab.post("send", text="Hi")
    await tab.until('"receipt"')
    turn = runner.active[tab.chat_id]
    gate.open()
    await turn.task
    await run_turn(ada, tab.chat_id)
    assert await tab.socket.receive_nothing(0.15)
    await tab.post("receipt", token=tab.changes[-1][1])
    await tab.until("Second")
    assert tab.received.count("word") == 1000
    assert tab.received.count("ending") == 1


async def test_a_closed_tab_stops_listening_and_its_turn_goes_on(tabs, ollama, ada):
    ollama.reply("Hel", gate := Gate(), "lo")
    tab = await tabs.open(ada)
    await tab.act("send", text="Hi")
    turn = runner.active[tab.chat_id]
    await tabs.opened.pop().socket.disconnect()
    gate.open()
    await turn.task
    assert turn.turn.status == "done"
    assert not hub.watched_chats()


async def test_a_retry_takes_the_broken_text_off_the_page(tabs, ollama, ada):
    ollama.reply("Broken", BREAK)
    ollama.reply("Whole")
    tab = await tabs.open(ada)
    await tab.act("send", text="Hi")
    await tab.until("Retry")
    broken = re.search(r'id="(p-[^"]+)"', tab.received)[1]
    await tab.act("resume")
    await tab.until("Whole")
    assert ["remove", broken] in tab.changes


@pytest.fixture
def slow_and_asking_tools(shared_db, drop_in):
    drop_in('''
        import asyncio

        @tool(read_only=True)
        async def crawl(context: ToolContext) -> str:
            """Take a long time."""
            context.progress("Page 3 of 9")
            await asyncio.sleep(60)
            return ""

        @tool
        def book() -> str:
            """Book it."""
            return "Booked"
    ''')


async def test_a_running_call_shows_its_progress(slow_and_asking_tools, tabs, ollama, ada):
    ollama.reply(call("crawl"))
    tab = await tabs.open(ada)
    await tab.act("send", text="Hi")
    await tab.until("Page 3 of 9")
    await tab.act("stop")
    await tab.until('data-call-status="stopped"')


async def test_a_new_message_expires_the_waiting_card(slow_and_asking_tools, tabs, ollama, ada):
    ollama.reply(call("book"))
    ollama.reply("Fine")
    tab = await tabs.open(ada)
    await tab.act("send", text="Book")
    await tab.until('data-status="waiting"')
    await tab.act("send", text="Never mind")
    await tab.until(DONE)
    assert 'data-call-status="expired"' in tab.received
    assert (await ToolCall.objects.aget()).status == "expired"


async def test_typing_warms_the_chosen_model(tabs, ada, monkeypatch):
    warmed = asyncio.Queue()
    monkeypatch.setattr(service, "warm_up", lambda *arguments: warmed.put(arguments))
    tab = await tabs.open(ada)
    await tab.post("typing", model=MODEL)
    assert await asyncio.wait_for(warmed.get(), 10) == (ada, tab.chat_id, MODEL)


async def test_nobody_listens_to_another_users_chat(tabs, ada, bob, store_chat):
    chat = await sync_to_async(store_chat)(ada)
    for chat_id in (chat.pk, new_chat_id(ada), uuid.uuid4()):
        tab = await tabs.open(bob, chat_id)
        assert (tab.close_code, tab.frames) == (frames.NO_SUCH_CHAT, [])
        await tab.post("send", text="Hi")
    assert await Message.objects.acount() == 2


async def test_a_socket_closes_when_its_id_becomes_someone_elses_chat(tabs, ollama, ada, bob):
    ollama.reply("Secret")
    tab = await tabs.open(bob)
    await run_turn(ada, tab.chat_id)
    assert await tab.until_closed() == frames.NO_SUCH_CHAT
    assert tab.changes == []


async def test_a_visitor_who_is_not_signed_in_is_turned_away(tabs, ada):
    assert (await tabs.open(None, new_chat_id(ada))).close_code == frames.SIGNED_OUT


@pytest.mark.parametrize("change", [{"is_active": False}, {"password": "another"}])
async def test_an_action_checks_the_account_again(tabs, ada, change):
    tab = await tabs.open(ada)
    await User.objects.aupdate(**change)
    await tab.post("send", text="Hi")
    assert await tab.until_closed() == frames.SIGNED_OUT
    assert not await Conversation.objects.aexists()


async def test_a_signed_out_tab_sees_no_later_turn(tabs, ollama, ada):
    ollama.reply("Secret")
    tab = await tabs.open(ada)
    await tab.client.alogout()
    await run_turn(ada, tab.chat_id)
    assert await tab.until_closed() == frames.SIGNED_OUT
    assert tab.changes == []


async def test_deleting_a_chat_closes_its_sockets(tabs, ada, store_chat):
    chat = await sync_to_async(store_chat)(ada)
    tab = await tabs.open(ada, chat.pk)
    await service.delete(ada, chat.pk)
    assert await tab.until_closed() == frames.NO_SUCH_CHAT


async def test_bad_input_is_refused_by_its_cause_and_the_socket_lives_on(tabs, ollama, ada):
    tab = await tabs.open(ada, query="?depth=%C2%B2")
    for text in ["{", "[]", "null", "[" * 100_000, "9" * 5000]:
        await tab.socket.send_to(text)
        assert "JSON object" in (await tab.answer())[2]
    await tab.socket.send_to(bytes_data=b"\xff")
    assert "JSON object" in (await tab.answer())[2]
    for kind, fields, cause in [
        ("dance", {}, "type"),
        (["send"], {}, "type"),
        ("\ud800", {}, "could not read"),
        ("send", {}, "text: Field required"),
        ("send", {"text": 5}, "text: Input should be a valid string"),
        ("send", {"text": "Hi", "id": "x"}, "id: Input should be a valid UUID"),
        ("send", {"text": " \n"}, "empty"),
        ("send", {"text": "x" * 200_001}, "at most 200,000"),
        ("send", {"text": "Hi", "model": "other"}, "not available"),
        ("send", {"text": "Hi", "model": "a\0"}, "model:"),
        ("send", {"text": "Hi", "picked_tools": ["\ud800"]}, "picked_tools.0:"),
        ("decide", {"call": str(uuid.uuid4()), "choice": "maybe"}, "choice:"),
        ("stop", {}, "no such chat"),
    ]:
        sent_id = await tab.post(kind, **fields)
        outcome, answered_id, reason = await tab.answer()
        assert (outcome, answered_id) == ("refused", sent_id)
        assert cause in reason
    ollama.reply("Hello")
    assert (await tab.act("send", text="Hi \ud800", time_zone="../x"))[0] == "ok"
    await tab.until(DONE)
