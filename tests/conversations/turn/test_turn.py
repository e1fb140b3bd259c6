"""A turn from end to end: text, calls, failures, Stop, and the lease."""

import asyncio
import uuid
from dataclasses import replace
from datetime import timedelta

import pytest
from django.utils import timezone

from conversations.backends import ollama as backend
from conversations.database import in_database
from conversations.models import Conversation, Message, Turn
from conversations.provisioning import ollama_process
from conversations.turn import asking, events, housekeeping, runner, service
from tests.support.scripted_ollama import BREAK, MODEL, Gate, HttpError, call, thinking
from tools.models import AccessRule, CatalogTool, ToolCall


async def test_a_reply_is_streamed_and_stored_in_order(chat, ollama):
    ollama.reply(thinking("Hm."), "Let me ", "add.", call("add", a=1, b=2))
    ollama.reply("It is\u0085 3.")
    reply = await chat.say("1 + 2?")
    assert reply.status == "done"
    assert [(part.kind, part.text) for part in reply.parts] == [
        ("thinking", "Hm."),
        ("text", "Let me add."),
        ("call", ""),
        ("text", "It is\u0085 3."),
    ]
    [logged] = reply.calls
    assert (logged.username, logged.model, logged.interface) == ("ada", MODEL, "browser")
    assert (logged.status, logged.result, logged.prompt_tokens) == ("succeeded", "3", 20)
    assert ollama.requests[1]["messages"][-1]["content"] == "3"
    assert (reply.prompt_tokens, reply.reply_tokens) == (40, 10)


async def test_each_request_extends_the_one_before(chat, ollama):
    ollama.reply(call("add", b=2, a=1))
    ollama.reply("3")
    ollama.reply("Bye")
    await chat.say("1 + 2?")
    await chat.say("Thanks")
    for earlier, later in zip(ollama.requests, ollama.requests[1:], strict=False):
        assert later["messages"][: len(earlier["messages"])] == earlier["messages"]
        assert later | {"messages": None} == earlier | {"messages": None}


async def test_a_message_sent_twice_is_stored_once(chat, ollama):
    ollama.reply("Hi")
    message_id = uuid.uuid4()
    await asyncio.gather(
        *(service.send(chat.sender, chat.id, service.Draft(message_id, "Hi")) for _ in "12")
    )
    await chat.settled()
    assert await in_database(Message.objects.count) == 2
    assert len(ollama.requests) == 1


async def test_nobody_acts_on_another_users_chat(chat, ollama, bob):
    ollama.reply(call("pay", amount=5))
    [asked] = (await chat.say()).calls
    intruder = service.Sender(bob, "browser")
    for attempt in (
        service.send(intruder, chat.id, service.Draft(uuid.uuid4(), "Hi")),
        service.decide(intruder, chat.id, asked.pk, "approve"),
        service.resume(intruder, chat.id),
        service.stop(bob, chat.id),
        service.delete(bob, chat.id),
    ):
        with pytest.raises(service.Refused, match="no such chat"):
            await attempt
    assert (await chat.stored()).status == "waiting"


@pytest.mark.parametrize(("text", "cause"), [(" \n", "empty"), ("x" * 200_001, "at most 200,000")])
async def test_a_bad_message_is_refused_with_its_cause(chat, text, cause):
    with pytest.raises(service.Refused, match=cause):
        await chat.say(text)


async def test_calls_of_a_round_run_side_by_side(chat, ollama, drop_in):
    source = '''
        import threading
        everyone = threading.Barrier(4, timeout=20)

        @tool(read_only=True)
        def meet(name: int) -> int:
            """Wait for the others."""
            everyone.wait()
            return name
        '''
    await in_database(drop_in, source)
    ollama.reply(*(call("meet", name=number) for number in range(4)))
    ollama.reply("Met.")
    assert [each.result for each in (await chat.say()).calls] == ["0", "1", "2", "3"]


