import pytest

from conversations.api.schemas import SchemaReader
from tools.definition import InvalidArguments


def check(schema, value):
    return SchemaReader().read(schema, "schema").check(value)


@pytest.mark.parametrize(
    ("schema", "right", "wrong"),
    [
        ({"pattern": r"\d{3}"}, "room 101", "room 1"),
        ({"pattern": r"^\p{Lu}"}, "Émile", "émile"),
        # A backtracking engine would never finish this one.
        ({"pattern": "^(a+)+$"}, "aaa", "a" * 100 + "b"),
        ({"format": "date"}, "2026-02-28", "2026-02-30"),
        ({"format": "date-time"}, "2026-02-28T09:00:00Z", "tomorrow"),
        ({"format": "time"}, "00:00:00", "noon"),
        ({"format": "email"}, "ada@example.com", "Ada"),
        ({"multipleOf": 0.01}, 19.99, 19.995),
        ({"not": {"enum": ["root"]}}, "ada", "root"),
        ({"anyOf": [{"not": {}}, {"type": "string"}]}, "optional, as Zod writes it", 1),
    ],
)
def test_a_keyword_is_enforced(schema, right, wrong):
    assert check(schema, right) == right
    with pytest.raises(InvalidArguments):
        check(schema, wrong)


@pytest.mark.parametrize(
    "schema", [{"pattern": "^(?!b)"}, {"not": {"pattern": "^(?=b)"}}, {"format": "colour"}]
)
def test_what_cannot_be_checked_refuses_nothing(schema):
    assert check(schema, "a") == "a"
