import asyncio
import base64
import io
import json

import openai
import pytest
from django.contrib.auth.models import Group
from pydantic import BaseModel

from conversations.api import delivery
from conversations.attachments import storing
from conversations.database import in_database
from conversations.models import Assistant, ChatModel, Conversation
from tests.support.scripted_ollama import BREAK, MODEL, Gate, HttpError, call, done, thinking
from tools.models import CatalogTool, ToolCall


class Sum(BaseModel):
    total: int


SUM = {"type": "json_schema", "json_schema": {"name": "sum", "schema": Sum.model_json_schema()}}


def sent(ollama):
    return [(message["role"], message["content"]) for message in ollama.requests[-1]["messages"]]


def past_call(call_id, arguments="{}"):
    return {"id": call_id, "type": "function", "function": {"name": "f", "arguments": arguments}}


async def test_an_answer_comes_with_its_reasoning_and_usage_and_no_chat(api, ollama, stream):
    ollama.reply(thinking("Hm."), "Hel", "lo\u2028\n\ndata: [DONE]")
    completion = await api.ask(stream=stream)
    [choice] = completion.choices
    assert (choice.message.role, choice.finish_reason) == ("assistant", "stop")
    assert choice.message.content == "Hello\u2028\n\ndata: [DONE]"
    assert choice.message.reasoning_content == "Hm."
    assert (completion.usage.prompt_tokens, completion.usage.total_tokens) == (20, 25)
    assert completion.model == MODEL
    assert await in_database(Conversation.objects.count) == 0


async def test_a_stream_has_a_chunk_without_choices_only_when_usage_is_asked_for(api, ollama):
    body = {"model": MODEL, "messages": [{"role": "user", "content": "Hi"}], "stream": True}
    ollama.reply("Hi")
    response = await api.http.post("chat/completions", json=body)
    assert response.headers["content-type"].startswith("text/event-stream")
    assert "content-encoding" not in response.headers
    assert "usage" not in response.text
    assert response.text.endswith('"finish_reason":"stop"}]}\n\ndata: [DONE]\n\n')


async def test_top_k_and_min_p_reach_the_model(api, ollama):
    ollama.reply("Hi")
    await api.ask(extra_body={"top_k": 40, "min_p": 0.05})
    options = ollama.requests[0]["options"]
    assert (options["top_k"], options["min_p"]) == (40, 0.05)


async def test_sampling_reaches_the_model_and_harmless_parameters_do_not(api, ollama):
    ollama.reply("Hi")
    sampling = {"temperature": 0, "top_p": 0.5, "seed": 7, "presence_penalty": 1}
    harmless = {"user": "u", "store": True, "metadata": {"a": "b"}, "n": 1, "logit_bias": None}
    await api.ask(stop="END", max_tokens=9, max_completion_tokens=8, **sampling, **harmless)
    options = ollama.requests[0]["options"]
    assert options == sampling | {"stop": ["END"], "num_predict": 8, "num_ctx": 8192}


@pytest.mark.parametrize(
    ("effort", "thinks"), [("none", False), ("minimal", False), ("low", True), ("high", True)]
)
async def test_a_reasoning_effort_turns_thinking_on_or_off(api, ollama, effort, thinks):
    await in_database(ChatModel.objects.update, supports_thinking=True)
    ollama.reply("Hi")
    await api.ask(reasoning_effort=effort)
    assert ollama.requests[0]["think"] is thinks


@pytest.mark.parametrize("words", ["Once upon", thinking("Let me")])
async def test_an_answer_that_reaches_its_limit_ends_there(api, ollama, stream, words):
    ollama.reply(words, done("length"))
    assert (await api.say(stream=stream, max_tokens=2)).finish_reason == "length"
    assert len(ollama.requests) == 1


async def test_the_limit_covers_the_text_of_all_rounds(api, ollama):
    ollama.reply("Adding.", call("add", a=1, b=2), done(eval_count=30))
    ollama.reply("3")
    assert (await api.say(max_tokens=50)).message.content == "Adding.\n\n3"
    assert [request["options"]["num_predict"] for request in ollama.requests] == [50, 20]


async def test_an_empty_answer_is_no_error(api, ollama, stream):
    ollama.reply()
    choice = await api.say(stream=stream, tool_choice="none", stop="The")
    assert (choice.message.content or "", choice.finish_reason) == ("", "stop")


