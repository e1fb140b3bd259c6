import json

import openai
import pytest
from pydantic import BaseModel

from conversations.database import in_database
from conversations.models import ChatModel
from tests.support.scripted_ollama import call, done, written
from tools.models import ToolCall


class Place(BaseModel):
    city: str


class Book(BaseModel):
    to: Place
    seats: int
    note: str | None


def function(name, **properties):
    parameters = {"type": "object", "properties": properties, "required": list(properties)}
    return {
        "type": "function",
        "function": {"name": name, "parameters": parameters, "strict": True},
    }


# The catalog has a `pay` too.
TOOLS = [function("pay", amount={"type": "integer"}), openai.pydantic_function_tool(Book)]


def constrained(name, **arguments):
    return json.dumps({"name": name, "arguments": arguments})


def calls(choice):
    assert choice.finish_reason == "tool_calls"
    assert len({each.id for each in choice.message.tool_calls}) == len(choice.message.tool_calls)
    return [(c.function.name, json.loads(c.function.arguments)) for c in choice.message.tool_calls]


async def test_calls_come_back_mended_and_nothing_runs_or_is_logged(api, ollama, runs, stream):
    ollama.reply(
        "On it.", call("Pay", amount="5"), call("Book", to={"city": "Oslo"}, seats=1, note=None)
    )
    choice = await api.say(tools=TOOLS, stream=stream)
    booking = {"to": {"city": "Oslo"}, "seats": 1, "note": None}
    assert calls(choice) == [("pay", {"amount": 5}), ("Book", booking)]
    assert choice.message.content == "On it."
    assert ollama.offered() == ["pay", "Book"]
    shown = ollama.requests[0]["tools"][1]["function"]["parameters"]["properties"]
    assert shown["to"]["required"] == ["city"]
    assert {"type": "null"} in shown["note"]["anyOf"]
    assert (runs, await in_database(ToolCall.objects.count)) == ([], 0)


async def test_a_call_written_as_text_is_recovered_and_never_shown(api, ollama, stream):
    ollama.reply("<tool_", "call>", constrained("pay", amount=5), "</tool_call>")
    choice = await api.say(tools=TOOLS, stream=stream)
    assert (calls(choice), choice.message.content) == ([("pay", {"amount": 5})], None)


async def test_an_invalid_call_is_written_again_beside_the_valid_ones(api, ollama):
    ollama.reply(call("pay", amount=1), call("pay", amount="lots"))
    ollama.reply(constrained("pay", amount=2))
    assert calls(await api.say(tools=TOOLS)) == [("pay", {"amount": 1}), ("pay", {"amount": 2})]


async def test_each_of_several_invalid_calls_is_written_again(api, ollama):
    ollama.reply(call("pay", amount=1), call("pay", amount="lots"), call("pay", amount="more"))
    ollama.reply(constrained("pay", amount=2))
    ollama.reply(constrained("pay", amount=3))
    choice = await api.say(tools=TOOLS)
    assert calls(choice) == [("pay", {"amount": amount}) for amount in (1, 2, 3)]
    assert choice.message.content is None


async def test_the_note_of_a_call_left_out_stays_out_of_a_formatted_answer(api, ollama):
    ollama.reply(call("pay", amount=1), call("refund", amount=1))
    choice = await api.say(tools=TOOLS, response_format={"type": "json_object"})
    assert (calls(choice), choice.message.content) == ([("pay", {"amount": 1})], None)
    assert choice.message.reasoning_content.startswith("A call to refund was left out.")


@pytest.mark.parametrize("again", [constrained("pay", amount=1), '{"name": "none"}', "Paid!"])
async def test_a_call_that_cannot_be_mended_is_named_beside_the_valid_ones(api, ollama, again):
    ollama.reply(call("pay", amount=1), call("pay", amount="lots"))
    ollama.reply(again)
    choice = await api.say(tools=TOOLS, stream=True)
    assert calls(choice) == [("pay", {"amount": 1})]
    assert choice.message.content.startswith("A call to pay was left out. Invalid arguments")
    assert "'lots'" in choice.message.content


@pytest.mark.parametrize("how", [{"tools": TOOLS}, {"tool_choice": "none"}])
async def test_a_catalog_tool_is_out_of_reach(api, ollama, how):
    ollama.reply(call("add", a=1, b=2))
    ollama.reply("I can't.")
    assert (await api.say(**how)).message.content == "I can't."
    assert "There is no tool named add" in ollama.requests[1]["messages"][-1]["content"]
    assert "add" not in ollama.offered(0)


async def test_every_tool_is_offered_however_many_there_are(api, ollama):
    many = [function(f"tool_{n}", text={"description": "word " * 50}) for n in range(200)]
    ollama.reply("Hi")
    await api.ask(tools=many)
    assert len(ollama.offered()) == 200


async def test_a_clients_own_loop_is_neither_bounded_nor_shortened(api, ollama):
    messages = [{"role": "user", "content": "Pay until I say so"}]
    for number in range(110):
        made = {"id": f"c{number}", "function": {"name": "pay", "arguments": '{"amount": 1}'}}
        messages.append({"role": "assistant", "tool_calls": [made]})
        messages.append({"role": "tool", "tool_call_id": f"c{number}", "content": "ok " * 4000})
    ollama.reply(call("pay", amount=1))
    assert calls(await api.say(messages, tools=TOOLS)) == [("pay", {"amount": 1})]
    results = [m["content"] for m in ollama.requests[0]["messages"] if m["role"] == "tool"]
    assert results == ["ok " * 4000] * 110


