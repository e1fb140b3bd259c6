"""/healthz, /metrics and the log."""

import json
import logging
import sys

import pytest
from django.db import IntegrityError, OperationalError, transaction
from prometheus_client.parser import text_string_to_metric_families

from chatsite.monitoring import logs, metrics
from conversations import draining
from conversations.backends import traffic
from tests.support.live_server import LiveServer
from tests.support.live_tab import eventually
from tests.support.scripted_ollama import Gate, call
from tests.support.visitor import Visitor
from tools import registry

TOKEN = "a-token-of-more-than-32-characters"
BEARER = {"Authorization": f"Bearer {TOKEN}"}
PRIVATE = "albatross"
CARELESS_TOOL = '''
import asyncio, logging, threading, warnings
from tools import tool

@tool(read_only=True)
async def careless(text: str) -> str:
    """Fail in every way that reaches a log."""
    def fail(text):
        raise ValueError(text, "albatross in the source")

    async def forgotten():
        fail(text)

    class Dying:
        def __del__(self):
            fail(text)

    Dying()
    threading.Thread(target=fail, args=[text]).start()
    asyncio.create_task(forgotten())
    asyncio.get_running_loop().call_soon(fail, text)
    warnings.warn(text)
    logging.getLogger("library").error(f"Sending {text}")
    logging.getLogger(__name__).warning("The tool's own line")
    await asyncio.sleep(0.1)
    fail(text)
'''


def test_a_worker_that_is_stopping_is_unhealthy(client, db, monkeypatch):
    monkeypatch.setattr(draining, "is_draining", lambda: True)
    response = client.get("/healthz")
    assert (response.status_code, response.json()) == (503, {"status": "stopping"})


@pytest.mark.parametrize("host", ["10.0.0.7:8001", "[fd00::7]"])
def test_only_probes_are_answered_at_a_workers_own_address(client, db, settings, host):
    settings.METRICS_TOKEN = TOKEN
    paths = ["/healthz", "/metrics", "/sign-in/"]
    statuses = [client.get(path, headers=BEARER | {"Host": host}).status_code for path in paths]
    assert statuses == [200, 200, 400]


def test_metrics_are_off_without_a_token(client):
    assert client.get("/metrics", headers={"Authorization": "Bearer "}).status_code == 404


@pytest.mark.parametrize("header", ["", "Bearer", "Bearer é", f"Basic {TOKEN}", f"Bearer {TOKEN}x"])
def test_metrics_need_the_token_even_from_an_admin(admin_client, settings, header):
    settings.METRICS_TOKEN = TOKEN
    response = admin_client.get("/metrics", headers={"Authorization": header})
    assert (response.status_code, response.content) == (401, b"")


def samples(text):
    return {
        (sample.name.removeprefix("callboard_"), *sample.labels.values()): sample.value
        for family in text_string_to_metric_families(text)
        for sample in family.samples
    }


def test_the_queue_gauges_of_workers_add_up(db, monkeypatch):
    monkeypatch.setattr(traffic, "at", traffic.ByUrl())
    queue = traffic.at["http://box"].queue
    queue.hear("another worker", {"share": {"serving": [7], "waiting": [(8, 0.0)]}})
    queue.serving, queue.waiting = [object()], [object(), object()]
    found = samples(metrics.report().decode())
    assert (found["model_requests", "serving"], found["model_requests", "waiting"]) == (1, 2)


def test_metrics_follow_a_chat_and_hold_none_of_its_words(ollama):
    with LiveServer(ollama.url, env={"CALLBOARD_METRICS_TOKEN": TOKEN}) as server:

        def scrape():
            text = server.client().get("/metrics", headers=BEARER).text
            assert PRIVATE not in text
            return samples(text)

        server.create_user("ada")
        ollama.reply(call("calculate", expression="6*7"), call(PRIVATE))
        ollama.reply(PRIVATE, gate := Gate(), ".")
        with Visitor(server.url, "ada").chat() as tab:
            tab.act("send", text=f"6*7 {PRIVATE}")
            eventually(lambda: gate.reached.is_set() and scrape()["live_turns", "running"] == 1)
            assert (scrape()[("worker_turns",)], scrape()[("sockets",)]) == (1, 1)
            gate.open()
            tab.until('data-status="done"')
        eventually(lambda: scrape()[("sockets",)] == 0)
        found = scrape()
        assert (found["live_turns", "running"], found["recent_turns", "done"]) == (0, 1)
        assert found["recent_tokens", "reply"] == 10
        assert found["response_seconds_count", "pages", "302"] == 1
        calls = {frozenset(key[1:]): n for key, n in found.items() if key[0] == "recent_calls"}
        assert calls == {frozenset(["calculate", "succeeded"]): 1, frozenset(["", "invalid"]): 1}
        server.sql("ALTER TABLE tools_toolcall RENAME TO gone")
        assert (found[("database_up",)], scrape()[("database_up",)]) == (1, 0)


