import json
from datetime import timedelta

import openai
import pytest
from django.contrib.auth.models import User
from django.core.management import CommandError, call_command
from django.utils import timezone
from hypothesis import given, settings
from hypothesis import strategies as st

from conversations.api import demands, keys, parameters
from conversations.api.errors import ApiError
from conversations.database import in_database
from conversations.models import ApiKey
from tests.support.scripted_ollama import MODEL
from tools.models import CatalogTool

HELLO = {"model": MODEL, "messages": [{"role": "user", "content": "Hello"}]}


def tool(schema, name="f"):
    return {"type": "function", "function": {"name": name, "parameters": schema}}


def part(**fields):
    return {"messages": [{"role": "user", "content": [fields]}]}


def nested(depth):
    return {"properties": {"a": nested(depth - 1)}} if depth else {}


DOUBLING = {
    "$ref": "#/$defs/0",
    "$defs": {str(n): {"anyOf": [{"$ref": f"#/$defs/{n + 1}"}] * 2} for n in range(15)}
    | {"15": {}},
}
PARAMETERS = "tools[0].function.parameters"


@pytest.mark.parametrize(
    ("change", "param"),
    [
        ({"n": 2}, "n"),
        ({"logprobs": True}, "logprobs"),
        ({"logit_bias": {"1": 5}}, "logit_bias"),
        ({"functions": [{"name": "f"}]}, "functions"),
        ({"web_search_options": {}}, "web_search_options"),
        ({"temprature": 1}, "temprature"),
        ({"reasoning_effort": "utmost"}, "reasoning_effort"),
        ({"temperature": 3}, "temperature"),
        ({"max_tokens": 0}, "max_tokens"),
        ({"model": None}, "model"),
        ({"messages": []}, "messages"),
        ({"messages": [{"role": "robot"}]}, "messages[0].role"),
        (part(type="input_audio"), "messages[0].content[0].type"),
        (part(type="image_url", image_url={"url": "a.png"}), "messages[0].content[0].image_url"),
        (
            part(type="image_url", image_url={"url": "data:image/png;base64,é"}),
            "messages[0].content[0].image_url",
        ),
        ({"tools": [{"type": "custom"}]}, "tools[0].type"),
        ({"tools": [tool({}), tool({})]}, "tools[1].function.name"),
        ({"tools": [tool({"properties": {"a": {"type": "text"}}})]}, PARAMETERS),
        ({"tools": [tool({"properties": 1})]}, PARAMETERS),
        ({"tools": [tool({"$ref": "other.json"})]}, PARAMETERS),
        ({"tools": [tool(nested(40))]}, PARAMETERS),
        ({"tools": [tool(DOUBLING)]}, PARAMETERS),
        ({"tools": [tool({"anyOf": [{"pattern": str(n)} for n in range(33)]})]}, PARAMETERS),
        ({"tool_choice": {"type": "function"}}, "tool_choice.function"),
        ({"response_format": {"type": "json_schema"}}, "response_format.json_schema"),
    ],
)
def test_what_cannot_be_honoured_is_refused_by_name(change, param):
    with pytest.raises(ApiError) as refusal:
        demands.read(json.dumps(HELLO | change).encode())
    assert (refusal.value.status, refusal.value.param) == (400, param)
    assert param in refusal.value.message


WORDS = st.sampled_from(
    [
        "type",
        "object",
        "properties",
        "items",
        "anyOf",
        "$ref",
        "#",
        "role",
        "user",
        "tool",
        "assistant",
        "content",
        "text",
        "tool_calls",
        "function",
        "name",
        "required",
        "enum",
    ]
)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | WORDS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(WORDS, inner, max_size=3),
    max_leaves=10,
)


@settings(max_examples=200)
@given(st.sampled_from(sorted(parameters.Parameters.model_fields)), VALUES)
def test_any_body_is_either_read_or_refused(name, value):
    for change in ({name: value}, {"tools": [tool(value)]}, {"messages": [value]}):
        try:
            assert demands.read(json.dumps(HELLO | change).encode()).history.questions
        except ApiError as refusal:
            assert refusal.status == 400


