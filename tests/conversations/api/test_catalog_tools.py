import asyncio

import openai
import pytest

from conversations.api import keys
from conversations.database import in_database
from tests.support.scripted_ollama import Gate, HttpError, call
from tools.models import AccessRule, CatalogTool, ToolCall


async def logged(*fields):
    rows = ToolCall.objects.order_by("created_at").values_list(*fields or ("status", "approval"))
    return await in_database(list, rows)


@pytest.fixture
def may_pay(api):
    api.key.allowed_tools = keys.permissions(CatalogTool.objects.filter(name="pay"))
    api.key.save()


async def test_a_tool_runs_on_the_server_and_is_logged_with_its_key(api, ollama, stream):
    ollama.reply(call("add", a=1, b="2"))
    ollama.reply("It is 3.")
    completion = await api.ask(stream=stream)
    message = completion.choices[0].message
    assert (message.content, message.tool_calls) == ("It is 3.", None)
    assert completion.usage.total_tokens == 50
    assert await logged("username", "interface", "api_key", "chat_id", "result") == [
        ("ada", "api", f"Scripts (…{api.secret[-4:]})", None, "3")
    ]
    assert await logged("expires_at") != [(None,)]


async def test_access_rules_hold(api, ollama, ada):
    add = await in_database(CatalogTool.objects.get, name="add")
    await in_database(AccessRule.objects.create, tool=add, user=ada, allow=False)
    ollama.reply(call("add", a=1, b=2))
    ollama.reply("I may not.")
    await api.ask()
    assert "add" not in ollama.offered(0)
    assert await logged("status") == [("denied",)]


async def test_an_action_is_declined(api, ollama, runs):
    ollama.reply(call("pay", amount=5))
    ollama.reply("I could not.")
    await api.ask()
    assert (runs, await logged()) == ([], [("declined", "nobody")])


async def test_a_key_covers_an_action_but_not_its_repeat(api, ollama, runs, may_pay):
    ollama.reply(call("pay", amount=5))
    ollama.reply(call("pay", amount=5), call("pay", amount=6))
    ollama.reply("Paid.")
    await api.ask()
    assert runs == [5, 6]
    assert await logged() == [("succeeded", "key"), ("declined", "nobody"), ("succeeded", "key")]


async def test_a_keys_permission_ends_when_the_tool_changes(api, ollama, runs, may_pay):
    await in_database(CatalogTool.objects.filter(name="pay").update, description="Pay twice.")
    ollama.reply(call("pay", amount=5))
    ollama.reply("I could not.")
    await api.ask()
    assert (runs, await logged()) == ([], [("declined", "nobody")])


@pytest.mark.parametrize(
    ("made", "requests"), [(call("pay", amount=5), 2), (call("add", a=1, b=2), 3)]
)
async def test_the_client_retries_a_failure_unless_an_action_has_run(
    api, ollama, may_pay, stream, made, requests
):
    ollama.reply(made)
    ollama.reply(HttpError(418, "broken"))
    ollama.reply(HttpError(418, "broken"))
    api.client = api.client.with_options(max_retries=1)
    with pytest.raises(openai.InternalServerError):
        await api.ask(stream=stream)
    assert len(ollama.requests) == requests


async def test_a_clients_own_retry_does_not_run_an_action_again(api, ollama, runs, may_pay):
    for count, paid in [("0", [5]), ("1", [5]), ("0", [5, 5])]:
        ollama.reply(call("pay", amount=5))
        ollama.reply("Done.")
        await api.ask(extra_headers={"x-stainless-retry-count": count})
        assert runs == paid


async def test_a_named_catalog_tool_is_called_and_then_answered_from(api, ollama, stream):
    ollama.reply('{"name": "add", "arguments": {"a": 1, "b": 2}}')
    ollama.reply("3")
    named = {"type": "function", "function": {"name": "add"}}
    assert (await api.say(tool_choice=named, stream=stream)).message.content == "3"
    assert await logged("tool_name", "result") == [("add", "3")]


async def test_a_key_that_is_revoked_while_the_model_writes_runs_nothing(
    api, ollama, runs, may_pay
):
    ollama.reply(gate := Gate(), call("pay", amount=5))
    asking = asyncio.create_task(api.ask())
    assert await asyncio.to_thread(gate.reached.wait, 30)
    await in_database(api.key.delete)
    gate.open()
    with pytest.raises(openai.AuthenticationError):
        await asking
    assert runs == []