@pytest.mark.parametrize(
    ("body", "status", "error"),
    [
        ("raise ToolError('No such depot.')", "failed", "No such depot."),
        ("1 / 0", "failed", "ZeroDivisionError: division by zero"),
        ("sys.exit(3)", "failed", "SystemExit: 3"),
        ("return 'x' * 6_000_000", "failed", "longer than 5,000,000"),
        ("raise ValueError('a\\0b\\ud800')", "failed", "ValueError: a\ufffdb\ufffd"),
        ("{pause}(2)", "timed_out", "within 0.5 seconds"),
    ],
)
@pytest.mark.parametrize("kind", ["def", "async def"])
async def test_a_tools_failure_is_a_result(chat, ollama, drop_in, kind, body, status, error):
    body = body.format(pause="time.sleep" if kind == "def" else "await asyncio.sleep")
    source = f"import asyncio, sys, time\n@tool(read_only=True)\n{kind} risky():\n 'Try.'\n {body}"
    await in_database(drop_in, source)
    if status == "timed_out":
        await in_database(CatalogTool.objects.filter(name="risky").update, timeout=0.5)
    ollama.reply(call("risky"))
    ollama.reply("Sorry.")
    reply = await chat.say()
    assert (reply.status, reply.statuses) == ("done", [status])
    assert error in ollama.requests[1]["messages"][-1]["content"]


def deny(user, name):
    AccessRule.objects.create(user=user, tool=CatalogTool.objects.get(name=name), allow=False)


async def test_a_denied_tool_is_neither_offered_nor_run(chat, ollama, ada):
    await in_database(deny, ada, "add")
    ollama.reply(call("add", a=1, b=2))
    ollama.reply("I may not.")
    assert (await chat.say()).statuses == ["denied"]
    assert "add" not in ollama.offered(0)


async def test_a_deny_in_mid_turn_holds(chat, ollama, ada):
    ollama.reply(gate := Gate(), call("add", a=1, b=2))
    ollama.reply("I may not.")
    await chat.start()
    await chat.until(gate.reached.is_set)
    await in_database(deny, ada, "add")
    gate.open()
    assert (await chat.settled()).statuses == ["denied"]
    assert "add" in ollama.offered(0)
    assert "add" not in ollama.offered(1)


async def test_stop_closes_the_request_and_continue_goes_on(chat, ollama):
    ollama.reply("Once upon", gate := Gate())
    await chat.start()
    await chat.until(lambda: chat.heard(events.TextAdded))
    await service.stop(chat.sender.user, chat.id)
    reply = await chat.settled()
    assert (reply.status, reply.text) == ("stopped", "Once upon")
    await chat.until(gate.abandoned.is_set)
    ollama.reply(" a time.")
    reply = await chat.resume()
    assert (reply.status, reply.text) == ("done", "Once upon a time.")
    assert ollama.requests[1]["messages"][-2]["content"] == "Once upon"


async def test_a_reply_is_saved_as_it_streams_and_stopped_from_another_process(chat, ollama):
    ollama.reply("Once upon", Gate())
    await chat.start()
    async with asyncio.timeout(30):
        while (await chat.stored()).text != "Once upon":  # noqa: ASYNC110
            await asyncio.sleep(0.05)
    await in_database(Turn.objects.update, stop_requested=True)
    assert (await chat.settled()).status == "stopped"


@pytest.mark.parametrize("ending", [BREAK, {"error": "out of memory"}])
async def test_a_broken_stream_keeps_its_text_until_a_retry_has_more(chat, ollama, ending):
    ollama.reply(call("add", a=1, b=2))
    ollama.reply("It is", ending)
    reply = await chat.say()
    assert (reply.status, reply.text) == ("failed", "It is")
    assert "broke off" in reply.error or "out of memory" in reply.error
    ollama.reply(HttpError(503, "busy"))
    assert (await chat.resume()).text == "It is"
    ollama.reply("Three.")
    reply = await chat.resume()
    assert (reply.status, reply.text, reply.statuses) == ("done", "Three.", ["succeeded"])
    assert ollama.requests[-1]["messages"][-1]["role"] == "tool"


async def test_a_call_from_a_stream_that_broke_does_not_run(chat, ollama):
    ollama.reply(call("add", a=1, b=2), BREAK)
    reply = await chat.say()
    assert (reply.status, reply.calls) == ("failed", [])


async def test_ollama_down_says_so_and_keeps_the_message(chat, settings):
    settings.OLLAMA_HOST = "http://127.0.0.1:0"
    assert "Ollama is not answering" in (await chat.say("Keep me")).error
    assert await in_database(Message.objects.filter(text="Keep me").exists)