async def test_bad_requests_get_openais_error_shape(api, ollama):
    named = {"type": "function", "function": {"name": "nothing"}}
    for method, path, body, status, code in [
        ("POST", "chat/completions", b"{", 400, "invalid_json"),
        ("POST", "chat/completions", b"[" * 100_000, 400, "invalid_json"),
        ("POST", "chat/completions", b"[]," * 600_000, 413, "request_too_large"),
        ("POST", "chat/completions", b" " * 32_000_001, 413, "request_too_large"),
        (
            "POST",
            "chat/completions",
            json.dumps(HELLO | {"tool_choice": named}),
            400,
            "invalid_value",
        ),
        ("GET", "chat/completions", b"", 405, "method_not_allowed"),
        ("POST", "embeddings", b"{}", 404, "unknown_url"),
    ]:
        response = await api.http.request(method, path, content=body)
        error = response.json()["error"]
        assert (response.status_code, error["code"]) == (status, code)
        assert error.keys() == {"message", "type", "param", "code"}
    assert ollama.requests == []


@pytest.mark.parametrize(
    "end",
    [
        lambda: ApiKey.objects.all().delete(),
        lambda: ApiKey.objects.update(digest="another"),
        lambda: User.objects.update(is_active=False),
    ],
    ids=["revoked", "wrong", "disabled user"],
)
async def test_a_key_stops_working(api, end):
    await api.client.models.list()
    await in_database(end)
    with pytest.raises(openai.AuthenticationError):
        await api.client.models.list()


async def test_a_key_is_held_to_its_rate_until_the_minute_is_over(api):
    await in_database(ApiKey.objects.update, requests_per_minute=2)
    for _ in range(2):
        await api.client.models.list()
        await api.client.models.list()
        with pytest.raises(openai.RateLimitError) as refusal:
            await api.client.models.list()
        assert 0 < int(refusal.value.response.headers["retry-after"]) <= 60
        await in_database(ApiKey.objects.update, minute_began=timezone.now() - timedelta(minutes=1))


def test_the_command_prints_a_key_that_is_stored_only_as_a_hash(ada, runs, capsys):
    call_command("apikey", "ada", "--allow", "pay", "--per-minute", "5")
    [secret] = capsys.readouterr().out.splitlines()
    key = keys.admit(f"Bearer {secret}")
    assert key.allowed_revisions == [CatalogTool.objects.get(name="pay").revision]
    assert (key.user, key.requests_per_minute) == (ada, 5)
    assert secret[3:-4] not in str(ApiKey.objects.values().get())


def test_the_command_names_what_it_refuses(ada, runs):
    CatalogTool.objects.filter(name="pay").update(approval="every_time")
    for arguments, cause in [
        (["nobody"], "no active user named 'nobody'"),
        (["ada", "--allow", "pay"], "can't allow 'pay'"),
        (["ada", "--per-minute", "0"], "requests_per_minute"),
    ]:
        with pytest.raises(CommandError, match=cause):
            call_command("apikey", *arguments)
    assert not ApiKey.objects.exists()


def test_the_page_with_a_new_key_is_not_kept_by_the_browser(ada, client):
    client.force_login(ada)
    response = client.post("/api-keys/", {"name": "Editor"})
    assert keys.PREFIX in response.text
    assert "no-store" in response.headers["Cache-Control"]


def test_nobody_changes_or_revokes_anothers_key(api, bob, client):
    client.force_login(bob)
    assert "Scripts" not in client.get("/api-keys/").text
    for path in ["", "revoke/"]:
        assert client.post(f"/api-keys/{api.key.pk}/{path}", {"name": "x"}).status_code == 404
    assert ApiKey.objects.get().name == "Scripts"


def test_a_tool_that_changed_while_the_page_was_open_is_not_allowed(api, ada, client):
    client.force_login(ada)
    pay = CatalogTool.objects.get(name="pay")
    seen = f"{pay.pk}:{pay.revision}"
    pay.save()
    response = client.post(f"/api-keys/{api.key.pk}/", {"name": "x", "tools": seen})
    assert "A tool has changed meanwhile" in response.text
    assert ApiKey.objects.get().allowed_tools == {}
