"""Which row a server's model gets, and which server a request goes to."""

import asyncio
import contextlib
import uuid

import pytest

from conversations.backends import hanging, routing, traffic
from conversations.backends.protocol import BackendError, ServerDown, Waiter
from conversations.database import in_database
from conversations.models import ChatModel, ModelServer
from conversations.provisioning import model_list, model_rows
from conversations.provisioning.model_list import refresh_models, refresh_server
from tests.support.model_servers import answer, connect, row
from tests.support.scripted_ollama import BREAK, MODEL, Gate, HttpError


async def add_gpu(stand_in, is_local=True, **fields):
    return await connect(stand_in, "gpu", "ollama", is_local=is_local, concurrency=1, **fields)


async def rows():
    found = await in_database(list, ChatModel.objects.filter(installed=True))
    return {each.name: (each.enabled, each.is_local) for each in found}


async def reached(gate):
    assert await asyncio.to_thread(gate.reached.wait, 20)


@pytest.fixture
async def pooled(ollama, second):
    await refresh_models()
    await add_gpu(second)
    for _ in range(4):
        ollama.reply("first")
        second.reply("second")
    return await row(MODEL)


async def test_local_ollamas_share_a_row_and_other_servers_get_their_own(ollama, second, openai):
    second.models["only-there:1b"] = ["completion"]
    openai.models = {MODEL: {}, "org/model@q4": {}}
    await refresh_models()
    await add_gpu(second)
    await connect(openai)
    await connect(openai, "house", is_local=True)
    await refresh_models()
    assert await rows() == {
        MODEL: (True, True),
        "only-there:1b": (True, True),
        f"{MODEL}@cloud": (False, False),
        "org/model@q4@cloud": (False, False),
        f"{MODEL}@house": (True, True),
        "org/model@q4@house": (True, True),
    }
    for server, name in ((second, "only-there:1b"), (openai, "org/model@q4@house")):
        server.reply("Here.")
        assert await answer(await row(name)) == "Here."


async def test_a_remote_ollama_never_gets_a_local_models_chats(ollama, second, settings):
    await refresh_models()
    await add_gpu(second, is_local=False)
    assert await rows() == {MODEL: (True, True), f"{MODEL}@gpu": (False, False)}
    settings.OLLAMA_HOST = "http://127.0.0.1:0"
    with pytest.raises(ServerDown):
        await answer(await row(MODEL))
    assert not second.requests


async def test_a_server_that_stops_being_local_leaves_the_pool_at_once(pooled):
    server = await in_database(ModelServer.objects.get)
    assert len(await routing.servers_of(pooled)) == 2
    server.is_local = False
    await in_database(server.save)
    await in_database(model_rows.server_changed, server)
    assert [each.name for each in await routing.servers_of(await row(MODEL))] == ["Ollama"]


async def test_other_weights_under_the_same_name_stay_apart_until_they_match(ollama, second):
    await refresh_models()
    other = {"models": [{"model": MODEL, "digest": "other"}]}
    second.routes["/api/tags"] = lambda handler, _: handler.send_json(other)
    server = await add_gpu(second)
    assert await rows() == {MODEL: (True, True), f"{MODEL}@gpu": (False, True)}
    second.routes.clear()
    await refresh_server(server)
    assert list(await rows()) == [MODEL]
    assert len(await routing.servers_of(await row(MODEL))) == 2


async def test_a_row_from_before_servers_keeps_its_settings_and_learns_of_vision(shared_db, ollama):
    old = {"name": MODEL, "digest": f"digest of {MODEL}", "context_size": 2000}
    await in_database(ChatModel.objects.create, **old)
    ollama.models[MODEL].append("vision")
    await refresh_models()
    found = await row(MODEL)
    assert (found.supports_vision, found.context_size, found.installed) == (True, 2000, True)


async def test_facts_are_read_from_a_list_once_and_are_then_the_admins(openai):
    meta = {"n_ctx": 2048, "n_params": 10**9}
    openai.models = {"a": {"owned_by": "llamacpp", "meta": meta}, "b": {"max_model_len": "x"}}
    server = await connect(openai)
    await in_database(ChatModel.objects.update, supports_vision=True, digest="old")
    await refresh_server(server)
    a, b = await row("a@cloud"), await row("b@cloud")
    assert (a.context_size, a.is_small, a.supports_vision) == (2048, True, True)
    assert (b.context_size, b.is_small) == (4096, False)


async def test_a_page_view_finds_an_added_servers_new_models(openai):
    server = await connect(openai)
    openai.models["new"] = {}
    model_list._latest_of_added.clear()
    with pytest.raises(ServerDown):
        await model_list._refresh_all()
    await model_list._latest_of_added[server.pk].task
    assert "new@cloud" in await rows()


async def test_a_chat_stays_on_its_server_and_new_chats_spread(pooled):
    one, other = uuid.uuid4(), uuid.uuid4()
    said = [await answer(pooled, chat_id=each) for each in (one, other, other, one, one)]
    assert said == ["first", "second", "second", "first", "first"]


