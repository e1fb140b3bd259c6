import functools
from dataclasses import dataclass
from datetime import UTC, date, datetime, time
from decimal import Decimal
from enum import Enum, IntEnum
from typing import Annotated, Any, Literal

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import BaseModel, Field, SecretStr

from tools import ToolContext, tool
from tools.definition import InvalidArguments
from tools.schema import for_model
from tools.signature import tool_of


class Colour(Enum):
    RED = "red"
    BLUE = "blue"


class Level(IntEnum):
    LOW = 1
    HIGH = 2


class Address(BaseModel):
    town: str
    since: date | None = None


class Person(BaseModel):
    homes: list[Address]


class Node(BaseModel):
    name: str
    children: list["Node"] = []


@dataclass
class Point:
    x: int
    y: int = 0


def taking(annotation, *default):
    def function(value):
        """Do something."""

    function.__annotations__ = {"value": annotation}
    function.__defaults__ = default
    return tool_of(tool(function))


def offered(found):
    return for_model(found.parameters)["properties"]


@pytest.mark.parametrize(
    ("annotation", "sent", "received", "wrong"),
    [
        (str, "é", "é", 1),
        (int, 3, 3, True),
        (float, 3, 3.0, float("nan")),
        (bool, False, False, 0),
        (Decimal, "9.10", Decimal("9.10"), "x"),
        (Colour, "red", Colour.RED, "RED"),
        (Level, 2, Level.HIGH, 3),
        (Literal["a", "b"], "b", "b", "c"),
        (list[Colour], ["blue"], [Colour.BLUE], "blue"),
        (set[int], [1, 1], {1}, ["1"]),
        (tuple[int, str], [1, "a"], (1, "a"), [1]),
        (dict[str, int], {"a": 1}, {"a": 1}, {"a": "b"}),
        (int | None, None, None, "1"),
        (int | str, "1", "1", 1.5),
        (date, "2024-02-29", date(2024, 2, 29), "2023-02-29"),
        (time, "09:30", time(9, 30), "25:00"),
        (datetime, "2024-01-02T03:04:00Z", datetime(2024, 1, 2, 3, 4, tzinfo=UTC), "tomorrow"),
        (Point, {"x": 1}, Point(1), {"y": 1}),
        (Annotated[int, Field(ge=1, le=5)], 5, 5, 6),
        (Annotated[str, Field(pattern="^[A-Z]{3}$")], "CDG", "CDG", "Paris"),
        (
            Person,
            {"homes": [{"town": "Seoul", "since": "2020-01-02"}]},
            Person(homes=[Address(town="Seoul", since=date(2020, 1, 2))]),
            {"homes": [{}]},
        ),
        (
            Node,
            {"name": "a", "children": [{"name": "b"}]},
            Node(name="a", children=[Node(name="b")]),
            {"name": "a", "children": [{"name": "b", "children": [{}]}]},
        ),
    ],
)
def test_a_value_arrives_as_its_type_and_a_wrong_one_is_refused(annotation, sent, received, wrong):
    found = taking(annotation)
    value = found.bind({"value": sent})["value"]
    assert (value, type(value)) == (received, type(received))
    with pytest.raises(InvalidArguments, match=r"^value"):
        found.bind({"value": wrong})
    assert "$ref" not in str(found.parameters)


@pytest.mark.parametrize(
    "text", ["20240229", "1709164800", "0"], ids=["compact date", "timestamp", "zero"]
)
@pytest.mark.parametrize("annotation", [date, datetime])
def test_digits_are_not_read_as_seconds_since_1970(annotation, text):
    with pytest.raises(InvalidArguments):
        taking(annotation).bind({"value": text})
    with pytest.raises(InvalidArguments, match=r"value\.a\.0"):
        taking(dict[str, list[annotation | None]]).bind({"value": {"a": [text]}})


def test_a_misspelt_field_of_a_nested_model_is_refused_instead_of_dropped():
    with pytest.raises(InvalidArguments, match=r"value\.from"):
        taking(Address).bind({"value": {"town": "Seoul", "from": "2020-01-02"}})


def test_missing_and_unknown_arguments_are_named():
    with pytest.raises(InvalidArguments) as refusal:
        taking(int).bind({"other": 1})
    assert "value: Field required" in str(refusal.value)
    assert "other: Extra inputs" in str(refusal.value)


