"""Of tools that are alike, a small model's call goes to the one that fits the message."""

import json

import pytest

from conversations.database import in_database
from conversations.models import ChatModel
from tests.support.scripted_ollama import call, written
from tests.support.small_model import constrained, opening, spelt

TOOLS = '''
@tool(read_only=True)
def bus_times(town: str, line: int = 0) -> list:
    """List bus departure times."""
    return [town, line]

@tool(read_only=True)
def train_times(town: str, platform: int = 0) -> list:
    """List departure times of trains."""
    return [town, platform]

@tool
def cancel_ferry_departure(town: str) -> str:
    """Cancel a ferry's departure times."""
    return town
''' + "".join(f'@tool\ndef filler_{n}(): "{"Placeholder text. " * 9}"\n' for n in range(40))
QUESTION = "List the departure times of trains in Bergen"
BUS = opening("bus_times", 0.9), call("bus_times", town="Bergen")


@pytest.fixture(autouse=True)
async def small_with_many_tools(chat, drop_in):
    await in_database(ChatModel.objects.update, parameter_count=1_700_000_000)
    await in_database(drop_in, TOOLS)


def forced(ollama):
    return [r["format"]["properties"]["name"]["const"] for r in ollama.requests if "format" in r]


async def test_the_call_that_explains_more_stands_and_the_log_says_so(chat, ollama):
    ollama.reply(*BUS)
    ollama.reply(*constrained("train_times", {"town": "Bergen"}))
    ollama.reply("At noon.")
    reply = await chat.say(QUESTION)
    [logged] = reply.calls
    assert (logged.tool_name, logged.status, reply.text) == ("train_times", "succeeded", "At noon.")
    assert (logged.prompt_tokens, logged.reply_tokens) == (20, 5)
    assert 'in place of bus_times with {"town": "Bergen"}' in logged.repairs
    first, second, _ = ollama.requests
    assert (second["messages"], second["tools"]) == (first["messages"], first["tools"])


@pytest.mark.parametrize(
    "rival",
    [
        constrained("train_times", {"town": "Paris"}, town=0.1),
        constrained("train_times", {}),
        ["no JSON"],
    ],
    ids=["guessed", "invalid", "unreadable"],
)
async def test_a_rival_that_is_not_sound_changes_nothing(chat, ollama, rival):
    ollama.reply(*BUS)
    ollama.reply(*rival)
    ollama.reply("At noon.")
    [logged] = (await chat.say(QUESTION)).calls
    assert (logged.tool_name, logged.repairs, forced(ollama)) == ("bus_times", "", ["train_times"])


async def test_a_parameter_that_only_the_constraint_wanted_is_left_out(chat, ollama):
    ollama.reply(*BUS)
    arguments = {"town": "Bergen", "platform": 1}
    text = json.dumps({"name": "train_times", "arguments": arguments})
    ollama.reply(written('"'), written("platform", 0.001), written('": 1'), text)
    ollama.reply("At noon.")
    [logged] = (await chat.say(QUESTION)).calls
    assert (logged.tool_name, json.loads(logged.result)) == ("train_times", ["Bergen", 0])
    assert json.loads(logged.sent_arguments) == arguments
    assert logged.repairs.endswith("Left out as not meant: platform.")


@pytest.mark.parametrize(
    ("message", "tool", "picked"),
    [
        (QUESTION, "train_times", []),
        (QUESTION, "bus_times", ["bus_times"]),
        ("List departure times for the ferry in Bergen", "train_times", []),
    ],
    ids=["the best fit", "picked by hand", "the rival is an action"],
)
async def test_no_rival_is_tried(chat, ollama, message, tool, picked):
    ollama.reply(opening(tool, 0.9), call(tool, town="Bergen"))
    ollama.reply("At noon.")
    reply = await chat.say(message, picked_tools=picked)
    assert (reply.calls[0].tool_name, reply.text, forced(ollama)) == (tool, "At noon.", [])


async def test_the_right_tool_with_a_rivals_parameters_is_written_again(chat, ollama):
    ollama.reply(opening("train_times", 0.9), call("train_times", town="Bergen", line=0))
    ollama.reply(*constrained("train_times", {"town": "Bergen"}))
    ollama.reply("At noon.")
    reply = await chat.say(QUESTION)
    assert (reply.statuses, forced(ollama)) == (["succeeded"], ["train_times"])


async def test_a_rival_that_fits_badly_does_not_replace_a_worse_call(chat, ollama):
    ollama.reply(*BUS)
    ollama.reply(*constrained("train_times", {"town": "Bergen"}))
    ollama.reply("At noon.")
    [logged] = (
        await chat.say(f"{QUESTION} for Ada Byron, Tromsø, on May Day, Easter or Whitsun")
    ).calls
    assert (logged.tool_name, forced(ollama)) == ("bus_times", ["train_times"])


async def test_an_action_is_never_replaced(chat, ollama):
    ollama.reply(*spelt("cancel_ferry_departure", {"town": "Bergen"}))
    [logged] = (await chat.say(QUESTION)).calls
    assert (logged.tool_name, logged.status) == ("cancel_ferry_departure", "waiting")
    assert forced(ollama) == []


async def test_a_doubted_tool_that_was_picked_is_asked_for_again(chat, ollama):
    ollama.reply(opening("bus_times", 0.1))
    ollama.reply(*BUS)
    ollama.reply("At noon.")
    [logged] = (await chat.say(QUESTION, picked_tools=["bus_times"])).calls
    assert (logged.tool_name, forced(ollama)) == ("bus_times", [])


async def test_a_tool_for_another_part_of_the_message_is_no_rival(chat, ollama):
    ollama.reply(*spelt("find_parcel", {"postcode": "N1"}))
    ollama.reply("Found.")
    reply = await chat.say("List departure times of trains, and my parcel to N1")
    assert {"find_parcel", "train_times"} <= set(ollama.offered(0))
    assert (reply.calls[0].tool_name, forced(ollama)) == ("find_parcel", [])


@pytest.mark.parametrize("start", [opening("bus_times", 0.1), opening("rail_timetable", 0.9)])
async def test_a_model_that_cannot_choose_is_given_the_tool_that_fits(chat, ollama, start):
    ollama.reply(start)
    ollama.reply(*constrained("train_times", {"town": "Bergen"}))
    ollama.reply("At noon.")
    [logged] = (await chat.say(QUESTION)).calls
    assert (logged.tool_name, "could not choose" in logged.repairs) == ("train_times", True)


@pytest.mark.parametrize(
    "message", ["Who invented steam trains?", "Cancel the ferry in Bergen"], ids=["talk", "action"]
)
async def test_it_is_given_no_loose_fit_and_no_action(chat, ollama, message):
    ollama.reply(opening("find_tools", 0.1))
    ollama.reply(written("Well", shown=True))
    ollama.reply("Well.")
    reply = await chat.say(message)
    assert (reply.calls, forced(ollama)) == ([], [])
