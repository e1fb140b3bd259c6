import random
import uuid

import pytest

from conversations import branches, chats
from conversations.database import in_database
from conversations.models import Assistant, Conversation, Message, Preferences
from conversations.turn import service
from tests.support.scripted_ollama import Gate, call, done
from tools.models import CatalogTool


async def path(chat):
    stored = await in_database(chats.read_messages, chat.id, limit=100)
    return [each.message.text or "".join(part.text for part in each.parts) for each in stored]


def asked(ollama):
    return [message["content"] for message in ollama.requests[-1]["messages"][1:]]


async def test_an_edit_starts_a_branch_and_the_old_one_can_be_shown_again(chat, ollama):
    for text in "ABCD":
        ollama.reply(text)
    first, second, third = [await chat.say(text) for text in "abc"]
    await chat.say("b2", replaces=second.reply.parent_id)
    assert await path(chat) == ["a", "A", "b2", "D"]
    assert asked(ollama) == ["a", "A", "b2"]
    await service.show_branch(chat.sender.user, chat.id, second.reply.parent_id)
    assert await path(chat) == ["a", "A", "b", "B", "c", "C"]
    assert (await chat.stored()).pk == third.pk
    ollama.reply("E")
    await chat.say("a2", replaces=first.reply.parent_id)
    assert await path(chat) == ["a2", "E"]


async def test_a_reply_is_regenerated_once_however_often_it_is_asked_for(chat, ollama):
    ollama.reply("One")
    ollama.reply("Two")
    first, new_id = await chat.say(), uuid.uuid4()
    for _ in range(2):
        await service.regenerate(chat.sender, chat.id, new_id, first.reply_id)
        await chat.settled()
    assert await path(chat) == ["Hello", "Two"]
    assert asked(ollama) == ["Hello"]
    assert await Message.objects.acount() == 3


@pytest.mark.parametrize("approval", ["default", "never"])
@pytest.mark.parametrize("how", ["regenerate", "edit"])
async def test_a_branch_repeats_no_action_without_a_new_approval(chat, ollama, runs, approval, how):
    await CatalogTool.objects.filter(name="pay").aupdate(approval=approval)
    ollama.reply(call("pay", amount=5))
    ollama.reply("Paid")
    first = await chat.say()
    if approval == "default":
        first = await chat.decide(first.calls[0], "always")
    assert runs == [5]
    ollama.reply(call("pay", amount=6), call("add", a=1, b=2))
    if how == "edit":
        again = await chat.say("Hello!", replaces=first.reply.parent_id)
    else:
        again = await chat.regenerate(first.reply_id)
    assert (again.status, again.statuses, runs) == ("waiting", ["waiting", "succeeded"], [5])
    assert not again.calls[0].may_approve_always


async def test_no_branch_changes_under_a_running_reply(chat, ollama):
    ollama.reply("One")
    ollama.reply("Two")
    ollama.reply("Three", gate := Gate())
    first = await chat.say()
    second = await chat.regenerate(first.reply_id)
    await chat.start("More")
    with pytest.raises(service.Refused, match="Let the reply finish"):
        await service.show_branch(chat.sender.user, chat.id, first.reply_id)
    with pytest.raises(service.Refused, match="still being written"):
        await chat.regenerate(second.reply_id)
    gate.open()
    await chat.settled()
    with pytest.raises(service.Refused, match="not on the branch"):
        await chat.regenerate(first.reply_id)
    assert await path(chat) == ["Hello", "Two", "More", "Three"]


async def test_a_cut_off_reply_can_be_continued(chat, ollama):
    ollama.reply("Once upon", done("length"))
    ollama.reply(" a time")
    assert (await chat.say()).is_cut_off
    whole = await chat.resume()
    assert (whole.text, whole.is_cut_off) == ("Once upon a time", False)


async def test_a_reply_that_filled_the_context_goes_on_from_its_end(chat, ollama):
    story = "First. " + "And so on. " * 3000 + "Last"
    ollama.reply(story, done("length"))
    ollama.reply(" of all.")
    await chat.say()
    whole = await chat.resume()
    shown = asked(ollama)[1]
    assert shown.endswith("Last") and "First" not in shown and len(shown) < 6144 * 3.6
    assert whole.text == story + " of all."
    assert "only the end of this long reply" in whole.notices


async def test_instructions_and_options_come_from_the_user_the_assistant_and_the_chat(
    chat, ollama, ada
):
    await Preferences.objects.acreate(user=ada, instructions="Be brief.", time_zone="Asia/Seoul")
    assistant = await Assistant.objects.acreate(
        owner=ada, name="Poet", instructions="Rhyme.", options={"temperature": 1.5, "seed": 7}
    )
    ollama.reply("Hi")
    await chat.say(setup=service.Setup(assistant.pk, "In French.", {"temperature": 0.2}))
    [request] = ollama.requests
    assert request["messages"][0]["content"].startswith("Be brief.\n\nRhyme.\n\nIn French.")
    assert (request["options"]["temperature"], request["options"]["seed"]) == (0.2, 7)
    assert (await Message.objects.aget(depth=0)).time_zone == "Asia/Seoul"


async def test_the_parts_of_a_prompt_add_up_to_what_the_server_counted(chat, ollama):
    ollama.reply(call("add", a=1, b=2))
    ollama.reply("3", done(prompt_eval_count=500, eval_count=20, eval_duration=4 * 10**9))
    usage = (await chat.say()).usage
    shares = [usage[name] for name in ("instructions", "tools", "results", "history")]
    assert all(shares) and sum(shares) == 500
    assert (usage["reply"], usage["reply_seconds"]) == (20, 4)


@pytest.mark.parametrize("seed", range(5))
def test_showing_any_message_leaves_one_whole_path_through_it(ada, seed):
    chance = random.Random(seed)
    chat = Conversation.objects.create(user=ada)
    messages = []
    for _ in range(30):
        parent = chance.choice([None, *messages])
        depth = parent.depth + 1 if parent else 0
        messages.append(chat.messages.create(parent=parent, depth=depth, is_on_path=False))
    for target in chance.sample(messages, 10):
        target.refresh_from_db()
        if not target.is_on_path:
            branches.show(target)
        shown = list(chat.messages.filter(is_on_path=True).order_by("depth"))
        assert [each.parent_id for each in shown] == [None, *(each.pk for each in shown[:-1])]
        assert target in shown and not shown[-1].children.exists()
