import base64
import io
import re
import uuid

import pytest

from conversations.attachments import storing
from conversations.database import in_database
from conversations.models import Assistant, ChatModel, Conversation, Message
from conversations.turn import service
from tests.support.sample_files import SCAN, image, long_text, pdf
from tests.support.scripted_ollama import call

DIARY = long_text(at_1="My diary", at_1500="The boiler broke.", at_2500="We bought a canoe.")


@pytest.fixture
def stored(ada):
    async def store(name, data, user=ada, **options):
        return (await in_database(storing.store, user, name, io.BytesIO(data), **options)).pk

    return store


@pytest.fixture
def say(chat, ollama):
    async def answered(text, *files, **options):
        ollama.reply("Noted.")
        reply = await chat.say(text, attachments=files, **options)
        assert reply.status == "done", reply.error
        return reply

    return answered


def last_question(ollama):
    return ollama.requests[-1]["messages"][-1]["content"]


async def test_a_short_document_is_read_whole_and_needs_no_words_with_it(say, stored, ollama):
    reply = await say("", await stored("a.pdf", pdf("Rent is 900.", SCAN)))
    assert last_question(ollama) == '<file name="a.pdf">\n[page 1]\nRent is 900.\n[page 2]\n</file>'
    assert reply.notices == "1 page of a.pdf is a scan or a picture, which the model can't read."
    assert "search_documents" not in ollama.offered()


async def test_a_long_document_is_searched_and_the_user_is_told(say, stored, ollama):
    reply = await say("What about the boiler?", await stored("diary.txt", DIARY))
    cited = r'<passage from="diary.txt, lines (\d+)-(\d+)">\n([^<]*)'
    [(first, last, text)] = re.findall(cited, last_question(ollama))
    assert text.splitlines()[1500 - int(first)] == "The boiler broke."
    assert len(text.splitlines()) == int(last) - int(first) + 1
    assert "canoe" not in last_question(ollama)
    assert "searched, not read whole" in reply.notices
    assert f"lines {first}–{last}." in reply.notices


async def test_a_question_that_matches_nothing_gets_the_document_s_start(say, stored, ollama):
    await say("Sum this up", await stored("diary.txt", DIARY))
    assert "My diary" in last_question(ollama)


async def test_each_prompt_starts_as_the_last_one_did(say, stored, ollama):
    await say("The boiler?", await stored("diary.txt", DIARY), await stored("a.txt", b"Short"))
    await say("And the canoe?")
    assert "We bought a canoe." in last_question(ollama)
    await say("Thanks")
    first, second, third = (request["messages"] for request in ollama.requests)
    assert (second[: len(first)], third[: len(second)]) == (first, second)


async def test_the_model_can_search_and_the_result_is_private(say, stored, ollama):
    ollama.reply(call("search_documents", keywords="canoe"))
    [search] = (await say("Any boats?", await stored("diary.txt", DIARY))).calls
    assert (search.status, search.is_private) == ("succeeded", True)
    assert search.result.startswith('<passage from="diary.txt, lines ')
    assert "We bought a canoe." in search.result


async def test_another_chat_cannot_search_it(say, stored, ollama, chat):
    await say("Keep this", await stored("diary.txt", DIARY))
    chat.id = uuid.uuid4()
    ollama.reply(call("search_documents", keywords="canoe"))
    [search] = (await say("Any boats?")).calls
    assert search.status != "succeeded"
    assert "We bought" not in str(ollama.requests[-1])


async def test_a_document_that_left_the_context_is_still_searched(say, stored, ollama):
    await say("Keep this", await stored("a.txt", b"The gate code is 4711."))
    for _ in range(3):
        await say("Filler words. " * 700)
    await say("What is the gate code?")
    assert "Keep this" not in str(ollama.requests[-1])
    assert "4711" in last_question(ollama)


async def test_a_document_is_there_in_the_very_turn_that_pushes_its_message_out(
    say, stored, ollama
):
    await say("Keep this", await stored("a.txt", b"The gate code is 4711."))
    for _ in range(4):
        await say("Filler words. " * 700 + "What is the gate code?")
        assert "4711" in str(ollama.requests[-1])
    assert "Keep this" not in str(ollama.requests[-1])


async def test_an_assistant_s_documents_serve_its_chats(say, stored, ollama, ada, chat):
    clerk = await in_database(Assistant.objects.create, owner=ada, name="Clerk")
    await stored("hours.txt", b"Open from nine.", assistant=clerk)
    await stored("diary.txt", DIARY, assistant=clerk)
    await in_database(Conversation.objects.create, pk=chat.id, user=ada, assistant=clerk)
    await say("What about the boiler?")
    assert "Open from nine." in ollama.requests[-1]["messages"][0]["content"]
    assert "The boiler broke." in last_question(ollama)


async def test_an_image_reaches_only_a_model_that_sees(say, stored, ollama, model, chat):
    photo = await stored("cat.png", image())
    with pytest.raises(service.Refused, match="can't see images"):
        await chat.start("Look", attachments=[photo])
    assert await in_database(Message.objects.count) == 0

    ollama.models["eyes"] = ["completion", "vision"]
    await in_database(
        ChatModel.objects.create, name="eyes", supports_vision=True, supports_tools=False
    )
    await say("Look", photo, model_name="eyes")
    [sent] = ollama.requests[-1]["messages"][-1]["images"]
    assert base64.b64decode(sent).startswith(b"\x89PNG")

    reply = await say("Again", model_name=model.name)
    assert not any(message.get("images") for message in ollama.requests[-1]["messages"])
    assert reply.notices == f"{model.name} can't see images, so cat.png was left out."


async def test_another_user_s_file_cannot_be_attached(chat, stored, bob):
    with pytest.raises(service.Refused, match="no longer there"):
        await chat.start("Read", attachments=[await stored("a.txt", b"Bob's", user=bob)])