async def test_an_ollama_that_is_callboards_to_start_is_started(chat, ollama, monkeypatch):
    async def start():
        client._client.base_url = ollama.url
        return True

    monkeypatch.setattr(ollama_process, "ensure_running", start)
    client = backend.client()
    client._client.base_url = "http://127.0.0.1:0"
    ollama.reply("Up.")
    assert (await chat.say()).text == "Up."


async def test_a_missing_model_says_so(chat, ollama):
    ollama.models.clear()
    assert f"{MODEL} is not installed" in (await chat.say()).error


async def test_a_model_that_is_loading_says_so(chat, ollama, monkeypatch):
    monkeypatch.setattr(asking, "QUIET_SECONDS", 0.01)
    ollama.loaded.clear()
    ollama.reply(gate := Gate(), "Hi")
    await chat.start()
    await chat.until(lambda: any("loading" in each.note for each in chat.heard(events.Activity)))
    gate.open()
    assert (await chat.settled()).text == "Hi"
    assert chat.heard(events.Activity)[-1].note == ""


async def test_typing_loads_the_model_with_the_options_of_a_turn(chat, ollama):
    await service.warm_up(chat.sender.user, chat.id, MODEL)
    await chat.until(lambda: ollama.loads)
    ollama.reply("Hi")
    await chat.say()
    for key in ("options", "shift", "keep_alive"):
        assert ollama.loads[0][key] == ollama.requests[0][key]


async def test_the_queue_is_fair_bounded_and_shows_places(chat, ollama, bob, settings):
    settings.QUEUE_LIMIT = 2
    ollama.reply(gate := Gate(), "first")
    ollama.reply("second")
    ollama.reply("third")
    again, bobs, refused = (replace(chat, id=uuid.uuid4()) for _ in range(3))
    bobs.sender = service.Sender(bob, "browser")
    await chat.start()
    await chat.until(gate.reached.is_set)
    waiting = [await again.start(), await bobs.start()]
    await chat.until(lambda: "number 1" in waiting[1].reply.activity)
    assert "number 2" in waiting[0].reply.activity
    assert "queue is full" in (await refused.say()).error
    gate.open()
    assert ((await bobs.settled()).text, (await again.settled()).text) == ("second", "third")


async def test_only_an_expired_lease_is_interrupted_and_its_owner_writes_no_more(chat, ollama):
    ollama.reply(gate := Gate(), call("add", a=1, b=2))
    await chat.start()
    await chat.until(gate.reached.is_set)
    await housekeeping.sweep()
    assert (await chat.stored()).is_owned

    def expire():
        Turn.objects.update(heartbeat=timezone.now() - timedelta(minutes=1))
        housekeeping.end_dead_turns()

    await in_database(expire)
    gate.open()
    assert (await chat.settled()).status == "interrupted"
    assert await in_database(ToolCall.objects.count) == 0
    ollama.reply("Back.")
    assert (await chat.resume()).text == "Back."


async def test_an_interrupted_action_has_an_unknown_outcome_and_never_reruns(chat, ollama, drop_in):
    source = "import asyncio\n@tool\nasync def launch():\n 'Go.'\n await asyncio.sleep(60)"
    await in_database(drop_in, source)
    await in_database(CatalogTool.objects.update, approval="never")
    ollama.reply(call("launch"))
    await chat.start()
    await chat.until(lambda: chat.heard(events.CallChanged))
    await runner.interrupt_all()
    assert (await chat.stored()).status == "interrupted"
    ollama.reply("Please check.")
    assert (await chat.resume()).statuses == ["interrupted"]
    assert "not known whether" in ollama.requests[1]["messages"][-1]["content"]


async def test_the_log_outlives_a_chat_until_its_time_is_up(chat, ollama, ada):
    ollama.reply(call("add", a=1, b=2))
    ollama.reply("3")
    assert (await chat.say()).calls[0].expires_at is None

    def check():
        ada.delete()
        housekeeping.purge_expired_calls()
        logged = ToolCall.objects.get()
        assert (logged.username, Conversation.objects.count()) == ("ada", 0)
        assert (logged.expires_at - timezone.now()).days == 89
        ToolCall.objects.update(expires_at=timezone.now())
        housekeeping.purge_expired_calls()
        assert not ToolCall.objects.exists()

    await in_database(check)
