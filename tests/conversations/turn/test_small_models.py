"""A small model's first tokens tell a call that it means from one made out of habit."""

import json

import pytest

from conversations.database import in_database
from conversations.models import ChatModel
from conversations.turn import events
from conversations.turn.small_models.deciding import NO_CALL_NEEDED
from tests.support.scripted_ollama import Gate, HttpError, call, done, written
from tests.support.small_model import constrained, opening, spelt

SEARCH = '''
@tool(read_only=True)
def search_news(topic: str, days: int = 1, region: str = "") -> list:
    """Search the news."""
    return [topic, days, region]
'''


@pytest.fixture(autouse=True)
async def small(chat):
    await in_database(ChatModel.objects.update, parameter_count=1_700_000_000)


def shown(chat):
    return "".join(event.text for event in chat.heard(events.TextAdded))


async def test_an_unsure_call_gives_way_to_an_answer_with_the_same_prefix(chat, ollama):
    ollama.reply(opening("get_current_weather", 0.5), gate := Gate())
    ollama.reply("Canberra.")
    ollama.reply(written("Bye", shown=True))
    ollama.reply("Bye.")
    reply = await chat.say("What is the capital of Australia?")
    assert (reply.text, reply.calls) == ("Canberra.", [])
    await chat.until(gate.abandoned.is_set)
    probe, answer = ollama.requests
    assert probe["tools"] == answer["tools"]
    assert answer["messages"][-1]["content"].endswith(NO_CALL_NEEDED)
    assert "temperature" not in answer["options"]
    await chat.say("Thanks")
    assert ollama.requests[2]["messages"][:2] == answer["messages"]


@pytest.mark.parametrize(
    ("message", "probability", "picked"),
    [
        ("Do I need an umbrella?", 0.9, []),
        ("What time is it?", 0.55, []),
        ("Oslo", 0.3, ["get_current_time"]),
    ],
)
async def test_a_sure_or_well_founded_call_runs(chat, ollama, message, probability, picked):
    ollama.reply(opening("get_current_time", probability), call("get_current_time"))
    ollama.reply("Noon.")
    assert (await chat.say(message, picked_tools=picked)).statuses == ["succeeded"]
    assert len(ollama.requests) == 2


async def test_a_refusal_caused_by_the_tools_is_never_shown(chat, ollama):
    ollama.reply(written("This cannot be answered with the provided tools.", shown=True))
    ollama.reply("I am an assistant.")
    await chat.say("Hello, who are you?")
    assert shown(chat) == "I am an assistant."


async def test_an_honest_answer_stands(chat, ollama):
    ollama.reply(written("I", shown=True))
    ollama.reply("I can't check that.")
    assert (await chat.say("What is my bank balance?")).text == "I can't check that."


async def test_a_model_that_calls_even_when_told_not_to_answers_without_tools(chat, ollama):
    ollama.reply(opening("get_balance", 0.9))
    ollama.reply(call("get_current_weather", city="New York"))
    ollama.reply("I can't see your bank.")
    reply = await chat.say("What is my bank balance?")
    assert (reply.text, reply.calls) == ("I can't see your bank.", [])
    assert "tools" not in ollama.requests[2]


async def test_after_plain_talk_a_fitting_tool_is_pointed_out(chat, ollama):
    ollama.reply("Hello.")
    await chat.say("Hi")
    ollama.reply(written("Sorry", shown=True))
    ollama.reply(opening("get_current_time", 0.9), call("get_current_time", city="Oslo"))
    ollama.reply("Noon.")
    assert (await chat.say("What time is it in Oslo?")).statuses == ["succeeded"]
    assert "If get_current_time answers" in ollama.requests[2]["messages"][-1]["content"]


