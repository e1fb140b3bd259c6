"""Seeded fuzzing of the parsers that no test beside them fuzzes."""

import contextlib
import copy
import csv
import io
import itertools
import json
import random
import uuid

import comrak
import ollama
import pytest
from django.test import RequestFactory
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from chatsite.accounts.addresses import client_network
from chatsite.sockets import is_own_page
from conversations.backends import ollama as ollama_backend
from conversations.backends.openai import strict
from conversations.backends.protocol import End, Text
from conversations.transfer.formats import chatgpt, open_webui
from conversations.transfer.inert_markdown import fenced, inert
from conversations.transfer.records import Unreadable
from conversations.turn.recovery import literals
from conversations.turn.service import Refused
from conversations.turn.small_models.overlooked import numbers_in
from conversations.web import results
from conversations.web.live import actions
from conversations.web.renderers import sources
from tests.support.exports import gpt_chat, gpt_node, webui_chat, webui_message
from tools import ToolError, documents, spreadsheet
from tools.builtin.http.template import Template
from tools.builtin.places import search
from tools.builtin.web import page_text
from tools.mcp.facts import Facts, without_patterns
from tools.models import ToolCall
from tools.readable import indented

ODD = [None, True, 0, -1, 1.5, 10**30, 1e308, "", "x", "\0", "\ud800", "#", [], [[]], [None], {}]
ODD += [{"": {}}, {"$ref": "#"}, ["x", 1], {"type": "x"}]
SCHEMA = {
    "type": "object",
    "properties": {
        "a": {"type": "array", "items": {"$ref": "#/$defs/b"}, "description": "A list"},
        "c": {"anyOf": [{"type": "string", "pattern": "x"}, {"type": "integer", "enum": [1]}]},
        "d": {"allOf": [{"type": "object", "properties": {"e": {"const": 1}}}]},
    },
    "required": ["a"],
    "$defs": {"b": {"type": ["number", "null"], "default": 1}},
}
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(max_size=8),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=4), inner, max_size=3)
    ),
    max_leaves=8,
)


def damaged(value, count=300):
    """Copies of a sound value, each with one or two of its parts swapped for something odd."""
    chance = random.Random(7)

    def places(holder):
        for key, child in holder.items() if isinstance(holder, dict) else enumerate(holder):
            yield holder, key
            if isinstance(child, dict | list):
                yield from places(child)

    for _ in range(count):
        box = copy.deepcopy(value)
        for holder, key in chance.choices(list(places(box)), k=chance.randint(1, 2)):
            holder[key] = copy.deepcopy(chance.choice(ODD))
        yield box


def jumbles(*pieces, count=500):
    chance = random.Random(7)
    return ["".join(chance.choices(pieces, k=chance.randint(1, 12))) for _ in range(count)]


def test_a_socket_message_is_read_or_refused():
    sent = {"type": "send", "id": str(uuid.uuid4()), "text": "Hi", "picked_tools": ["add"]}
    sent["settings"] = {"temperature": "1", "seed": "1", "instructions": "Be brief"}
    for message in damaged(sent):
        with contextlib.suppress(actions.Unreadable, Refused):
            assert isinstance(actions.parse(json.dumps(message)).as_draft().text, str)


def test_a_line_from_ollama_gives_chunks_that_can_be_stored_or_a_clear_error():
    function = {"name": "add", "arguments": {"a": 1}}
    line = {
        "message": {"content": "Hi", "thinking": "Hm", "tool_calls": [{"function": function}]},
        "logprobs": [{"token": "Hi", "logprob": -1}],
        "done": True,
        "prompt_eval_count": 1,
        "eval_count": 1,
        "eval_duration": 1,
    }
    for odd in [*damaged(line), *ODD]:
        with contextlib.suppress(json.JSONDecodeError, ollama.ResponseError):
            for chunk in ollama_backend._chunks(json.dumps(odd).encode()):
                if isinstance(chunk, Text):
                    assert b"\0" not in chunk.text.encode()
                if isinstance(chunk, End):
                    assert min(chunk.prompt_tokens, chunk.reply_tokens) >= 0
                    assert max(chunk.prompt_tokens, chunk.reply_tokens) < 2**31


def test_an_mcp_servers_schema_is_usable_or_has_a_stated_problem():
    for schema in damaged(SCHEMA, 150):
        facts = Facts.of("server", {"name": "act", "inputSchema": schema})
        if not facts.problem():
            parameters = without_patterns(facts.parameters())
            made_strict = strict.strict_parameters(parameters)
            assert made_strict is None or made_strict["additionalProperties"] is False
            assert strict.without_stand_ins({"a": [1]}, parameters) == {"a": [1]}


def test_the_parameters_of_an_http_tool_are_read_or_refused():
    for declared in damaged({"a": {"type": "array", "in": "query", "optional": True}, "b": "B"}):
        with contextlib.suppress(ValueError):
            assert (
                "b" in Template("POST", "http://127.0.0.1:0/{b}", "", declared).schema["required"]
            )


def test_an_exported_chat_is_converted_or_refused():
    cited = [{"matched_text": "No", "alt": "[a](b)"}]
    from_chatgpt = gpt_chat(
        gpt_node("q", "root", "user", "Hi", attachments=[{"id": "f", "name": "a.txt"}]),
        gpt_node("c", "q", "assistant", "1+1", to="python"),
        gpt_node("r", "c", "tool", "2", name="python"),
        gpt_node("a", "r", "assistant", "No", content_references=cited),
    )
    output = [
        {"type": "function_call", "call_id": "1", "name": "add", "arguments": "{}"},
        {"type": "function_call_output", "call_id": "1", "output": [{"text": "2"}]},
    ]
    from_open_webui = webui_chat(
        webui_message("q", None, "user", "Hi", files=[{"name": "a", "url": "data:;base64,AA=="}]),
        webui_message("a", "q", "assistant", "No", output=output, model="m"),
        params={"system": "Be brief"},
    )
    for reader, chat, last in [(chatgpt, from_chatgpt, str), (open_webui, from_open_webui, "")]:
        for odd in damaged(chat):
            with contextlib.suppress(ValidationError, Unreadable):
                assert not reader.is_chat(odd) or reader.convert(odd, [].append, last).id


