import re
from datetime import date

from conversations.database import in_database
from conversations.models import ChatModel, Part
from conversations.turn.prompting import budget, tokens
from conversations.turn.transcript import Exchange, Transcript
from tests.support.scripted_ollama import HttpError, call
from tools.models import ToolCall

OVERFLOW = HttpError(400, "the input length exceeds the context length")
REPORT = '''
@tool(read_only=True)
def report(page: int = 0) -> str:
    """Write a long report."""
    return " ".join(f"word{n}" for n in range(20_000))
'''


def size(request):
    return sum(tokens.estimate(message["content"]) for message in request["messages"])


async def test_a_big_result_is_kept_whole_and_can_be_read_on(chat, ollama, drop_in):
    await in_database(drop_in, REPORT)
    ollama.reply(call("report"))
    ollama.reply("Long.")
    reply = await chat.say()
    whole = reply.calls[0].result
    assert whole.endswith("word19999")
    assert "only the start" in reply.notices
    assert "read_result" in ollama.offered()
    shown = ollama.requests[1]["messages"][-1]["content"]
    result_id, start = re.search(r'id "(\w+)" and start (\d+)', shown).groups()
    assert shown.startswith(whole[: int(start)] + "\n[")

    await in_database(ToolCall.objects.update, is_private=True)
    ollama.reply(call("read_result", id=result_id, start=int(start)))
    ollama.reply("Still long.")
    assert (await chat.say("Read on")).calls[0].is_private
    page = ollama.requests[-1]["messages"][-1]["content"]
    assert page.startswith(whole[int(start) : int(start) + 1000])
    assert f'id "{result_id}"' in page


async def test_old_rounds_give_way_first_and_every_call_keeps_a_result(chat, ollama, drop_in):
    await in_database(drop_in, REPORT)
    for page in range(6):
        ollama.reply(call("report", page=page))
    ollama.reply("Long.")
    await chat.say()
    results = [m["content"] for m in ollama.requests[-1]["messages"] if m["role"] == "tool"]
    assert len(results) == 6
    assert len(results[0]) < 400 < len(results[-1])
    assert size(ollama.requests[-1]) < 8192 - 2048


async def test_old_history_gives_way_in_large_steps_and_the_user_is_told(chat, ollama):
    await in_database(ChatModel.objects.update, context_size=4096)
    for number in range(24):
        ollama.reply("talk " * 100)
        reply = await chat.say(f"Question {number}")
    firsts = {request["messages"][1]["content"] for request in ollama.requests}
    assert 1 < len(firsts) <= 3
    assert max(map(size, ollama.requests)) < 3072
    assert f"first {reply.history_start} messages" in reply.notices
    last = ollama.requests[-1]
    assert (last["messages"][0]["role"], last["truncate"]) == ("system", False)
    assert (last["messages"][-1]["content"], bool(last["tools"])) == ("Question 23", True)


async def test_a_low_estimate_is_corrected_when_the_server_objects(chat, ollama):
    for _ in range(8):
        ollama.reply("talk " * 400)
        await chat.say()
    ollama.reply(OVERFLOW)
    ollama.reply("Fits.")
    reply = await chat.say()
    assert (reply.text, "left out" in reply.notices) == ("Fits.", True)
    assert size(ollama.requests[-1]) < size(ollama.requests[-2])


async def test_a_message_too_long_for_the_context_fails_and_harms_no_history(chat, ollama):
    ollama.reply("Noted.")
    await chat.say("My name is Ada")
    for _ in range(3):
        ollama.reply(OVERFLOW)
    assert "context" in (await chat.say("long " * 30_000)).error
    ollama.reply("Ada.")
    await chat.say("My name?")
    assert ollama.requests[-1]["messages"][1]["content"] == "My name is Ada"


def test_a_new_day_travels_with_its_message():
    def messages(*days):
        text = [Part(kind="text", round=0, text="Hi")]
        exchanges = [Exchange("Q", date(2027, 1, d), text, 2 * n) for n, d in enumerate(days)]
        model = ChatModel(context_size=8192)
        return budget.fit(Transcript(exchanges), model, 0, squeeze=1, can_read_on=True).messages

    assert messages(2, 3)[:3] == messages(2)
    assert "Sunday, 2027-01-03" in messages(2, 3)[3].content


def test_an_error_is_a_result_too():
    assert ToolCall(status="failed", error="No depot.").outcome == "Error: No depot."
