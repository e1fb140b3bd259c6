import json

import pytest

from conversations.database import in_database
from conversations.models import ChatModel, ToolVector
from conversations.turn.choosing import chooser, meaning, words
from tests.support.scripted_ollama import call
from tools.definition import Offer
from tools.models import CatalogTool

NAMED = {
    "search_flights": "List flights to a city.",
    "book_flight": "Reserve a seat.",
    "book_table": "Reserve a restaurant table.",
    "stock_price": "Quote a share.",
    "water_plants": "查询植物 浇水",
}


@pytest.fixture
async def big(chat, drop_in):
    """A catalog far past the budget of a model with a small context."""
    padding = "It also mentions dull things at some length. " * 6
    fillers = {f"filler_{n}": f"Placeholder. {padding}" for n in range(60)}
    source = "".join(
        f"@tool(read_only=True)\ndef {name}(what: str = '') -> str:\n {text!r}\n return 'ok'\n"
        for name, text in (NAMED | fillers).items()
    )
    await in_database(drop_in, source)


async def test_a_catalog_that_fits_is_sent_whole_without_helpers(chat, ollama):
    ollama.reply("Hi")
    reply = await chat.say()
    assert {"add", "pay", "calculate", "get_current_weather"} < set(ollama.offered())
    assert not {"find_tools", "read_result"} & set(ollama.offered())
    assert reply.offered_tools == ollama.offered()


@pytest.mark.parametrize(
    ("message", "tool"),
    [
        ("What are Acme's shares quoted at?", "stock_price"),
        ("给植物浇水", "water_plants"),
        ("Use Filler_47, please.", "filler_47"),
        ("What is 12*34?", "calculate"),
        ("Température à Paris: weather?", "get_current_weather"),
    ],
)
async def test_of_a_big_catalog_the_few_that_matter_are_sent(big, chat, ollama, message, tool):
    ollama.reply("Hi")
    await chat.say(message)
    assert ollama.offered()[:2] == ["find_tools", tool]
    assert len(ollama.offered()) <= 8


async def test_follow_ups_reach_their_tools_and_the_set_only_grows(big, chat, ollama):
    ollama.reply(call("search_flights", what="Tokyo"))
    for _ in range(4):
        ollama.reply("There.")
    await chat.say("Search flights to Tokyo")
    await chat.say("And Paris?")
    await chat.say("Thanks!")
    assert ollama.offered(0) == ollama.offered(2) == ollama.offered(3)
    await chat.say("Book the first one")
    assert "book_flight" in ollama.offered()
    assert ollama.offered()[: len(ollama.offered(0))] == ollama.offered(0)


async def test_the_set_starts_again_when_it_outgrows_its_budget(big, chat, ollama):
    await in_database(ChatModel.objects.update, context_size=2400)
    ollama.reply("There.")
    ollama.reply("There.")
    await chat.say("Any dull placeholder?")
    await chat.say("Quote a share price, book a table, and the weather forecast for a city")
    assert "stock_price" in ollama.offered()
    assert not set(ollama.offered(0)) <= set(ollama.offered())


async def test_a_tool_picked_by_hand_is_sent_if_allowed(big, chat, ollama):
    await in_database(CatalogTool.objects.filter(name="filler_8").update, enabled=False)
    ollama.reply("Hi")
    await chat.say("Hello", picked_tools=["filler_7", "filler_8"])
    assert ollama.offered() == ["find_tools", "filler_7"]


async def test_the_model_can_find_the_rest_but_only_what_is_allowed(big, chat, ollama):
    await in_database(CatalogTool.objects.filter(name="book_table").update, enabled=False)
    ollama.reply(call("find_tools", keywords="book"))
    ollama.reply(call("book_flight"))
    ollama.reply("Fertig.")
    reply = await chat.say("Buche das bitte")
    assert reply.statuses == ["succeeded", "succeeded"]
    assert ollama.offered(1) == ["find_tools", "book_flight"]


async def test_an_embedding_model_reaches_a_paraphrase_and_is_asked_once(big, chat, ollama):
    asked = []

    def embed(handler, data):
        texts = json.loads(data)["input"]
        asked.extend(texts)
        vectors = [[1, 0] if "weather" in t or "umbrella" in t else [0, 1] for t in texts]
        handler.send_json({"embeddings": vectors})

    ollama.routes["/api/embed"] = embed
    await in_database(
        ChatModel.objects.create, name="e", digest="e", can_embed=True, can_chat=False
    )
    for _ in range(2):
        meaning._vectors.clear()
        ollama.reply("Yes.")
        await chat.say("Do I need an umbrella?")
        assert ollama.offered() == ["find_tools", "get_current_weather"]
    assert len(asked) - 2 == await in_database(ToolVector.objects.count)


async def test_a_broken_embedding_model_leaves_the_words(big, chat, ollama):
    await in_database(
        ChatModel.objects.create, name="x", digest="x", can_embed=True, can_chat=False
    )
    ollama.reply("Sunny.")
    assert (await chat.say("Weather in Oslo?")).status == "done"
    assert "get_current_weather" in ollama.offered()


@pytest.mark.parametrize(
    ("message", "best"),
    [
        ("What is 48 times 36?", "calculate"),
        ("How much is 91 divided by 7", "calculate"),
        ("83 squared?", "calculate"),
        ("What's 12*34?", "calculate"),
        ("The tip on 2 times 40 euros", "calculate_tip"),
        ("Say it 3 times", "calculate_tip"),
    ],
)
def test_a_bare_sum_finds_the_calculator_among_other_calculations(message, best):
    offers = [
        Offer("calculate_tip", "Calculate a tip, at all times.", {}),
        Offer("calculate", "Calculate a math expression.", {}),
    ]
    scores = words.scores({message: 1}, offers)
    assert offers[scores.index(max(scores))].name == best


def test_words_match_across_case_accents_and_endings():
    offers = [Offer("getCaféMenus", "", {}), Offer("other", "", {})]
    assert [score > 0 for score in words.scores({"CAFE menu": 1}, offers)] == [True, False]


@pytest.mark.parametrize(("size", "budget"), [(2e9, 1200), (70e9, 8000), (0, 3000)])
def test_the_budget_follows_the_size_of_a_model_and_is_middling_if_that_is_unknown(size, budget):
    assert chooser.token_budget(ChatModel(parameter_count=size, context_size=128_000)) == budget
