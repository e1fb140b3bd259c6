"""Calls, <think> tags and strict schemas, however they are cut up or nested."""

import json
from itertools import pairwise

import jsonschema
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from conversations.backends.openai.calls import CallAssembler
from conversations.backends.openai.strict import strict_parameters, without_stand_ins
from conversations.backends.protocol import Text, Thinking
from conversations.backends.think_tags import ThinkTags
from tools.definition import CallRequest

NAMES = ["add", "add_note", "get_time"]
texts = st.text('{}"\\ a\u0085é', max_size=6)
values = st.recursive(
    texts | st.integers(-9, 9) | st.none(),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(texts, inner, max_size=2),
    max_leaves=4,
)
calls = st.builds(CallRequest, st.sampled_from(NAMES), st.dictionaries(texts, values, max_size=2))


def cut(data, text):
    cuts = sorted(data.draw(st.sets(st.integers(0, len(text)), max_size=5)) | {0, len(text)})
    return [text[start:end] for start, end in pairwise(cuts)]


def assemble(fragments, cut_off=False):
    assembler = CallAssembler(NAMES)
    for each in fragments:
        assembler.feed(each)
    return assembler.finish(cut_off=cut_off)


def fragment(name=None, arguments=None, **fields):
    return {"function": {"name": name, "arguments": arguments}} | fields


@settings(max_examples=600)
@given(
    st.lists(calls, min_size=1, max_size=4),
    st.sampled_from(["from 0", "from 1", "always 0", "absent", "per fragment"]),
    st.sampled_from(["first", "every", "absent", "empty", "changing", "shared"]),
    st.sampled_from(["first", "every", "split"]),
    st.data(),
)
def test_calls_survive_any_splitting_and_numbering(made, indexes, ids, names, data):
    if ids == "changing" or indexes == "per fragment":
        names = "first"  # Or nothing would tell a fragment from a call.
    if indexes == "per fragment" and ids == "changing":
        ids = "first"
    streams = []
    for number, call in enumerate(made):
        heads = cut(data, call.name) if names == "split" else [call.name]
        again = call.name if names == "every" else data.draw(st.sampled_from([None, ""]))
        pieces = cut(data, json.dumps(call.arguments))
        parts = [(head, "") for head in heads] + [(again, piece) for piece in pieces]
        if data.draw(st.booleans()):
            parts[len(heads) - 1 : len(heads) + 1] = [(heads[-1], pieces[0])]
        stream = []
        for position, (name, arguments) in enumerate(parts):
            index = {"from 0": number, "from 1": number + 1, "always 0": 0}.get(indexes)
            index = 100 * number + position if indexes == "per fragment" else index
            call_id = {
                "first": None if position else f"c{number}",
                "every": f"c{number}",
                "empty": "",
                "changing": f"c{number}-{position}",
                "shared": "c",
            }.get(ids)
            stream.append(fragment(name, arguments, index=index, id=call_id))
        streams.append(stream)
    is_numbered = indexes in ("from 0", "from 1")
    if ids == "shared" and indexes in ("always 0", "absent"):
        # One id for the same call twice is an echo, which has a test of its own.
        made = [call for n, call in enumerate(made) if repr(call) not in map(repr, made[:n])]
    fragments = [stream.pop(0) for stream in streams] if (is_numbered or ids == "every") else []
    if fragments and names != "split" and indexes != "per fragment":
        while streams := [stream for stream in streams if stream]:
            fragments.append(streams[data.draw(st.integers(0, len(streams) - 1))].pop(0))
    elif fragments:
        fragments = [
            f for head, rest in zip(fragments, streams, strict=True) for f in (head, *rest)
        ]
    else:
        fragments = [each for stream in streams for each in stream]
    assert assemble(fragments) == made


def test_arguments_may_be_an_object_or_missing():
    fragments = [fragment("get_time"), fragment("add", {"a": 1}), fragment("get_time", "")]
    expected = [("get_time", {}), ("add", {"a": 1}), ("get_time", {})]
    assert [(call.name, call.arguments) for call in assemble(fragments)] == expected


def test_a_call_that_is_sent_again_under_its_id_is_one_call():
    whole = fragment("add", '{"a": 1}', id="x", index=0)
    assert len(assemble([whole, whole, fragment("add", id="x", index=0)])) == 1
    assert len(assemble([whole, whole | {"id": "y"}])) == 2


@pytest.mark.parametrize(
    ("arguments", "cut_off", "why"),
    [
        ('{"a": 1', True, "cut off"),
        ("", True, "cut off"),
        ('{"a": 1', False, "not valid JSON"),
        ('{"a": 1}{"a": 2}', False, "not valid JSON"),
        ('{"a": 1, "a": 2}', False, "given twice"),
    ],
)
def test_broken_arguments_are_never_completed(arguments, cut_off, why):
    first, last = assemble([fragment("get_time", "{}"), fragment("add", arguments)], cut_off)
    assert not first.problem and why in last.problem and last.arguments == arguments


def sort_tags(pieces):
    tags = ThinkTags()
    chunks = [chunk for piece in pieces for chunk in tags.feed(piece)] + tags.flush()
    return tuple("".join(c.text for c in chunks if type(c) is kind) for kind in (Thinking, Text))


@given(st.lists(st.sampled_from(["<think>", "</think>", "<", "</", " ", "\n", "a"])), st.data())
def test_only_an_opening_think_tag_is_thinking_wherever_chunks_end(parts, data):
    text, expected = "".join(parts), ("", "".join(parts))
    if text.lstrip().startswith("<think>"):
        thought, _, rest = text.lstrip().removeprefix("<think>").partition("</think>")
        expected = (thought, rest.lstrip())
    assert sort_tags(cut(data, text)) == sort_tags(text) == expected


def an_object(required=(), **properties):
    return {"type": "object", "properties": properties, "required": list(required)}


def test_strict_mode_says_null_for_what_is_left_out_and_the_tool_never_sees_it():
    stop = an_object(["city"], city={"type": "string"}, nights={"type": "integer", "default": 1})
    note = {"type": ["string", "null"]}
    trip = an_object(["stops", "note"], stops={"type": "array", "items": stop}, note=note)
    written = {"stops": [{"city": "Seoul", "nights": None}], "note": None}
    validator = jsonschema.Draft202012Validator(strict_parameters(trip))
    meant = without_stand_ins(written, trip)
    assert meant == {"stops": [{"city": "Seoul"}], "note": None}
    assert validator.is_valid(written)
    assert not validator.is_valid(meant) and not validator.is_valid(written | {"more": 1})


@pytest.mark.parametrize(
    "odd",
    [
        {},
        True,
        {"type": "object"},
        {"type": "array"},
        {"type": ["string", "null"]},
        {"type": "string", "format": "uri"},
        {"oneOf": [{"type": "string"}]},
        {"anyOf": [an_object(a={"type": "string"})]},
    ],
)
def test_a_schema_that_strict_mode_would_change_is_not_made_strict(odd):
    assert strict_parameters(an_object(value=odd)) is None