async def test_a_small_model_that_repeats_the_clients_call_is_made_to_answer(api, ollama):
    await in_database(ChatModel.objects.update, parameter_count=1_700_000_000)
    made = {"id": "c", "function": {"name": "pay", "arguments": '{"amount": 1}'}}
    ollama.reply(written('{"name": "pay"'), call("pay", amount=1))
    ollama.reply("Paid.")
    messages = [
        {"role": "user", "content": "Pay 1"},
        {"role": "assistant", "tool_calls": [made]},
        {"role": "tool", "tool_call_id": "c", "content": "ok"},
    ]
    choice = await api.say(messages, tools=TOOLS, stream=True)
    assert (choice.message.content, choice.finish_reason) == ("Paid.", "stop")


async def test_required_turns_prose_into_a_call_with_no_way_out(api, ollama, stream):
    ollama.reply("I would rather ", "talk.")
    ollama.reply(constrained("pay", amount=2))
    choice = await api.say(tools=TOOLS, tool_choice="required", stream=stream, stop="}")
    assert (calls(choice), choice.message.content) == ([("pay", {"amount": 2})], None)
    forced = ollama.requests[1]
    assert [c["properties"]["name"]["const"] for c in forced["format"]["anyOf"]] == ["pay", "Book"]
    assert "stop" not in forced["options"]


async def test_a_named_tool_is_the_only_one_that_can_come_back(api, ollama):
    ollama.reply(constrained("Book", to={"city": "Oslo"}, seats=1, note=None))
    ollama.reply(constrained("pay", amount=2))
    named = {"type": "function", "function": {"name": "pay"}}
    assert calls(await api.say(tools=TOOLS, tool_choice=named)) == [("pay", {"amount": 2})]
    assert len(ollama.requests[0]["format"]["anyOf"]) == 1


async def test_allowed_tools_narrow_the_offer(api, ollama):
    ollama.reply("Hi")
    allowed = {"mode": "auto", "tools": [{"type": "function", "function": {"name": "Book"}}]}
    await api.ask(tools=TOOLS, tool_choice={"type": "allowed_tools", "allowed_tools": allowed})
    assert ollama.offered() == ["Book"]


async def test_a_demanded_call_that_is_never_valid_is_an_error(api, ollama):
    for _ in range(3):
        ollama.reply(constrained("pay", amount="lots"))
    with pytest.raises(openai.InternalServerError, match=r"tool_choice.*'lots'"):
        await api.ask(tools=TOOLS, tool_choice="required", stream=True)


async def test_without_parallel_calls_only_the_first_comes_back(api, ollama):
    ollama.reply(call("pay", amount=1), call("pay", amount=2))
    assert calls(await api.say(tools=TOOLS, parallel_tool_calls=False)) == [("pay", {"amount": 1})]


async def test_a_call_that_is_cut_off_is_never_completed(api, ollama):
    ollama.reply('<tool_call>{"name": "pay", "arguments": {"amount": 10', done("length"))
    choice = await api.say(tools=TOOLS, max_tokens=9)
    assert (choice.finish_reason, choice.message.tool_calls) == ("length", None)


async def test_a_call_that_breaks_a_pattern_is_written_again(api, ollama):
    ollama.reply(call("echo", text="b"))
    ollama.reply(constrained("echo", text="aa"))
    tools = [function("echo", text={"type": "string", "pattern": "^a+$"})]
    assert calls(await api.say(tools=tools)) == [("echo", {"text": "aa"})]


@pytest.fixture
def small(api):
    ChatModel.objects.update(parameter_count=1_700_000_000)


def unsure_payment(amount):
    start = written('{"name": "pay", "arguments": {"amount":')
    return start, written(f" {amount}", 0.2), written("}}"), call("pay", amount=amount)


async def test_a_small_model_asks_for_a_value_that_it_could_only_guess(api, ollama, small, stream):
    ollama.reply(*unsure_payment(100))
    ollama.reply("How much?")
    choice = await api.say("Pay the bill", tools=TOOLS, stream=stream)
    assert (choice.message.content, choice.finish_reason) == ("How much?", "stop")
    assert not choice.message.tool_calls


@pytest.mark.parametrize(
    ("demand", "answer"),
    [
        ("required", unsure_payment(100)),
        ({"type": "function", "function": {"name": "pay"}}, [constrained("pay", amount=100)]),
    ],
)
async def test_a_demanded_call_is_not_withheld_as_a_guess(api, ollama, small, demand, answer):
    ollama.reply(*answer)
    choice = await api.say("Pay the bill", tools=TOOLS, tool_choice=demand)
    assert calls(choice) == [("pay", {"amount": 100})]


@pytest.mark.parametrize(("result", "answer"), [("42", "Found it."), ("ok", "You owe 42.")])
async def test_a_value_from_the_clients_history_is_no_guess(api, ollama, small, result, answer):
    made = {"id": "c", "function": {"name": "bill", "arguments": "{}"}}
    messages = [
        {"role": "user", "content": "What do I owe?"},
        {"role": "assistant", "tool_calls": [made]},
        {"role": "tool", "tool_call_id": "c", "content": result},
        {"role": "assistant", "content": answer},
        {"role": "user", "content": "Pay that"},
    ]
    ollama.reply(*unsure_payment(42))
    choice = await api.say(messages, tools=TOOLS)
    assert (calls(choice), choice.message.content) == ([("pay", {"amount": 42})], None)
