import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tools.arguments import coerce, resolve_tool_name
from tools.definition import InvalidArguments
from tools.validation import schema_binder

KINDS = {
    "whole": {"type": "integer"},
    "real": {"type": "number"},
    "text": {"type": "string"},
    "flag": {"type": "boolean"},
    "grade": {"type": "string", "enum": ["A", "A-", "not_graded"]},
    "wholes": {"type": "array", "items": {"type": "integer"}},
    "names": {"type": "array", "items": {"type": "string"}},
    "maybe": {"anyOf": [{"type": "integer"}, {"type": "null"}]},
    "box": {"type": "object", "properties": {"max_kilos": {"type": "integer"}}},
}
SCHEMA = {"type": "object", "properties": KINDS}


@pytest.mark.parametrize(
    ("sent", "meant"),
    [
        ({"whole": " 3 "}, {"whole": 3}),
        ({"whole": 3.0}, {"whole": 3}),
        ({"whole": "9007199254740993"}, {"whole": 9007199254740993}),
        ({"real": "-1.5e2"}, {"real": -150.0}),
        ({"text": 90210}, {"text": "90210"}),
        ({"text": ["one"]}, {"text": "one"}),
        ({"flag": "False"}, {"flag": False}),
        ({"grade": "a-"}, {"grade": "A-"}),
        ({"grade": "Not graded"}, {"grade": "not_graded"}),
        ({"wholes": '[1, "2"]'}, {"wholes": [1, 2]}),
        ({"names": "Ada"}, {"names": ["Ada"]}),
        ({"maybe": "null"}, {"maybe": None}),
        ({"whole": None, "flag": ""}, {}),
        ({"box": '{"MaxKilos": "4"}'}, {"box": {"max_kilos": 4}}),
        ({"text": {"type": "string", "value": "x"}}, {"text": "x"}),
        ({"arguments": {"whole": 1}}, {"whole": 1}),
        ('{"whole": 1}', {"whole": 1}),
    ],
)
def test_what_has_one_meaning_is_coerced_and_noted(sent, meant):
    arguments, repairs = coerce(sent, SCHEMA)
    assert json.dumps(arguments) == json.dumps(meant)
    assert repairs


@pytest.mark.parametrize(
    "sent",
    [
        {"whole": "1,234"},
        {"whole": "1.000"},
        {"whole": 2.5},
        {"whole": True},
        {"real": "nan"},
        {"real": "1e999"},
        {"text": 3.1},
        {"text": 3.0},
        {"flag": 2},
        {"real": {"type": "lb", "value": 5}},
        {"names": "null"},
        {"grade": "B"},
        {"names": "Ada, Bob"},
    ],
)
def test_what_would_take_a_guess_is_left_and_then_refused(sent):
    assert coerce(sent, SCHEMA) == (sent, [])
    with pytest.raises(InvalidArguments, match=next(iter(sent))):
        schema_binder(SCHEMA)(sent)


@pytest.mark.parametrize(
    ("sent", "cause"),
    [
        ([1], "JSON object"),
        ('{"real": 1e999}', "not finite"),
        ({"text": "x" * 200_001}, "longer than"),
        ({"box": json.loads("[" * 40 + "]" * 40)}, "nested"),
    ],
)
def test_arguments_past_a_limit_are_refused(sent, cause):
    with pytest.raises(InvalidArguments, match=cause):
        coerce(sent, SCHEMA)


@pytest.mark.parametrize(
    ("sent", "meant"),
    [
        ({"mode": "cool"}, {"body": {"mode": "cool"}}),
        ({"body": {"mode": "cool"}}, {"body": {"mode": "cool"}}),
        ({"mode": "cool", "fan": 2}, {"mode": "cool", "fan": 2}),
        ({}, {}),
    ],
)
def test_the_fields_of_an_only_parameter_are_put_into_it(sent, meant):
    body = {"type": "object", "properties": {"mode": {"type": "string"}}}
    arguments, repairs = coerce(sent, {"properties": {"body": body}})
    assert (arguments, bool(repairs)) == (meant, sent != meant)


def test_a_name_that_fits_two_tools_means_neither():
    assert resolve_tool_name("GetTime", ["get_time", "other"]) == "get_time"
    assert resolve_tool_name("GetTime", ["get_time", "gettime"]) is None


scalars = st.none() | st.booleans() | st.integers() | st.floats(-1e99, 1e99) | st.text()
values = st.recursive(scalars, lambda v: st.lists(v) | st.dictionaries(st.text(), v), max_leaves=5)


@given(st.dictionaries(st.sampled_from(list(KINDS)), values | values.map(json.dumps)))
def test_coercing_never_crashes_and_a_second_pass_changes_nothing(sent):
    once, _ = coerce(sent, SCHEMA)
    assert coerce(once, SCHEMA) == (once, [])


def test_a_price_is_a_multiple_of_a_cent():
    bind = schema_binder({"properties": {"price": {"multipleOf": 0.01}}})
    assert bind({"price": 19.99}) == {"price": 19.99}
    with pytest.raises(InvalidArguments, match=r"price: 19\.995 is not a multiple"):
        bind({"price": 19.995})
