"""Ada chats with an assistant that Bob shares, and gets no more than she may have anyway."""

import pytest
from django.contrib.auth.models import Group

from conversations.models import Assistant, ChatModel, Conversation, Preferences
from conversations.turn import service
from conversations.turn.stored import briefing
from tests.support.scripted_ollama import MODEL, call
from tools.access import set_rule
from tools.models import CatalogTool


@pytest.fixture
def setup(runs, ada, bob):
    team, bobs = Group.objects.create(name="Team"), Group.objects.create(name="Bob's")
    team.user_set.add(ada, bob)
    bobs.user_set.add(bob)
    ChatModel.objects.create(name="reserved:latest").groups.add(bobs)
    set_rule(CatalogTool.objects.get(name="pay"), ada, False)
    assistant = Assistant.objects.create(
        owner=bob,
        name="Clerk",
        instructions="Answer as a clerk.",
        model_name="reserved:latest",
        options={"seed": 7},
        limits_tools=True,
    )
    assistant.groups.add(team)
    assistant.tools.set(CatalogTool.objects.filter(name__in=["add", "pay"]))
    return service.Setup(assistant.pk)


async def test_only_tools_that_are_both_hers_and_the_assistants_are_offered(chat, ollama, setup):
    ollama.reply("Hello")
    await chat.say(setup=setup)
    [request] = ollama.requests
    assert [tool["function"]["name"] for tool in request["tools"]] == ["add"]
    assert "Answer as a clerk." in request["messages"][0]["content"]
    assert request["options"]["seed"] == 7


async def test_other_tools_do_not_run_even_if_picked_and_called(chat, ollama, setup, runs):
    ollama.reply(call("pay", amount=5), call("find_parcel", postcode="1"), call("add", a=1, b=2))
    ollama.reply("Done")
    stored = await chat.say(setup=setup, picked_tools=["pay", "find_parcel"])
    assert stored.statuses == ["denied", "denied", "succeeded"]
    assert runs == []


async def test_a_model_that_is_not_hers_gives_way_to_her_default(chat, ollama, setup):
    with pytest.raises(service.Refused, match="not available"):
        await chat.say(setup=setup, model_name="reserved:latest")
    ollama.reply("Hello")
    await chat.say(setup=setup)
    assert [request["model"] for request in ollama.requests] == [MODEL]


def test_her_own_default_comes_before_the_sites(setup, ada, bob):
    Preferences.objects.create(user=ada, model_name="favourite:latest")
    new_chat = Conversation(assistant_id=setup.assistant_id)
    names = [briefing.for_chat(user, new_chat).model_name for user in (ada, bob)]
    assert names == ["favourite:latest", "reserved:latest"]


async def test_an_assistant_that_is_no_longer_shared_has_no_say(chat, ollama, setup, ada):
    ollama.reply("Hello")
    ollama.reply("Again")
    await chat.say(setup=setup)
    await ada.groups.aclear()
    await chat.say()
    assert "clerk" not in str(ollama.requests[1])


async def test_a_private_assistant_starts_no_chat_of_anothers(chat, setup, ada):
    await ada.groups.aclear()
    with pytest.raises(service.Refused, match="no longer shared"):
        await chat.say(setup=setup)
