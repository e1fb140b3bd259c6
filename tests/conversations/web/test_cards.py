import html
import json
import re

import pytest
from django.template.loader import render_to_string
from hypothesis import given
from hypothesis import strategies as st

from conversations.models import Part
from conversations.templatetags.chat import reveal
from conversations.web.cards import Card
from tools.models import ToolCall


def make_call(arguments=None, **fields):
    return ToolCall(tool_name="book", sent_arguments=json.dumps(arguments), **fields)


def draw(arguments=None, **fields):
    part = Part(kind="call", call=make_call(arguments, **fields))
    return render_to_string("chat/part.html", {"part": part})


@pytest.mark.parametrize(
    ("approval", "label"),
    [("not_needed", "Requested"), ("asked", "Needs approval"), ("standing", "Approved")],
)
def test_a_waiting_call_says_what_it_waits_for(approval, label):
    assert Card(make_call(approval=approval)).state.label == label


@pytest.mark.parametrize("status", set(ToolCall.Status) - {ToolCall.Status.WAITING})
def test_every_status_has_its_word_and_an_icon(status):
    state = Card(make_call(status=status)).state
    assert state.label == status.label
    assert f'id="i-{state.icon}"' in render_to_string("chat/icons.html")


def test_long_arguments_are_cut_but_never_in_an_approval():
    arguments = {"body": "x" * 20_000 + "the end"}
    assert "the end" in draw(arguments, approval="asked")
    assert "the end" not in draw(arguments, status="succeeded")
    assert "Open the whole arguments" in draw(arguments, status="succeeded")


def test_an_approval_names_hidden_characters_wherever_they_are():
    card = draw({"to\u200b": "a\u202eb", "cc": ["\U000e0041\u3164\xa0"]}, approval="asked")
    assert re.findall(r"<mark>U\+(\w+)</mark>", card) == ["200B", "202E", "E0041", "3164", "00A0"]


def test_always_is_offered_only_where_it_is_allowed():
    assert "Always in this chat" in draw({}, approval="asked", may_approve_always=True)
    assert "Always in this chat" not in draw({}, approval="asked")


def test_repairs_are_mentioned():
    card = draw({}, status="succeeded", repairs="Read the text 3 as a number.")
    assert "Repaired" in card
    assert "Read the text 3 as a number." in card


@pytest.mark.parametrize("result", ["1.10", '{"a": 1.10}', '{"a": 1, "a": 2}', "[" * 2000, "No"])
def test_laying_out_a_result_never_changes_it(result):
    assert Card(make_call(result=result)).result == result


def test_a_long_result_is_indented_with_its_numbers_and_keys_as_they_were():
    result = "{" + ",".join(['"price":9.10'] * 6) + "}"
    assert Card(make_call(result=result)).result.count('\n  "price": 9.10') == 6


@given(st.text().filter(lambda text: "U+" not in text))
def test_revealed_text_holds_no_markup_and_loses_nothing(text):
    restored = re.sub(r"<mark>U\+(\w+)</mark>", lambda found: chr(int(found[1], 16)), reveal(text))
    assert restored == html.escape(text)
