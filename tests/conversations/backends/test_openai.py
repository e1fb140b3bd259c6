"""The OpenAI back end, against a stand-in that refuses what OpenAI refuses."""

import json
import re
import time
from dataclasses import replace
from email.utils import formatdate

import httpx
import pytest

from conversations.backends import protocol
from conversations.backends.protocol import (
    BackendError,
    End,
    Options,
    PromptImage,
    PromptMessage,
    Text,
    Thinking,
    Token,
    Waiter,
)
from conversations.backends.routing import backend_for
from conversations.backends.statuses import retry_after
from conversations.database import in_database
from conversations.models import ChatModel
from conversations.turn import runner
from tests.support import scripted_ollama
from tests.support.model_servers import answer, ask, connect, row
from tests.support.scripted_ollama import BREAK, Gate
from tests.support.scripted_openai import MODEL, Refusal, call, delta
from tools.definition import Offer

NAME = f"{MODEL}@cloud"
KEY = "sk-a-long-secret"
PICTURE = [PromptMessage("user", "What is it?", images=(PromptImage("image/png", b"png"),))]
ALL_OPTIONS = Options(0.3, 0.9, 1.2, 0.1, 0.2, 7, ["END"], 50)
ADD = Offer("add", "Add.", {"type": "object", "properties": {"a": {"type": "integer"}}})


@pytest.fixture
async def remote(openai):
    openai.key = KEY
    await connect(openai, key=KEY)
    await in_database(ChatModel.objects.filter(name=NAME).update, enabled=True)
    return await row(NAME)


async def test_a_chat_moves_between_back_ends_with_its_calls(chat, ollama, openai, remote):
    ollama.reply(scripted_ollama.call("add", a=1, b=2))
    ollama.reply("Three.")
    await chat.say(model_name=scripted_ollama.MODEL)
    parcel = call("find_parcel", 1, postcode="68110", express=None)
    openai.reply(delta(reasoning_content="Hm."), *call("add", a=3, b=4), *parcel)
    openai.reply("Seven\u0085.")
    reply = await chat.say(model_name=NAME)
    assert (reply.error, reply.text) == ("", "Seven\u0085.")
    assert [(c.status, c.repairs, c.model) for c in reply.calls] == [("succeeded", "", NAME)] * 2
    messages = openai.requests[-1]["messages"]
    names = {c["id"]: c["function"]["name"] for m in messages for c in m.get("tool_calls", ())}
    results = [(names[m["tool_call_id"]], m["content"]) for m in messages if m["role"] == "tool"]
    assert results == [("add", "3"), ("add", "7"), ("find_parcel", '["68110",false]')]
    ollama.reply("Back.")
    assert (await chat.say(model_name=scripted_ollama.MODEL)).text == "Back."
    messages = ollama.requests[-1]["messages"]
    assert [m["tool_name"] for m in messages if m["role"] == "tool"] == [n for n, _ in results]


async def test_stop_hangs_up_on_the_server(chat, openai, remote):
    openai.reply("Hel", gate := Gate(), "lo")
    await chat.start(model_name=NAME)
    await chat.until(gate.reached.is_set)
    await runner.interrupt_all()
    await chat.until(gate.abandoned.is_set)


async def test_every_kind_of_event_becomes_its_chunk(openai, remote):
    logprobs = {"content": [{"token": "Hi", "logprob": 0}]}
    event = json.dumps(delta(content="é", logprobs=logprobs), ensure_ascii=False)
    bytewise = [bytes([byte]) for byte in f": ping\r\n\r\ndata:{event}\r\n\r\n".encode()]
    timings = {"choices": [], "timings": {"predicted_ms": 250}}
    openai.reply(delta(reasoning="a"), *bytewise, delta(reasoning_content="b"), timings)
    expected = [Thinking("a"), Token("Hi", 1), Text("é"), Thinking("b"), End(False, 20, 5, 0.25)]
    assert await ask(remote) == expected
    openai.reply("<thi", "nk>Hm</th", "ink>\n\nYes", delta("length"), BREAK)
    *chunks, end = await ask(remote)
    assert chunks == [Thinking("Hm"), Text("Yes")] and end.cut_off