def test_yaml_is_read_as_json_values_or_refused():
    pieces = [
        "a",
        ": ",
        "\n",
        "  ",
        "- ",
        "&x ",
        "*x",
        "<<",
        "? ",
        "[",
        "]",
        "{",
        "}",
        ",",
        "'",
        "1",
    ]
    pieces += ["!!int ", "!!bool ", "!!float ", "!!timestamp ", "!!set ", "!!binary ", "|", "\0"]
    for text in jumbles(*pieces, '"\\U99999999"', count=1500):
        with contextlib.suppress(documents.DocumentError):
            assert json.dumps(documents.read(text))


@given(VALUES)
def test_a_literal_reads_the_same_in_json_and_in_python_and_is_shown_unchanged(value):
    for source in (json.dumps([value]), repr([value])):
        assert literals.read_value(literals.bracketed(f"{source}] and more", 0)) == [value]
    assert json.loads(indented(json.dumps([value]))) == [value]


def test_a_result_of_any_shape_can_be_shown(caplog):
    rows = {"count": 2, "results": [{"title": "A", "url": "https://a.test/", "content": "B"}] * 2}
    for odd in damaged(rows):
        value = results.parse(json.dumps(odd))
        assert all(each.url.startswith("https://") for each in sources.sources_of(value))
        assert results.draw(ToolCall(result=json.dumps(odd))).encode() is not None
    assert not caplog.records


def test_no_cell_of_a_spreadsheet_is_a_formula_or_spills_over():
    for text in jumbles("=", "+", "-", "@", '"', ",", ";", "\n", "\r", "\t", " ", "a", "＝"):
        [[cell, after]] = csv.reader(io.StringIO(spreadsheet.lines([[text, "end"]]), newline=""))
        assert (cell.removeprefix("'"), after) == (text, "end")
        assert cell.lstrip()[:1] not in ("=", "+", "-", "@")


def test_a_pages_text_holds_none_of_its_scripts():
    tags = [
        "pre",
        "table",
        "td",
        "main",
        "nav",
        "title",
        "svg",
        "frameset",
        "template",
        "p",
        "body",
    ]
    pieces = [*(f"<{tag}>" for tag in tags), *(f"</{tag}>" for tag in tags), "words", "\0", "&#0;"]
    for page in jumbles(*pieces):
        title, text = page_text.readable(f"<script>hidden</script>{page}".encode(), "utf-8")
        assert "hidden" not in title + text
        assert "\0" not in title + text


def test_a_place_is_found_or_refused():
    pieces = [
        "Paris",
        "New",
        "York",
        "St.",
        "US",
        "the",
        "東京",
        "İ",
        "(",
        ")",
        ", ",
        " ",
        "-",
        "\0",
    ]
    for text in jumbles(*pieces, count=200):
        with contextlib.suppress(ToolError):
            assert search.find(text).label


def test_numbers_are_picked_from_any_text():
    for text in jumbles("1", "000", ",", ".", "-", "e", " ", "²", "٣", "a"):
        assert all(isinstance(number, float) for number in numbers_in(text))


def test_headers_can_not_name_another_origin_or_address(settings):
    settings.PROXY_COUNT = 1
    pieces = ["http://", "localhost", ":8000", ":", "[", "]", "::1", "1.2.3.4", ",", " ", "@", "%"]
    for text in jumbles(*pieces):
        assert is_own_page(text, "localhost:8000") == (text == "http://localhost:8000")
        forged = RequestFactory().get("/", headers={"X-Forwarded-For": f"{text}, 192.0.2.1"})
        assert client_network(forged) == "192.0.2.1"
        assert client_network(RequestFactory().get("/", headers={"X-Forwarded-For": text}))


def test_exported_markdown_holds_nothing_live_even_when_its_parts_work_together():
    pieces = ["<b>", "<", "b>", "<!--", "`", "```", "~~~", "\n", "\n\n", "    ", "> ", "- ", "\\"]
    pieces += ["!", "[a]", "(javascript:x)", ": javascript:x", "(http://a.test)", ": http://a.test"]
    texts = jumbles(*pieces, "|", "|-|-|\n", " ", "a", count=3000)
    extensions, trusting = comrak.ExtensionOptions(), comrak.RenderOptions()
    trusting.unsafe_ = True
    for first, second in itertools.pairwise(texts):
        document = "\n\n".join([inert(first.lstrip()), inert(second.lstrip()), fenced("<b>")])
        for extensions.table in (False, True):
            html = comrak.render_markdown(document, extensions, render_options=trusting)
            assert not any(live in html for live in ("<b>", "<!--", "<img", 'href="javascript'))


@pytest.mark.parametrize(
    ("text", "exported"),
    [
        ("`<b>`, $a<b$ and [a](https://a.test)\n\n```html\n<img src=x>\n```", None),
        ("A List<int> and `<b>`", "A List\\<int> and `<b>`"),
        ("![A chart](https://a.test/c.png)", "!\\[A chart](https://a.test/c.png)"),
    ],
)
def test_exported_markdown_changes_no_more_than_it_must(text, exported):
    assert inert(text) == (exported or text)