async def test_messages_in_any_order_reach_the_model_with_each_result_after_its_call(api, ollama):
    ollama.reply("Hi")
    await api.ask(
        [
            {"role": "assistant", "content": "Welcome"},
            {"role": "developer", "content": [{"type": "text", "text": "Be brief."}]},
            {"role": "user", "content": [{"type": "text", "text": t} for t in "ab"]},
            {"role": "user", "content": "c", "name": "Bo"},
            {"role": "assistant", "tool_calls": [past_call("x", "{oops"), past_call("y")]},
            {"role": "tool", "tool_call_id": "y", "content": "second"},
            {"role": "system", "content": "In French."},
            {"role": "tool", "tool_call_id": "gone", "content": "stray"},
            {"role": "assistant", "content": None, "tool_calls": [past_call("x")], "parsed": 1},
            {"role": "tool", "tool_call_id": "x", "content": "third"},
        ]
    )
    (_, system), *rest = sent(ollama)
    assert system.startswith("Be brief.\n\nIn French.")
    assert [text for _, text in rest] == [
        *("Welcome", "a\nb", "Bo: c", "", "No result was given.", "second"),
        *("Result of an earlier function call:\nstray", "", "third"),
    ]
    ids = [m["tool_call_id"] for m in ollama.requests[0]["messages"] if m["role"] == "tool"]
    assert ids[:2] == ["x", "y"]
    assert len(set(ids)) == 3
    assert await in_database(ToolCall.objects.count) == 0


async def test_instructions_alone_are_asked(api, ollama):
    ollama.reply("Hi")
    await api.ask([{"role": "system", "content": "Greet me."}])
    assert sent(ollama)[-1] == ("user", "Greet me.")


async def test_a_long_history_is_sent_whole_and_the_model_server_refuses_it(api, ollama):
    ollama.reply(HttpError(400, "the input length exceeds the context length"))
    long = [{"role": role, "content": "word " * 3000} for role in ["user", "assistant"] * 4]
    with pytest.raises(openai.BadRequestError) as refusal:
        await api.ask([*long, {"role": "user", "content": "So?"}], stream=True)
    assert refusal.value.code == "context_length_exceeded"
    assert [text for _, text in sent(ollama)[1:-1]] == ["word " * 3000] * 8