def test_a_field_as_a_default_gives_the_default_the_bounds_and_the_description():
    found = taking(int, Field(5, ge=1, description="How many."))
    assert found.bind({}) == {"value": 5}
    assert offered(found)["value"]["description"] == "How many. At least 1. Default: 5."
    with pytest.raises(InvalidArguments):
        found.bind({"value": 0})


def test_a_field_with_no_default_is_required():
    assert taking(int, Field(description="How many.")).parameters["required"] == ["value"]


@pytest.mark.parametrize("default", [[], Field(default_factory=list)])
def test_a_mutable_default_is_new_for_each_call(default):
    found = taking(list[int], default)
    found.bind({})["value"].append(1)
    assert found.bind({}) == {"value": []}


NAMES = """json title type properties description schema copy model_config model_name required
default items definitions self _private field_x größe"""


@pytest.mark.parametrize("name", NAMES.split())
def test_any_parameter_name_works(name):
    scope = {}
    exec(f'def f({name}: int):\n    """Do.\n\n    Args:\n        {name}: Note.\n    """', scope)
    found = tool_of(tool(scope["f"]))
    assert found.bind({name: 1}) == {name: 1}
    assert offered(found) == {name: {"type": "integer", "description": "Note."}}


@pytest.mark.parametrize(
    "docstring",
    [
        "Find it.\n\nReally.\n\nArgs:\n    town: Where\n        to look.\n\nReturns:\n    It.",
        "Find it.\n\nReally.\n\n:param town: Where to look.\n:returns: It.",
        "Find it.\nReally.\n\nParameters\n----------\ntown : str\n    Where to look.",
    ],
)
def test_the_usual_docstring_styles_are_read(docstring):
    def find(town: str): ...

    find.__doc__ = docstring
    found = tool_of(tool(find))
    assert found.description == "Find it. Really."
    assert offered(found)["town"]["description"] == "Where to look."


@pytest.mark.parametrize("annotation", [ToolContext, ToolContext | None])
def test_the_context_is_hidden_from_the_model_and_cannot_be_sent(annotation):
    found = taking(annotation)
    assert (found.context_parameter, offered(found)) == ("value", {})
    with pytest.raises(InvalidArguments):
        found.bind({"value": {"user": "root"}})


def test_a_tool_stays_an_ordinary_function_and_acts_unless_told_otherwise():
    @tool
    def double(number: int):
        """Double it."""
        return number * 2

    assert double(2) == 4
    assert not tool_of(double).read_only


def test_a_decorator_above_the_mark_is_not_bypassed():
    def guarded(function):
        return functools.wraps(function)(lambda **_: "refused")

    @guarded
    @tool
    def wipe():
        """Wipe it."""
        return "wiped"

    assert tool_of(wipe).function() == "refused"


class Opaque:
    pass


class WithSecret(BaseModel):
    keys: list[SecretStr]


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("def f(x: int): pass", "no docstring"),
        ("def f(x): 'Do.'", "x has no type annotation"),
        ("def f(*x: int): 'Do.'", "x can't be passed by name"),
        ("def f(**x: int): 'Do.'", "x can't be passed by name"),
        ("def f(x: int, /): 'Do.'", "x can't be passed by name"),
        ("def f(x: 'Unknown'): 'Do.'", "Unknown"),
        ("def f(x: Opaque): 'Do.'", "Opaque"),
        ("def f(a: ToolContext, b: ToolContext): 'Do.'", "more than one ToolContext"),
        ("def f(): 'Do.'; yield", "it yields"),
        ("class f: 'Do.'", "not a function"),
        ("def é(): 'Do.'\nf = é", "ASCII"),
    ],
)
def test_what_cannot_be_a_tool_fails_at_once_with_the_cause(source, cause):
    scope = {"Opaque": Opaque, "ToolContext": ToolContext}
    exec(source, scope)
    with pytest.raises(TypeError, match=f"(?s)can't be a tool.*{cause}"):
        tool(scope["f"])


@pytest.mark.parametrize(("model", "cause"), [(Point, "BaseModel"), (WithSecret, "secret")])
def test_settings_that_the_admin_cannot_hold_are_refused(model, cause):
    def function():
        """Do something."""

    with pytest.raises(TypeError, match=cause):
        tool(settings=model)(function)


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=6,
)
TAKES_ANYTHING = taking(Any)


@given(JSON)
def test_any_json_value_reaches_an_untyped_parameter_unchanged(value):
    assert TAKES_ANYTHING.bind({"value": value}) == {"value": value}
