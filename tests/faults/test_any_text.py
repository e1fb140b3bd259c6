"""Any text that a model or a tool can produce is stored. These run on both databases."""

import json
import random
import sys

import pytest

from conversations.database import in_database
from tests.support.scripted_ollama import HttpError, call, raw_call, thinking
from tools import direct
from tools.models import ToolCall
from tools.storable import storable

PIECES = [
    *"\0\ud800\udfff\ufffe\uffff\U0010ffff\x1b\x7f\x85\u2028\u202e\ufeff\ufdfaİß🙂'\"\\%:&|!*",
    *["\\u0000", "\\ud800", "\\x", "%s", "$1", "\r\n", "word", "界" * 5, " "],
]
TEXTS = {
    "each": "a" + "a".join(PIECES) + "z",
    "mixed": "a" + "".join(random.Random(0).choices(PIECES, k=600)) + "z",
    # Past what PostgreSQL takes in one entry of an index.
    "one long word": "".join(random.Random(0).choices("𐐨𐐩𐐪𐐫𐐬𐐭𐐮𐐯", k=3000)),
}
each_text = pytest.mark.parametrize("text", TEXTS.values(), ids=list(TEXTS))
TOOLS = '''
import dataclasses, pydantic
given = None

@dataclasses.dataclass
class Record:
    name: str

class Model(pydantic.BaseModel):
    name: str

@tool(read_only=True)
def give(context: ToolContext, note: str = ""):
    """Return or raise what the test has set."""
    context.progress(given)
    if isinstance(given, Exception):
        raise given
    return given
'''


@pytest.fixture
def module(runs, drop_in):
    drop_in(TOOLS)
    return sys.modules["callboard_drop_in_dropped"]


@each_text
async def test_a_model_s_text_thinking_and_calls_are_stored(module, chat, ollama, text):
    written = json.dumps({"name": "give", "arguments": {"note": text[:200]}})
    ollama.reply(call(text), call("give", note=text), raw_call("give", {text: text}))
    ollama.reply(f"<tool_call>{written}</tool_call>", raw_call("give", text))
    ollama.reply(thinking(text), text)
    reply = await chat.say(text[:300], picked_tools=["give"])
    assert (reply.status, reply.text) == ("done", storable(text))
    assert [part.text for part in reply.parts if part.kind == "thinking"] == [storable(text)]
    assert len(reply.calls) == 5
    assert reply.calls[0].sent_name == storable(text)[:200]
    assert storable(reply.calls[1].parsed_arguments["note"]) == storable(text)
    assert not any(each.is_open for each in reply.calls)


@each_text
@pytest.mark.parametrize("midway", [False, True])
async def test_a_model_server_s_error_is_stored(chat, ollama, text, midway):
    ollama.reply(*(["It is", {"error": text}] if midway else [HttpError(400, text)]))
    reply = await chat.say()
    assert reply.status == "failed"
    assert storable(text)[:20] in reply.error


@each_text
async def test_a_result_is_stored_and_goes_back_to_the_model(module, chat, ollama, text):
    module.given = text
    ollama.reply(call("give"))
    ollama.reply("Done.")
    assert (await chat.say()).status == "done"
    assert (await in_database(ToolCall.objects.get)).result == storable(text)
    assert storable(text)[:20] in ollama.requests[1]["messages"][-1]["content"]


@each_text
def test_text_inside_a_result_or_an_error_is_stored(module, ada, text):
    def stored(given):
        module.given = given
        return ToolCall.objects.get(pk=direct.call_as(ada, "give", {}, "test").pk)

    clean = storable(text)
    assert json.loads(stored({text: [text]}).result) == {clean: [clean]}
    for holder in (module.Record(text), module.Model.model_construct(name=text)):
        assert json.loads(stored(holder).result) == {"name": clean}
    assert json.loads(stored([b"caf\xe9"]).result) == ["caf\ufffd"]
    assert stored(module.ToolError(text)).error == clean[:2000]
    assert clean[:1000] in stored(ValueError(text)).traceback
