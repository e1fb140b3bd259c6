"""The index follows a chat as it is written."""

from datetime import timedelta

from django.db import connection
from django.utils import timezone

from conversations.database import in_database
from conversations.finding.search import search
from conversations.models import Conversation, SearchEntry, Turn
from conversations.turn import housekeeping, service
from conversations.turn.stored import beginning
from tests.support.scripted_ollama import BREAK, Gate, call, done, thinking


async def found(chat, *words):
    """How many messages each word finds."""
    results = [await in_database(search, chat.sender.user, word) for word in words]
    return [sum(len(each.snippets) for each in result.chats) for result in results]


async def test_a_reply_is_indexed_once_through_approval_and_continue(chat, ollama):
    ollama.reply(thinking("Musing"), "Walrus", call("pay", amount=5))
    ollama.reply("Narwhal", done("length"))
    ollama.reply(" and orca")
    waiting = await chat.say("Arctic")
    assert await found(chat, "arctic", "walrus", "musing") == [1, 1, 0]
    await chat.decide(waiting.calls[0], "approve")
    await chat.resume()
    assert await found(chat, "arctic", "walrus narwhal orca") == [1, 1]
    assert await SearchEntry.objects.acount() == 3


async def test_stopped_retried_and_regenerated_replies_are_found_as_they_stand(chat, ollama):
    ollama.reply("Walrus", Gate())
    running = await chat.start("Arctic")
    await chat.until(lambda: running.reply.parts)
    await service.stop(chat.sender.user, chat.id)
    ollama.reply("Narwhal", BREAK)
    await chat.regenerate(running.turn.reply_id)
    ollama.reply("Orca")
    await chat.resume()
    assert await found(chat, "arctic", "walrus", "narwhal", "orca") == [1, 1, 0, 1]
    assert await SearchEntry.objects.acount() == 4


async def test_a_turn_whose_server_died_is_found_and_so_is_its_title(chat):
    await in_database(beginning.begin, chat.sender, chat.id, service.Draft(chat.id, "Arctic"))
    assert (await in_database(search, chat.sender.user, "arctic")).chats
    await Turn.objects.aupdate(heartbeat=timezone.now() - timedelta(minutes=1))
    await housekeeping.sweep()
    assert await found(chat, "arctic") == [1]


async def test_indexing_adds_one_statement_to_a_turn(chat, ollama):
    ollama.reply("One")
    ollama.reply("Two")
    await chat.say()
    statements = []

    def note(execute, sql, *rest):
        statements.append(sql)
        return execute(sql, *rest)

    await in_database(lambda: connection.execute_wrappers.append(note))
    try:
        await chat.say()
    finally:
        await in_database(lambda: connection.execute_wrappers.remove(note))
    ending = statements[max(n for n, sql in enumerate(statements) if sql.startswith("UPDATE")) :]
    assert [sql.split()[0] for sql in statements if "searchentry" in sql] == ["INSERT"]
    assert "searchentry" in ending[1]


async def test_writing_in_an_archived_chat_brings_it_back(chat, ollama):
    ollama.reply("One")
    ollama.reply("Two")
    await chat.say()
    await Conversation.objects.aupdate(is_archived=True)
    await chat.say()
    assert not (await Conversation.objects.aget()).is_archived
