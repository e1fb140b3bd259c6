"""What the scripted server and the back end assume, checked on the real thing."""

import pytest

from conversations.backends.ollama import client
from conversations.backends.protocol import (
    BackendError,
    ContextOverflow,
    End,
    ModelRequest,
    Options,
    PromptCall,
    PromptMessage,
    Text,
    ToolsUnsupported,
)
from conversations.models import ChatModel
from tests.support.scripted_ollama import MODEL, done
from tools.definition import Offer

pytestmark = pytest.mark.real_ollama

PARAMETERS = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}
CLOCK = Offer("get_time", "Get the time in a city.", PARAMETERS)


async def ask(name, text, *more_messages, **fields):
    model = ChatModel(name=name, context_size=2048)
    messages = [PromptMessage("user", text), *more_messages]
    request = ModelRequest(model, messages, options=Options(temperature=0, max_tokens=4), **fields)
    return [chunk async for chunk in client().stream(request)]


@pytest.fixture(params=["real", "scripted"])
def either(request):
    """The name of a model, on each server in turn."""
    if request.param == "real":
        return request.getfixturevalue("real_host").model
    request.getfixturevalue("ollama").reply("Once", " upon", done("length", eval_count=4))
    return MODEL


async def test_a_missing_model_is_named(either):
    with pytest.raises(BackendError, match="absent:1b is not installed"):
        await ask("absent:1b", "Hello")


async def test_a_reply_at_its_limit_is_cut_off(either):
    *texts, end = await ask(either, "Write a long story about a dragon.")
    assert texts and all(isinstance(text, Text) for text in texts)
    assert end.cut_off and end.reply_tokens == 4 and end.prompt_tokens > 0
    assert await client().is_loaded(ChatModel(name=either))


async def test_a_model_without_a_place_for_tools_refuses_them(either, request):
    if either == MODEL:
        request.getfixturevalue("ollama").models["plain:latest"] = ["completion"]
    else:
        await client().create("plain", from_=either, template="User: {{ .Prompt }}")
    with pytest.raises(ToolsUnsupported):
        await ask("plain:latest", "Hello", tools=[CLOCK])


async def test_a_prompt_that_does_not_fit_is_refused_and_not_trimmed(real_host):
    with pytest.raises(ContextOverflow):
        await ask(real_host.model, "word " * 3000)


async def test_tools_calls_and_results_all_reach_the_prompt(real_host):
    call = PromptCall("call_1", "get_time", {"city": "Oslo"})
    round_trip = [PromptMessage("assistant", "", (call,)), PromptMessage("tool", "9", answers=call)]
    ends = [
        (await ask(real_host.model, "Time in Oslo?", *messages, tools=tools))[-1]
        for tools, messages in [([], []), ([CLOCK], []), ([CLOCK], round_trip)]
    ]
    assert all(isinstance(end, End) for end in ends)
    assert ends[0].prompt_tokens + 30 < ends[1].prompt_tokens < ends[2].prompt_tokens - 20