async def test_new_chats_go_to_the_least_busy_and_each_server_has_its_queue(pooled, ollama):
    ollama.replies.appendleft([gate := Gate(), "slow"])
    home, places = uuid.uuid4(), []
    slow = asyncio.create_task(answer(pooled, chat_id=home))
    await reached(gate)
    queued = asyncio.create_task(
        answer(pooled, chat_id=home, waiter=Waiter(on_place=places.append))
    )
    assert [await answer(pooled) for _ in range(2)] == ["second", "second"]
    gate.open()
    assert (await slow, await queued, places) == ("slow", "first", [1, 0])


@pytest.mark.parametrize(
    "fault", [HttpError(503, "busy"), HttpError(500, "no memory"), HttpError(404, "gone"), BREAK]
)
async def test_a_request_fails_over_before_its_first_token_and_the_chat_follows(
    pooled, ollama, fault
):
    ollama.replies.appendleft([fault])
    chat_id = uuid.uuid4()
    assert [await answer(pooled, chat_id=chat_id) for _ in range(2)] == ["second", "second"]
    assert len(ollama.requests) == 1


def hang(server):
    """From now on it takes connections and answers nothing."""

    def wait(handler, _body):
        handler.close_connection = True
        with contextlib.suppress(ConnectionAbortedError):
            handler.wait_at(Gate())

    server.routes["/"] = wait


async def test_a_server_that_has_hung_is_left_for_another(pooled, ollama, monkeypatch):
    monkeypatch.setattr(hanging, "QUIET_SECONDS", 0.01)
    monkeypatch.setattr(hanging, "PING_SECONDS", 0.05)
    hang(ollama)
    assert await asyncio.wait_for(answer(pooled), 20) == "second"
    assert not traffic.at[ollama.url].is_healthy


async def test_a_slow_server_that_answers_pings_is_waited_for(pooled, ollama, monkeypatch):
    monkeypatch.setattr(hanging, "QUIET_SECONDS", 0.01)
    ollama.replies.appendleft([gate := Gate(), "slow"])
    pings = []

    def pong(handler, _body):
        pings.append(handler.send_json({}))
        if len(pings) == 3:
            gate.open()

    ollama.routes["/api/version"] = pong
    assert await asyncio.wait_for(answer(pooled), 20) == "slow"


async def test_a_models_only_server_is_never_given_up_for_a_ping(model, ollama, monkeypatch):
    monkeypatch.setattr(hanging, "QUIET_SECONDS", 0)
    monkeypatch.setattr(hanging, "PING_SECONDS", 0)
    ollama.reply(gate := Gate(), "slow")
    slow = asyncio.create_task(answer(model))
    await asyncio.sleep(0.1)
    gate.open()
    assert await slow == "slow"


async def test_nothing_fails_over_after_its_first_token(pooled, ollama, second):
    ollama.replies.appendleft(["Hel", BREAK])
    with pytest.raises(BackendError, match="broke off"):
        await answer(pooled)
    assert not second.requests


async def test_a_server_that_failed_rests_and_then_gets_chats_again(pooled, ollama):
    ollama.replies.appendleft([HttpError(503, "busy")])
    assert [await answer(pooled) for _ in range(3)] == ["second"] * 3
    traffic.at[ollama.url].rests_until = 0
    assert await answer(pooled) == "first"


async def test_those_who_wait_at_a_server_that_fails_do_not_try_it_too(pooled, ollama):
    ollama.replies.appendleft([gate := Gate(), HttpError(503, "busy")])
    home = uuid.uuid4()
    both = asyncio.gather(*(answer(pooled, chat_id=home) for _ in range(2)))
    await reached(gate)
    gate.open()
    assert (await both, len(ollama.requests)) == (["second", "second"], 1)


async def test_only_the_ollama_host_is_reported_as_one_to_start(pooled, second, settings):
    settings.OLLAMA_HOST = "http://127.0.0.1:0"
    assert await answer(pooled) == "second"
    await in_database(ModelServer.objects.update, url="http://127.0.0.1:0/gone")
    pooled.servers_revision = "changed"
    with pytest.raises(ServerDown):
        await answer(pooled)
    pooled.on_ollama_host = False
    with pytest.raises(BackendError, match="gpu is not answering") as caught:
        await answer(pooled)
    assert not isinstance(caught.value, ServerDown)


async def test_servers_are_read_once_and_never_for_the_ollama_host_alone(pooled, monkeypatch):
    await answer(pooled)
    monkeypatch.setattr(routing, "in_database", None)
    assert await answer(await row(MODEL)) == "second"
    assert await answer(ChatModel(name=MODEL)) == "first"


async def test_workers_are_not_told_the_password_of_a_server(chat, ollama, settings):
    settings.OLLAMA_HOST = ollama.url.replace("://", "://ada:secret@")
    ollama.reply("Hi")
    assert (await chat.say()).text == "Hi"
    assert list(traffic.at) == [ollama.url]