@pytest.mark.parametrize(
    ("entry", "own"),
    [
        ({"owned_by": "system"}, {"max_completion_tokens": 50}),
        ({"owned_by": "llamacpp"}, {"max_tokens": 50, "repeat_penalty": 1.2}),
        ({"owned_by": "organization_owner"}, {"max_tokens": 50, "repeat_penalty": 1.2}),
        ({"owned_by": "vllm"}, {"max_tokens": 50, "repetition_penalty": 1.2}),
        ({"functionality": {}}, {"max_tokens": 50, "repetition_penalty": 1.2}),
        ({"owned_by": "library"}, {"max_tokens": 50}),
        ({"owned_by": "someone"}, {"max_tokens": 50}),
    ],
)
async def test_each_server_gets_the_options_under_its_own_names(openai, entry, own):
    openai.models[MODEL], openai.parameters = entry, openai.parameters | own.keys()
    await connect(openai)
    openai.reply("Hi")
    await ask(await row(NAME), options=ALL_OPTIONS)
    common = {"temperature": 0.3, "top_p": 0.9, "presence_penalty": 0.1, "frequency_penalty": 0.2}
    [sent] = openai.requests
    fixed = {key: sent[key] for key in ("model", "messages", "stream", "stream_options")}
    assert sent == fixed | common | own | {"seed": 7, "stop": ["END"]}


async def test_top_k_and_min_p_go_to_a_server_that_has_them(openai, remote):
    openai.parameters = openai.parameters | {"top_k", "min_p"}
    openai.reply("Hi")
    await ask(remote, options=Options(top_k=40, min_p=0.0))
    [sent] = openai.requests
    assert (sent["top_k"], sent["min_p"]) == (40, 0)


async def test_llama_cpp_is_asked_for_logprobs_only_without_tools(openai):
    openai.models[MODEL] = {"owned_by": "llamacpp"}
    openai.parameters |= {"repeat_penalty", "chat_template_kwargs"}
    await connect(openai)
    for tools in ([ADD], []):
        openai.reply("Hi")
        options = Options(temperature=1, thinking=False)
        await ask(await row(NAME), tools=tools, is_careful=True, options=options)
    assert [(r["temperature"], "logprobs" in r) for r in openai.requests] == [(0, False), (0, True)]
    assert openai.requests[0]["chat_template_kwargs"] == {"enable_thinking": False}


async def test_a_refused_extra_is_dropped_for_good_but_a_users_option_is_an_error(openai, remote):
    openai.parameters -= {"temperature", "logprobs"}
    for _ in range(2):
        openai.reply("Hi")
        assert await answer(remote, is_careful=True) == "Hi"
    assert len(openai.requests) == 4
    with pytest.raises(BackendError, match="'temperature'"):
        await ask(remote, options=Options(temperature=0.5))


async def test_tools_are_strict_except_in_a_request_for_which_the_server_refuses_that(
    openai, remote
):
    openai.reply(Refusal(400, "Invalid schema for function", "invalid_function_parameters"))
    openai.reply("Hi")
    await ask(remote, tools=[ADD])
    strict, plain = (request["tools"][0]["function"] for request in openai.requests)
    assert strict["strict"] and strict["parameters"]["required"] == ["a"]
    assert "strict" not in plain and plain["parameters"] == ADD.parameters
    openai.reply("Hi")
    await ask(remote, tools=[replace(ADD, name="another")])
    assert openai.requests[-1]["tools"][0]["function"]["strict"]


async def test_an_error_that_quotes_the_request_costs_later_ones_nothing(openai, remote):
    openai.reply(Refusal(400, "Bad seed in {'seed': -1, 'stream_options': {}}"))
    openai.reply(Refusal(400, "Bad seed in {'seed': -1}"))
    with pytest.raises(BackendError, match="Bad seed"):
        await ask(remote, options=Options(seed=-1))
    openai.reply("Hi")
    assert (await ask(remote))[-1].prompt_tokens == 20


async def test_any_call_id_goes_out_as_nine_letters_and_digits(openai, remote):
    ids = ["0123abcd", "c0123abcd", "call_1", "1", "c1", "a" + "x" * 40, "b" + "x" * 40]
    calls = tuple(protocol.PromptCall(each, "add", {}) for each in ids)
    results = [PromptMessage("tool", "3", answers=each) for each in calls]
    openai.reply("Hi")
    await ask(remote, [PromptMessage("assistant", "", calls), *results])
    sent = {message["tool_call_id"] for message in openai.requests[0]["messages"][1:]}
    assert len(sent) == len(ids) and all(re.fullmatch("[A-Za-z0-9]{9}", each) for each in sent)


async def test_a_reply_schema_is_strict_only_if_openai_can_take_it_as_it_is(openai, remote):
    closed = ADD.parameters | {"required": ["a"], "additionalProperties": False}
    for schema in (closed, ADD.parameters, {"anyOf": [closed]}):
        openai.reply("{}")
        await ask(remote, schema=schema)
    first, second, third = (request["response_format"] for request in openai.requests)
    assert first["json_schema"] == {"name": "reply", "schema": closed, "strict": True}
    assert (second["json_schema"]["strict"], third) == (False, {"type": "json_object"})