@pytest.mark.parametrize(
    ("second_try", "result"),
    [
        ({"days": 7, "region": "Europe"}, ["rain", 7, "Europe"]),
        ({"days": 30, "region": "Asia"}, ["rain", 1, ""]),
        ({"days": None, "region": "rain"}, ["rain", 1, ""]),
    ],
)
async def test_a_value_left_out_counts_only_if_the_user_gave_it(
    chat, ollama, drop_in, second_try, result
):
    await in_database(drop_in, SEARCH)
    ollama.reply(opening("search_news", 1), call("search_news", topic="rain"))
    ollama.reply(*constrained("search_news", {"topic": "rain"} | second_try))
    ollama.reply("Wet.")
    [logged] = (await chat.say("News on rain in the region Europe, last 7 days")).calls
    assert json.loads(logged.result) == result
    assert json.loads(logged.sent_arguments) == {"topic": "rain"}
    assert ("Asked again" in logged.repairs) == (result[1] == 7)
    first, second, _ = ollama.requests
    assert second["format"]["properties"]["arguments"]["properties"]["topic"] == {"const": "rain"}
    assert (second["messages"], second["tools"]) == (first["messages"], first["tools"])


@pytest.mark.parametrize(
    ("second_try", "days"),
    [
        ([call("search_news", topic="rain", days=7)], 7),
        (constrained("search_news", {"topic": "rain", "days": 7}, days=0.02), 1),
        ([HttpError(400, "tools can't go with a schema")], 1),
    ],
    ids=["parsed by the server", "implausible", "refused"],
)
async def test_a_second_look_never_costs_or_doubles_the_call(
    chat, ollama, drop_in, second_try, days
):
    await in_database(drop_in, SEARCH)
    ollama.reply(opening("search_news", 1), call("search_news", topic="rain"))
    ollama.reply(*second_try)
    ollama.reply("Wet.")
    [logged] = (await chat.say("News on rain, last 7 days")).calls
    assert json.loads(logged.result) == ["rain", days, ""]


@pytest.mark.parametrize(("end", "region"), [(0.7, "Chile"), (0.95, "")])
async def test_a_model_that_nearly_went_on_is_asked_for_the_rest(
    chat, ollama, drop_in, end, region
):
    await in_database(drop_in, SEARCH)
    ollama.reply(opening("search_news", 1), written("}}", end), call("search_news", topic="rain"))
    if region:
        ollama.reply(*constrained("search_news", {"topic": "rain", "region": region}))
    ollama.reply("Wet.")
    reply = await chat.say("News on rain in Chile")
    assert (json.loads(reply.calls[0].result), reply.text) == (["rain", 1, region], "Wet.")


@pytest.mark.parametrize(
    ("span", "days"), [("3 days", 3), ("2 weeks", 14), ("half of 28 days", 14)]
)
async def test_an_unsure_number_gives_way_only_to_one_in_its_own_unit(
    chat, ollama, drop_in, span, days
):
    await in_database(drop_in, SEARCH)
    ollama.reply(*spelt("search_news", {"topic": "rain", "days": 14}, days=0.55))
    if days == 3:
        ollama.reply(*constrained("search_news", {"topic": "rain", "days": 3}, days=0.3))
    ollama.reply("Wet.")
    reply = await chat.say(f"News on rain, last {span}")
    assert (json.loads(reply.calls[0].result), reply.text) == (["rain", days, ""], "Wet.")


async def test_a_call_that_uses_all_it_was_given_costs_no_second_request(chat, ollama, drop_in):
    await in_database(drop_in, SEARCH)
    ollama.reply(opening("search_news", 1), call("search_news", topic="Apollo 11"))
    ollama.reply("It landed.")
    assert (await chat.say("News on Apollo 11")).text == "It landed."


@pytest.mark.parametrize(("numbers", "made"), [([1, 2, 1, 2], 2), ([1] * 5, 5), ([1, 2, 1], 3)])
async def test_a_list_of_calls_written_twice_is_made_once(chat, ollama, numbers, made):
    ollama.reply(opening("add", 1), *(call("add", a=number, b=0) for number in numbers))
    ollama.reply("There.")
    assert (await chat.say("Add")).statuses == ["succeeded"] * made