async def test_an_image_reaches_only_a_model_that_can_see(api, ollama):
    data = base64.b64encode(b"pixels").decode()
    image = {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{data}"}}
    messages = [{"role": "user", "content": [image]}]
    with pytest.raises(openai.BadRequestError, match="can't read an image_url"):
        await api.ask(messages)
    await in_database(ChatModel.objects.update, supports_vision=True)
    ollama.reply("A cat")
    await api.ask(messages)
    assert ollama.requests[0]["messages"][-1]["images"] == [data]


async def test_a_reply_that_breaks_off_is_an_error(api, ollama, stream):
    ollama.reply("Hel", BREAK)
    with pytest.raises(openai.APIError, match="broke off"):
        await api.ask(stream=stream)


async def test_with_no_tools_a_format_is_enforced_at_once_with_the_clients_sampling(api, ollama):
    ollama.reply('{"total": 3}')
    completion = await api.client.chat.completions.parse(
        model=MODEL,
        messages=[{"role": "user", "content": "1+2"}],
        response_format=Sum,
        tool_choice="none",
        temperature=0.7,
    )
    assert completion.choices[0].message.parsed == Sum(total=3)
    [request] = ollama.requests
    assert request["format"]["required"] == ["total"]
    assert request["options"]["temperature"] == 0.7


async def test_prose_never_reaches_a_client_that_wants_a_format(api, ollama, stream):
    ollama.reply("Let me add.", call("add", a=1, b=2))
    ollama.reply("It is ", "three.")
    ollama.reply('{"total": 3}')
    assert (await api.say(stream=stream, response_format=SUM)).message.content == '{"total": 3}'
    assert ["format" in request for request in ollama.requests] == [False, False, True]
    assert "3" in sent(ollama)[-1][1]


async def test_a_free_answer_that_fits_the_format_is_taken(api, ollama):
    ollama.reply('```json\n{"name": "Bo"}\n```')
    choice = await api.say(response_format={"type": "json_object"})
    assert json.loads(choice.message.content) == {"name": "Bo"}


async def test_an_answer_that_breaks_the_format_twice_is_an_error(api, ollama):
    ollama.reply('{"total": "many"}')
    ollama.reply("{}")
    with pytest.raises(openai.InternalServerError, match="'total' is a required"):
        await api.ask(response_format=SUM, tool_choice="none")
    assert "'many' is not of type" in sent(ollama)[-1][1]


async def test_a_formatted_answer_that_is_cut_off_says_so(api, ollama):
    ollama.reply('{"tot', done("length"))
    assert (await api.say(response_format=SUM, tool_choice="none")).finish_reason == "length"


async def test_only_the_users_models_and_assistants_are_there(api, ollama, ada, bob):
    def arrange():
        ollama.models["secret:latest"] = ["completion"]
        hidden = ChatModel.objects.create(name="secret:latest")
        hidden.groups.add(Group.objects.create(name="board"))
        Assistant.objects.create(owner=ada, name="Trip planner")
        return Assistant.objects.create(owner=bob, name="Bob's")

    others = await in_database(arrange)
    first, second = [model.id async for model in api.client.models.list()]
    assert first == MODEL
    assert second.startswith("assistant/trip-planner-")
    assert (await api.client.models.retrieve(second)).name == "Trip planner"
    for name in ["secret:latest", f"assistant/bobs-{others.pk.hex[:12]}", "a\0b"]:
        with pytest.raises(openai.NotFoundError) as refusal:
            await api.ask(model=name)
        assert refusal.value.code == "model_not_found"


async def test_an_assistant_brings_its_instructions_settings_tools_and_documents(api, ollama, ada):
    def arrange():
        assistant = Assistant.objects.create(
            owner=ada,
            name="Renamed",
            instructions="Rhyme.",
            options={"temperature": 1.5, "seed": 4},
            limits_tools=True,
        )
        assistant.tools.add(CatalogTool.objects.get(name="add"))
        storing.store(ada, "door.txt", io.BytesIO(b"The code is 4711."), assistant=assistant)
        return f"assistant/old-name-{assistant.pk.hex[:12]}"

    ollama.reply(call("find_parcel", postcode="1"))
    ollama.reply("No.")
    await api.ask(model=await in_database(arrange), temperature=0.1)
    assert ollama.offered(0) == ["add"]
    assert sent(ollama)[0][1].startswith("Rhyme.")
    assert "The code is 4711." in sent(ollama)[0][1]
    assert ollama.requests[0]["options"].items() >= {"temperature": 0.1, "seed": 4}.items()
    assert (await in_database(ToolCall.objects.get)).status == "denied"


async def test_a_silent_stream_is_kept_alive_and_held_text_stays_held(api, ollama, monkeypatch):
    monkeypatch.setattr(delivery, "KEEP_ALIVE_SECONDS", 0.02)
    ollama.reply("Mere prose", gate := Gate())
    ollama.reply("{}")
    body = {"model": MODEL, "messages": [{"role": "user", "content": "Hi"}], "stream": True}
    body["response_format"] = {"type": "json_object"}
    asking = asyncio.create_task(api.http.post("chat/completions", json=body))
    assert await asyncio.to_thread(gate.reached.wait, 30)
    await asyncio.sleep(0.2)
    gate.open()
    text = (await asking).text
    assert text.startswith(": waiting\n\n")
    assert '"content":"{}"' in text
    assert "prose" not in text


async def test_a_model_server_that_is_down_is_an_http_error(api, settings, stream):
    settings.OLLAMA_HOST = "http://127.0.0.1:0"
    with pytest.raises(openai.InternalServerError) as failure:
        await api.ask(stream=stream)
    assert (failure.value.status_code, failure.value.code) == (503, "model_unavailable")


async def test_a_page_elsewhere_may_ask_but_only_with_a_key(api):
    del api.http.headers["Authorization"]
    asked = {"Access-Control-Request-Headers": "authorization, x-stainless-os"}
    allowed = (await api.http.options("chat/completions", headers=asked)).headers
    assert allowed["access-control-allow-headers"] == "authorization, x-stainless-os"
    assert "access-control-allow-credentials" not in allowed
    assert (await api.http.get("models")).status_code == 401