async def test_images_and_options_reach_both_back_ends(model, ollama, openai, remote):
    for server, each in ((ollama, model), (openai, remote)):
        server.reply("A dot.")
        await ask(each, PICTURE, options=ALL_OPTIONS)
    assert ollama.requests[0]["messages"][0]["images"] == ["cG5n"]
    sent = ollama.requests[0]["options"]
    assert (sent["num_predict"], sent["repeat_penalty"], sent["stop"]) == (50, 1.2, ["END"])
    assert openai.requests[0]["messages"][0]["content"] == [
        {"type": "text", "text": "What is it?"},
        {"type": "image_url", "image_url": {"url": "data:image/png;base64,cG5n"}},
    ]


async def test_429_and_5xx_are_retried_as_the_server_asks(openai, remote):
    openai.reply(Refusal(429, "Slow down", headers={"retry-after-ms": "20", "Retry-After": "9"}))
    openai.reply({"error": {"message": "Overloaded", "code": 502}})
    openai.reply("Hi")
    pauses = []
    assert await answer(remote, waiter=Waiter(on_pause=pauses.append)) == "Hi"
    assert pauses == [0.02, 0]


@pytest.mark.parametrize(
    ("steps", "tries", "said"),
    [
        ([Refusal(500, "Boom")], 4, "cloud failed. It said: Boom"),
        ([Refusal(429, "Later.", headers={"Retry-After": "600"})], 1, "Retry in 10 minutes"),
        ([Refusal(429, "No credit", "insufficient_quota")], 1, "No credit"),
        ([Refusal(503, "No", headers={"x-should-retry": "false"})], 1, "No"),
        ([Refusal(400, f"Bad {KEY}")], 1, r"Bad \[secret\]$"),
        ([Refusal(307, "", headers={"Location": "/v1/elsewhere"})], 1, "has moved"),
        (["Hel", {"error": {"message": "Late", "code": 503}}], 1, "Late"),
        ([*call("add", a=1)[:2], {"error": {"message": "Late", "code": 503}}], 1, "Late"),
        ([*call("add", a=1), BREAK], 1, "broke off"),
        ([delta("content_filter"), BREAK], 1, "content filter"),
        ([b"data: <html>\n\n"], 1, "OpenAI's format"),
        ([b"data: [1]\n\n"], 1, "OpenAI's format"),
    ],
)
async def test_a_failure_says_why_and_is_retried_only_if_that_is_safe(
    openai, remote, steps, tries, said
):
    for _ in range(5):
        openai.reply(*steps)
    with pytest.raises(BackendError, match=said):
        await ask(remote)
    assert len(openai.requests) == tries


@pytest.mark.parametrize(
    ("status", "message", "kind"),
    [
        (400, "This model's maximum context length is 4096 tokens.", "ContextOverflow"),
        (400, "request (9000 tokens) exceeds the available context size", "ContextOverflow"),
        (400, "the model is loaded with context length of only 4096 tokens", "ContextOverflow"),
        (400, '"auto" tool choice requires --enable-auto-tool-choice', "ToolsUnsupported"),
        (500, "tools param requires --jinja flag", "ToolsUnsupported"),
        (400, "registry.ollama.ai/library/x does not support tools", "ToolsUnsupported"),
        (500, "error parsing tool call", "GarbledCall"),
    ],
)
async def test_each_servers_words_become_a_fault_that_the_loop_mends(
    openai, remote, status, message, kind
):
    openai.reply(Refusal(status, message))
    with pytest.raises(getattr(protocol, kind)):
        await ask(remote)


def test_retry_after_may_be_a_date_or_nonsense():
    def read(value):
        return retry_after(httpx.Headers({"Retry-After": value}))

    assert read(formatdate(time.time() + 1000, usegmt=True)) == pytest.approx(1000, abs=60)
    assert [read(value) for value in ("2.5", "-1", "nan", "soon")] == [2.5, 0, None, None]
    assert retry_after(httpx.Headers()) is None


async def test_vectors_come_from_the_embedding_models_own_server(model, openai):
    openai.models["text-embedding"] = {}
    await connect(openai)
    embedder = await row("text-embedding@cloud")
    assert embedder.can_embed and not embedder.can_chat
    assert await backend_for(model, None).vectors(embedder, ["a", "bb"]) == [[1, 1], [2, 1]]