def test_a_servers_log_is_json_and_holds_nothing_that_anyone_wrote(ollama):
    server = LiveServer(ollama.url, env={"CALLBOARD_LOG_FORMAT": "json"})
    (server.data_dir / "tools").mkdir(exist_ok=True)
    (server.data_dir / "tools/careless.py").write_text(CARELESS_TOOL)
    (server.data_dir / "tools/broken.py").write_text(f"KEY = '{PRIVATE}' +")
    with server:
        server.create_user("ada", admin=True)
        ada = Visitor(server.url, "ada")
        ollama.reply(call("careless", text=PRIVATE))
        ollama.reply(PRIVATE)
        with ada.chat() as tab:
            tab.act("send", text=f"Be careless with the {PRIVATE}")
            tab.until('data-status="done"')
        assert ada.http.post(f"/welcome/{PRIVATE}/").status_code == 403
        server.sql("ALTER TABLE conversations_searchentry RENAME TO gone")
        assert ada.http.get(f"/search/results/?q={PRIVATE}").status_code == 500
        output = server.output
    assert PRIVATE not in output
    records = [json.loads(line) for line in output.splitlines() if line.startswith("{")]
    assert all(record["process"] == server.process.pid for record in records)
    careless = [record for record in records if record.get("error") == "ValueError"]
    assert len(careless) == 4
    assert all('careless.py", line 9, in fail' in record["traceback"] for record in careless)
    assert (records[-1]["route"], records[-1]["level"]) == ("/search/results/", "ERROR")
    for said in ["broken.py", "SyntaxError", "The tool's own line", "no such table"]:
        assert said in output


def formatted(name, message, *values, error=None):
    failure = error and (type(error), error, error.__traceback__)
    record = logging.LogRecord(name, logging.ERROR, "file.py", 7, message, values, failure)
    return logs.TextFormatter().format(record) + logs.JsonFormatter().format(record)


@pytest.mark.parametrize(
    ("name", "message", "values", "kept"),
    [
        ("tools.x", "%s gave %r", ["model", KeyError(PRIVATE)], "model gave KeyError"),
        ("tools.x", "%s", [OSError(28, PRIVATE, PRIVATE)], "No space left"),
        ("tools.x", "%s", [OperationalError("connection failed: too\nmany")], "too many"),
        ("tools.x", "%s", [OperationalError(f"near {PRIVATE}")], "OperationalError"),
        ("tools.x", "%s", [ConnectionError("Error 111 connecting to box:1. No.")], "box:1"),
        ("tools.x", "Too few: %s %s", [PRIVATE], "Too few"),
        ("tools.x", "At %s", [f"redis://:{PRIVATE}@box:1/0"], "@box:1/0"),
        ("tools.x", "It said %s", [f"bad key {PRIVATE}-1"], "It said bad key"),
        ("tools.x", ValueError(PRIVATE), [], "ValueError"),
        ("tools.x", {"text": PRIVATE}, [], "withheld"),
        ("toolsmith", "Sent %s", [PRIVATE], "Sent"),
        ("library", "Sent %(text)r", [{"text": PRIVATE}], "Sent"),
        ("library", f"Sent {PRIVATE}", [], "file.py:7"),
    ],
)
def test_a_line_keeps_only_what_is_harmless(name, message, values, kept, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", f"{PRIVATE}-1")
    line = formatted(name, message, *values)
    assert kept in line
    assert PRIVATE not in line


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        (f"KEY = '{PRIVATE}' +", "SyntaxError"),
        (f"os.environ['{PRIVATE}']", "KeyError"),
        ("from os import teapot", "cannot import name 'teapot'"),
    ],
)
def test_a_broken_drop_in_is_logged_with_its_line(code, cause, tmp_path, caplog, monkeypatch):
    monkeypatch.setattr(registry, "_current", None)
    monkeypatch.setattr(registry, "drop_in_folder", lambda: tmp_path)
    (path := tmp_path / "broken.py").write_text(f"import os\n{code}")
    registry.reload()
    [line] = map(logs.TextFormatter().format, caplog.records)
    assert cause in line
    assert line.endswith(f"({path}, line 2)")
    assert PRIVATE not in line.replace(str(path), "")


def test_a_traceback_has_every_cause_and_no_message_or_note(ada):
    type(ada).objects.create(username=PRIVATE)
    try:
        try:
            with transaction.atomic():
                type(ada).objects.create(username=PRIVATE)  # PostgreSQL quotes the value.
        except IntegrityError as error:
            error.add_note(PRIVATE)
            raise ExceptionGroup(PRIVATE, [UnicodeError(PRIVATE), error]) from None
    except ExceptionGroup:
        line = formatted("tools.x", "Failed", error=sys.exception())
    assert PRIVATE not in line
    for kept in ["UnicodeError", "IntegrityError", "ExceptionGroup", __file__]:
        assert kept in line
    assert "SQLITE_CONSTRAINT_UNIQUE" in line or "UniqueViolation: 23505" in line