@pytest.mark.parametrize("numbers", [[1] * 6, [1, 2] * 6, [2] + [1] * 6])
@pytest.mark.parametrize("has_results", [False, True])
async def test_calls_written_without_end_are_cut_short_and_made_once(
    chat, ollama, numbers, has_results
):
    if has_results:
        ollama.reply(opening("add", 1), *(call("add", a=number, b=0) for number in set(numbers)))
    endless = [call("add", a=number, b=0) for number in numbers]
    ollama.reply(opening("add", 1), *endless, gate := Gate())
    ollama.reply("There.")
    reply = await chat.say("Add")
    assert (reply.text, reply.statuses) == ("There.", ["succeeded"] * len(set(numbers)))
    assert ("kept repeating" in reply.notices) != has_results
    await chat.until(gate.abandoned.is_set)


async def test_a_made_up_tool_is_not_forced_into_a_real_one(chat, ollama):
    ollama.reply(opening("multiply", 0.9))
    ollama.reply(done())
    ollama.reply("Six.")
    assert (await chat.say("Two times three?")).text == "Six."
    assert not any("format" in request for request in ollama.requests)


async def test_a_lead_in_does_not_cost_the_call(chat, ollama):
    ollama.reply(written("Let me look.", shown=True))
    ollama.reply("Let me look.", call("get_current_time"))
    ollama.reply("Noon.")
    assert (await chat.say("Is it late?")).statuses == ["succeeded"]


async def test_after_a_result_a_new_call_goes_on_and_a_repeat_becomes_the_answer(chat, ollama):
    for city in ("Oslo", "Lima", "Lima"):
        ollama.reply(opening("get_current_time", 0.7), call("get_current_time", city=city))
    ollama.reply("Noon and six.")
    reply = await chat.say("What time is it in Oslo and Lima?")
    assert (reply.statuses, reply.notices) == (["succeeded", "succeeded"], "")
    assert ollama.requests[3]["messages"][:-1] == ollama.requests[2]["messages"]


@pytest.mark.parametrize(("words", "answer"), [([], "Two."), (["It is two."], "It is two.")])
async def test_a_repeat_after_a_start_in_prose_is_not_run_either(chat, ollama, words, answer):
    ollama.reply(opening("add", 0.9), call("add", a=1, b=1))
    ollama.reply(written("Well", shown=True))
    ollama.reply(*words, call("add", a=1, b=1))
    if not words:
        ollama.reply("Two.")
    reply = await chat.say("Add 1 and 1")
    assert (reply.statuses, reply.text) == (["succeeded"], answer)


async def test_a_model_that_will_not_stop_calling_is_shown_no_call_to_imitate(chat, ollama):
    for _ in range(3):
        ollama.reply(opening("add", 0.9), call("add", a=1, b=1))
    ollama.reply("Two.")
    assert (await chat.say("Add 1 and 1")).text == "Two."
    _, asked = ollama.requests[-1]["messages"]
    assert 'Result of add with {"a": 1, "b": 1}:\n2' in asked["content"]


async def test_a_model_that_gropes_is_pointed_to_the_tool_that_the_words_name(chat, ollama):
    ollama.reply(opening("add", 0.5))
    ollama.reply(opening("find_parcel", 0.9), call("find_parcel", postcode="1"))
    ollama.reply("Found.")
    assert (await chat.say("Find my parcel")).calls[0].tool_name == "find_parcel"


async def test_an_answer_dressed_as_a_result_is_not_shown(chat, ollama):
    ollama.reply(opening("add", 0.5))
    ollama.reply("<tool_", "response>", "42")
    ollama.reply("I don't know.")
    await chat.say("What is the answer?")
    assert shown(chat) == "I don't know."


@pytest.mark.parametrize(("again", "calls"), [("N1   2AB\n x", 1), ("N1 2AB\n    x", 2)])
async def test_a_repeat_with_wider_spaces_is_a_repeat(chat, ollama, again, calls):
    for postcode in ["N1 2AB\n x", again]:
        ollama.reply(opening("find_parcel", 1), call("find_parcel", postcode=postcode))
    ollama.reply("Found.")
    assert len((await chat.say("Find the parcel")).calls) == calls


