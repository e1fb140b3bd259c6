"""The official clients, against `callboard serve` on a real socket."""

import json
import os
import shutil
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx2
import openai
import pytest

from tests.support import npm
from tests.support.live_server import ROOT, LiveServer
from tests.support.scripted_ollama import BREAK, MODEL, Gate, ScriptedOllama, call

NODE_CLIENT = "openai@6.49.0"
HELLO = {"model": MODEL, "messages": [{"role": "user", "content": "Hello"}]}
TOOLS = '''
import asyncio
from tools import tool

@tool
async def ship() -> str:
    """Ship, slowly."""
    await asyncio.sleep(600)
    return "Shipped"
'''
LAST_CALL = "SELECT status, error FROM tools_toolcall ORDER BY created_at DESC LIMIT 1"


@pytest.fixture(scope="module")
def servers():
    with ScriptedOllama() as ollama:
        server = LiveServer(ollama.url)
        (server.data_dir / "tools").mkdir(exist_ok=True)
        (server.data_dir / "tools/shipping.py").write_text(TOOLS)
        with server:
            server.create_user("ada", admin=True)
            key = server.run("apikey", "ada", "--allow", "ship").stdout.removesuffix("\n")
            yield ollama, server, key


@pytest.fixture
def ollama(servers):
    servers[0].replies.clear()
    return servers[0]


@pytest.fixture
def server(servers):
    yield servers[1]
    assert "Traceback" not in servers[1].output


@pytest.fixture
def client(servers, server):
    http = httpx2.Client(trust_env=False)
    options = {"api_key": servers[2], "base_url": f"{server.url}/v1", "max_retries": 0}
    with openai.OpenAI(http_client=http, timeout=30, **options) as client:
        yield client


def until(server, status):
    deadline = time.monotonic() + 30
    while not (found := [error for now, error in server.sql(LAST_CALL) if now == status]):
        assert time.monotonic() < deadline, server.sql(LAST_CALL)
        time.sleep(0.02)
    return found[0]


def start_shipping(client, ollama, server):
    ollama.reply("Shipping.", gate := Gate(), call("ship"))
    stream = client.chat.completions.create(**HELLO, stream=True)
    gate.open()
    until(server, "running")
    return stream


def test_words_arrive_while_the_model_writes_and_leaving_ends_its_request(client, ollama):
    ollama.reply("Hel", gate := Gate(), "lo")
    with client.chat.completions.create(**HELLO, stream=True) as stream:
        assert next(stream).choices[0].delta.content == "Hel"
    assert gate.abandoned.wait(30)


def test_giving_up_on_a_whole_answer_ends_the_models_request(client, ollama):
    ollama.reply("Hel", gate := Gate(), "lo")
    with pytest.raises(openai.APITimeoutError):
        client.chat.completions.create(**HELLO, timeout=2)
    assert gate.abandoned.wait(30)


def test_a_failure_after_the_first_words_is_raised_from_the_stream(client, ollama):
    ollama.reply("Hel", gate := Gate(), BREAK)
    stream = client.chat.completions.create(**HELLO, stream=True)
    gate.open()
    with pytest.raises(openai.APIError, match="broke off"):
        list(stream)


def test_leaving_during_an_action_closes_it_in_the_log(client, ollama, server):
    start_shipping(client, ollama, server).close()
    assert until(server, "stopped").startswith("The client disconnected. It is not known whether")


def test_stopping_the_server_closes_an_action_in_the_log(client, ollama, server):
    with start_shipping(client, ollama, server):
        server.stop()
    [(status, error)] = server.sql(LAST_CALL)
    stopped = server.output
    server.start()
    assert (status, error[:19]) == ("interrupted", "The server stopped."), stopped


def test_the_action_of_a_dead_process_is_closed_once_it_cannot_be_running(client, ollama, server):
    with start_shipping(client, ollama, server):
        server.kill()
    server.sql("UPDATE tools_toolcall SET created_at = datetime(created_at, '-62 minutes')")
    server.start()
    assert "It is not known whether" in until(server, "interrupted")


def test_the_rate_holds_across_processes(server):
    key = server.run("apikey", "ada", "--per-minute", "7").stdout.strip()
    with LiveServer(env={"CALLBOARD_DATA_DIR": str(server.data_dir)}) as second:

        def status(url):
            headers = {"Authorization": f"Bearer {key}"}
            return httpx2.get(f"{url}/v1/other", headers=headers, trust_env=False).status_code

        with ThreadPoolExecutor(4) as pool:
            statuses = list(pool.map(status, [server.url, second.url] * 8))
    assert sorted(statuses) == [404] * 7 + [429] * 9


@pytest.mark.install
def test_the_node_client_works_unchanged(client, ollama, request):
    folder = npm.installed(request.config, NODE_CLIENT)
    program = shutil.copy(Path(__file__).with_name("node_client.mjs"), folder)
    ollama.reply("Plain")
    ollama.reply("Stre", "amed")
    for number in (1, 2):
        ollama.reply(call("double", n=str(number)))
        ollama.reply(f"Twice {number}")
    variables = {"OPENAI_API_KEY": client.api_key, "OPENAI_BASE_URL": str(client.base_url)}
    printed = subprocess.check_output(
        ["node", program], env={"PATH": os.environ["PATH"], **variables}, timeout=90
    )
    assert json.loads(printed) == {
        "model": MODEL,
        "plain": "Plain",
        "streamed": ["Streamed", 25],
        "doubled": [1, 2],
        "withTools": ["Twice 1", "Twice 2"],
        "errors": [
            ["BadRequestError", "n", "unsupported_parameter"],
            ["NotFoundError", "model", "model_not_found"],
            ["AuthenticationError", None, "invalid_api_key"],
        ],
    }
    assert ollama.requests[-1]["messages"][-1]["content"] == "4"


def test_the_manuals_example_runs(client, ollama, monkeypatch, capsys):
    manual = (ROOT / "docs/api.md").read_text(encoding="utf-8")
    monkeypatch.setenv("OPENAI_API_KEY", client.api_key)
    monkeypatch.setenv("OPENAI_BASE_URL", str(client.base_url))
    monkeypatch.setenv("no_proxy", "*")
    ollama.reply(call("calculate", expression="17*23"))
    ollama.reply("391.")
    exec(manual.split("```python")[1].split("```")[0], {})
    assert capsys.readouterr().out == "391.\n"
    assert "391" in ollama.requests[-1]["messages"][-1]["content"]


def test_a_body_that_the_server_spools_arrives_whole(client, ollama):
    ollama.reply("Read.")
    messages = [{"role": "user", "content": "word " * 500_000}]
    client.chat.completions.create(model=MODEL, messages=messages, tool_choice="none")
    assert ollama.requests[-1]["messages"][-1]["content"] == messages[0]["content"]
