import base64
import json
import os
import subprocess
import sys

import psutil
from asgiref.sync import async_to_sync

from tests.support.live_server import ROOT, environment, migrated_folder
from tools.executor import DID_NOT_RUN, UNKNOWN_OUTCOME
from tools.mcp import connection, pool, reply_size
from tools.mcp.facts import Facts
from tools.mcp.targets import Target
from tools.models import CallImage, CatalogTool, McpServer


def state(name="faulty"):
    return pool.state_of(McpServer.objects.get(name=name))


def pid(servers):
    return json.loads(servers.call(do="tell").result)["pid"]


def text(value):
    return {"type": "text", "text": value}


def test_each_kind_of_result_arrives(servers):
    servers.connect()
    for content, structured, expected in [
        ([text("a"), text("b")], None, "a\nb"),
        ([], {"n": 1}, '{"n":1}'),
        ([text('{"n": 1}')], {"n": 1}, '{"n":1}'),
        ([text("Found one")], {"n": 1}, 'Found one\n{"n": 1}'),
        ([text("1"), text("2")], {"result": [1, 2]}, "[1,2]"),
        ([text("hi")], {"content": "hi"}, "hi"),
        ([{"type": "resource", "resource": {"uri": "a:b", "text": "inside"}}], None, "inside"),
        ([], None, "The tool ran, and returned nothing."),
    ]:
        result = {"content": content} | ({"structuredContent": structured} if structured else {})
        assert servers.call(result=result).result == expected
    failed = servers.call(result={"content": [text("No such seat")], "isError": True})
    assert (failed.status, failed.error) == ("failed", "No such seat")
    image = {"type": "image", "mimeType": "image/png", "data": base64.b64encode(b"png").decode()}
    assert servers.call(result={"content": [text("Look"), image]}).result.startswith("Look\n[An")
    assert bytes(CallImage.objects.get().data) == b"png"


def test_progress_is_reported(servers):
    servers.connect()
    facts, notes = Facts.read(CatalogTool.objects.get(name="act").facts), []
    async_to_sync(pool.call)(facts, {"do": "progress"}, False, notes.append)
    assert notes == ["1 of 4"]


def test_dying_in_mid_call_is_an_unknown_outcome_and_is_not_retried(servers):
    servers.connect()
    call = servers.call(do="die")
    assert call.status == "failed"
    assert call.error.endswith(f"Its process ended. {UNKNOWN_OUTCOME}")
    assert servers.heard == ["act"]
    assert servers.call(n=1).result == '{"n": 1}'


def test_a_line_past_the_limit_fails_its_call_before_it_ends(servers, monkeypatch):
    monkeypatch.setattr(reply_size, "MAX_REPLY_BYTES", 200_000)
    servers.connect()
    first, words = pid(servers), "é" * 25_000
    for _ in range(3):  # Together they pass the limit.
        assert json.loads(servers.call(words=words).result) == {"words": words}
    assert servers.call(do="flood").error.endswith(f"than 200,000 bytes. {UNKNOWN_OUTCOME}")
    assert pid(servers) != first
    assert not psutil.pid_exists(first)


def test_a_server_that_dies_while_idle_is_started_again_by_itself(servers):
    servers.connect()
    psutil.Process(first := pid(servers)).kill()
    servers.until(lambda: state().word == "Down")
    servers.until(lambda: state().word == "Connected")
    assert pid(servers) != first


def test_a_timeout_cancels_the_call_on_the_server(servers):
    servers.connect()
    CatalogTool.objects.filter(name="act").update(timeout=1)
    assert servers.call(do="ignore").status == "timed_out"
    servers.until(lambda: servers.heard == ["act", "cancelled"])


def test_a_hung_server_is_replaced_and_holds_up_no_other(servers, monkeypatch):
    servers.connect()
    servers.connect(faulty=servers.faulty(), other=servers.faulty())
    first = pid(servers)
    monkeypatch.setattr(connection, "LIST_SECONDS", 1)
    CatalogTool.objects.filter(name="act").update(timeout=1)
    assert servers.call(do="hang").error.endswith(UNKNOWN_OUTCOME)
    assert servers.call("other_act").status == "succeeded"
    CatalogTool.objects.filter(name="act").update(timeout=30)
    servers.until(lambda: not psutil.pid_exists(first))
    assert pid(servers) != first


def test_a_server_that_never_answers_delays_nothing_and_its_call_did_not_run(servers, monkeypatch):
    servers.connect()
    servers.write(faulty={"command": sys.executable, "args": ["-c", "while input(): pass"]})
    async_to_sync(pool.startup)()
    monkeypatch.setattr(connection, "CALL_WAIT_SECONDS", 0.2)
    assert servers.call().error.endswith(f"It has not answered yet. {DID_NOT_RUN}")


def test_a_command_that_is_missing_is_named(servers):
    servers.connect()
    servers.connect(faulty={"command": "no-such-command"})
    assert servers.call().error.endswith(f"no-such-command. {DID_NOT_RUN}")


def test_a_server_gets_its_own_variables_only_and_its_secrets_do_not_come_back(
    servers, monkeypatch
):
    monkeypatch.setenv("DATABASE_URL", "postgres://callboard")
    given = {
        "API_KEY": "k3y",
        "OTHER": "ab_0pq4Rs7tUv1wXy3zA",
        "MAX_TOKENS": "1",
        "AT": "us-east-1",
    }
    servers.connect(faulty=servers.faulty(env=given))
    seen = json.loads(servers.call(do="tell").result)
    assert [seen[name] for name in given] == ["[secret]", "[secret]", "1", "us-east-1"]
    assert "CALLBOARD_DATA_DIR" in os.environ
    assert not [name for name in seen if name.startswith(("CALLBOARD", "DATABASE"))]


def test_what_a_failing_command_prints_is_shown_without_its_secrets(servers, capfd, caplog):
    code = "import os; print(os.environ['TOKEN']); raise SystemExit('Bad ' + os.environ['TOKEN'])"
    servers.connect(bad={"command": sys.executable, "args": ["-c", code], "env": {"TOKEN": "t0k"}})
    servers.until(lambda: state("bad").output == "Bad [secret]")
    assert "t0k" not in "".join(capfd.readouterr()) + caplog.text


def test_shutting_down_ends_the_process_and_a_later_call_starts_another(servers):
    servers.connect()
    first = pid(servers)
    async_to_sync(pool.shutdown)()
    assert not psutil.pid_exists(first)
    assert pid(servers) != first


def test_the_sdk_is_not_loaded_when_no_server_is_configured():
    code = (
        "import asyncio, sys; from tools.mcp import pool; asyncio.run(pool.startup());"
        "print({'mcp', 'rapidjson'} & set(sys.modules))"
    )
    command = [sys.executable, ROOT / "manage.py", "shell", "-v0", "-c", code]
    assert subprocess.check_output(command, env=environment(migrated_folder())).strip() == b"set()"


def test_secrets_in_arguments_and_urls_are_wiped_too():
    args = ("--api-key", "one", "--header", "Authorization: Bearer two", "--author=Ada", "/srv")
    assert Target(args=args).redacted("one two Ada /srv") == "[secret] [secret] Ada /srv"
    assert Target("https://a.example/?key=one&v=two").redacted("one two") == "[secret] two"