ORDER = '''
@tool(read_only=True)
def order(items: list[str], count: int, note: str = "", rush: bool = False, tip: float = 0) -> list:
    """Order food."""
    return [items, count, note, rush, tip]
'''


@pytest.mark.parametrize(
    ("sent", "chances", "ran", "note"),
    [
        ({"tip": 0.1}, {"tip": 0.9}, [["tea"], 2, "", False, 0.1], ""),
        ({"tip": 1.5}, {"tip": 0.3}, [["tea"], 2, "", False, 0], "tip = 1.5"),
        ({"rush": True}, {"rush": 0.4}, [["tea"], 2, "", False, 0], "rush = true"),
        ({"note": "Enjoy"}, {"note": 0.01, "count": 0.01}, [["tea"], 2, "Enjoy", False, 0], ""),
        (
            {"items": ["tea", "cake", "jam"]},
            {"items": 0.1},
            [["tea", "cake"], 2, "", False, 0],
            "jam",
        ),
    ],
)
async def test_only_a_guess_is_left_out_of_a_call(chat, ollama, drop_in, sent, chances, ran, note):
    await in_database(drop_in, ORDER)
    ollama.reply(*spelt("order", {"items": ["tea"], "count": 2} | sent, **chances))
    ollama.reply("Ordered.")
    [logged] = (await chat.say("Order tea and cake for 2")).calls
    assert json.loads(logged.result) == ran
    assert note in logged.repairs and bool(note) == bool(logged.repairs)


async def test_an_action_is_put_to_the_user_as_it_was_written(chat, ollama, drop_in):
    await in_database(drop_in, ORDER.replace("(read_only=True)", ""))
    ollama.reply(*spelt("order", {"items": ["tea"], "count": 2, "rush": True}, rush=0.2))
    [logged] = (await chat.say("Order tea for 2")).calls
    assert logged.parsed_arguments["rush"] is True


async def test_a_call_does_not_run_on_a_guess_at_a_required_value(chat, ollama, runs):
    ollama.reply(*spelt("pay", {"amount": 100}, amount=0.2))
    ollama.reply("How much?")
    reply = await chat.say("Pay the bill")
    assert (reply.text, reply.calls, runs) == ("How much?", [], [])
    assert reply.notices == "pay did not run, because the model could only guess at: amount."
    assert ollama.requests[1]["messages"][-1]["content"].endswith("need the amount, ask me.")


@pytest.mark.parametrize("sent", [{"Amount": 100}, {"amount": "100"}])
async def test_no_misspelling_hides_a_guess(chat, ollama, sent):
    ollama.reply(*spelt("pay", sent, **dict.fromkeys(sent, 0.2)))
    ollama.reply("How much?")
    assert (await chat.say("Pay the bill")).calls == []


async def test_a_value_from_an_earlier_result_is_no_guess(chat, ollama):
    ollama.reply(opening("add", 1), call("add", a=40, b=2))
    ollama.reply("Done.")
    await chat.say("Add 40 and 2")
    ollama.reply(*spelt("pay", {"amount": 42}, amount=0.2))
    assert (await chat.say("Pay that")).statuses == ["waiting"]


@pytest.mark.parametrize(
    ("message", "postcode", "runs_it"),
    [
        ("Find my parcel", "SW1 Lon", False),
        ("Find my parcel", "90210", False),
        ("Find my parcel, sent to Lon", "SW1 Lon", True),
        ("Wo ist mein Paket?", "SW1 Lon", True),
        ("Who painted the Mona Lisa?", "SW1 Lon", False),
    ],
)
async def test_a_name_is_a_guess_only_if_nothing_points_to_it(
    chat, ollama, message, postcode, runs_it
):
    ollama.reply(*spelt("find_parcel", {"postcode": postcode}, postcode=0.1))
    ollama.reply("Well.")
    assert bool((await chat.say(message)).calls) == runs_it
