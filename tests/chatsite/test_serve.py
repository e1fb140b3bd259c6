import os
import re
import signal
import socket
import stat
import subprocess

import psutil
import pytest
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from chatsite import schema
from tests.support import postgres
from tests.support.live_server import CALLBOARD, LiveServer, environment

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals and permissions")


@pytest.fixture(scope="module")
def shared():
    with LiveServer() as server:
        server.create_user("ada")
        yield server


def start(data_dir, *arguments, **variables):
    return subprocess.Popen(
        [*CALLBOARD, *arguments],
        env=environment(data_dir, **variables),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )


def finish(process):
    try:
        return process.communicate(timeout=120)[0]
    finally:
        process.kill()


def open_socket(server, origin, path=None):
    client = server.client("ada")
    cookie = f"callboard_session={client.cookies['callboard_session']}"
    path = path or re.search(r'data-socket="([^"]+)', client.get("/").text)[1]
    url = f"ws://127.0.0.1:{server.port}{path}"
    return connect(url, origin=origin, additional_headers={"Cookie": cookie}, proxy=None)


def test_by_default_only_this_machine_gets_in(shared):
    sockets = psutil.Process(shared.process.pid).net_connections()
    assert [s.laddr.ip for s in sockets if s.status == "LISTEN"] == ["127.0.0.1"]
    assert shared.client().get("/healthz", headers={"Host": "other.test"}).status_code == 400


def test_a_socket_opens_from_callboards_own_pages_only(shared):
    with open_socket(shared, shared.url) as opened:
        assert opened.ping().wait(30)
    for origin, path in [("http://127.0.0.1:1", None), (shared.url, "/ws/nowhere/")]:
        with pytest.raises(InvalidStatus, match="403"), open_socket(shared, origin, path):
            pass


def test_requests_leave_the_console_quiet(shared):
    before = shared.output
    statuses = [shared.client().get(path).status_code for path in ["/healthz", "/nowhere/"]]
    assert statuses == [200, 404]
    assert shared.output == before


def test_an_error_reaches_the_console_but_not_the_visitor(server):
    server.sql("ALTER TABLE auth_user RENAME TO gone")
    response = server.client().get("/sign-in/")
    assert response.status_code == 500
    assert "Something went wrong" in response.text
    assert "no such table" not in response.text
    assert "no such table" in server.output


@posix_only
@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_stops_it_cleanly_with_connections_open(server, how):
    server.create_user("ada")
    before = server.output
    with server.client() as client, open_socket(server, server.url):
        client.get("/healthz")
        server.process.send_signal(how)
        assert server.process.wait(30) == 0
    assert server.output == before


def test_a_session_outlives_a_crash(server):
    server.create_user("ada")
    client = server.client("ada")
    server.kill()
    server.start()
    assert client.get("/").status_code == 200
    assert "/welcome/" not in server.output


def test_the_public_address_sets_hosts_cookies_and_links():
    with LiveServer(env={"CALLBOARD_URL": "https://chat.test/"}) as server:
        path = re.search(r"https://chat.test(/welcome/\S+)", server.output)[1]
        client = server.client()
        assert client.get(path, headers={"Host": "other.test"}).status_code == 400
        form = client.get(path, headers={"Host": "chat.test"})
        token = form.cookies["callboard_csrf"]
        # As from a proxy that passes on neither the host nor the scheme.
        response = client.post(
            path,
            headers={"Origin": "https://chat.test", "Cookie": f"callboard_csrf={token}"},
            data={"username": "ada", "csrfmiddlewaretoken": token}
            | dict.fromkeys(["password1", "password2"], "a long passphrase"),
        )
    assert response.status_code == 302
    assert ["Secure" in c for c in response.headers.get_list("Set-Cookie")] == [True] * 3


def test_a_taken_port_is_one_clear_line(shared):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        result = shared.run("--port", str(port), check=False)
    assert result.returncode == 1
    assert result.stderr.endswith(f": Port {port} is in use. Choose another with --port.\n")
    assert result.stderr.count("\n") == 1


def test_a_bad_setting_folder_or_database_is_one_clear_line(tmp_path):
    (tmp_path / "callboard.sqlite3").write_text("These are notes, not a database.")
    for process, cause in [
        (start(tmp_path, CALLBOARD_QUEUE_LIMIT="many"), "CALLBOARD_QUEUE_LIMIT must be"),
        (start(tmp_path / "callboard.sqlite3"), "CALLBOARD_DATA_DIR"),
        (start(tmp_path), "not a database"),
    ]:
        (line,) = finish(process).splitlines()
        assert cause in line
        assert process.returncode == 1


def start_together(data_dir, **variables):
    code = "print(settings.SECRET_KEY, CatalogTool.objects.filter(name='calculate').count())"
    code = f"from django.conf import settings; {code}"
    processes = [start(data_dir, "shell", "-v0", "-c", code, **variables) for _ in range(3)]
    outputs = set(map(finish, processes))
    assert len(outputs) == 1, outputs
    assert re.fullmatch(r"\S{50,} 1\n", outputs.pop())


def test_commands_started_together_on_a_new_folder_share_one_key_and_schema(tmp_path):
    start_together(tmp_path / "new folder")


@pytest.mark.skipif(not postgres.find_programs(), reason=postgres.MISSING)
def test_commands_started_together_share_a_new_postgresql_database(tmp_path):
    with postgres.running_postgres() as url:
        start_together(tmp_path, DATABASE_URL=url)
    assert not (tmp_path / "callboard.sqlite3").exists()


def test_a_migration_that_was_cut_short_is_finished(shared):
    shared.sql("DELETE FROM auth_permission")
    count = "print(Permission.objects.count())"
    assert shared.python(count) == "0", "An up-to-date database is not migrated again."
    mark = "INSERT INTO django_migrations (app, name, applied) VALUES (?, ?, '2000-01-01')"
    shared.sql(mark, *schema.UNFINISHED)
    assert int(shared.python(count)) > 0
    assert not shared.sql("SELECT 1 FROM django_migrations WHERE name = 'unfinished'")


@posix_only
def test_the_key_and_the_database_are_the_owners_alone(server):
    modes = {path.name: stat.S_IMODE(path.stat().st_mode) for path in server.data_dir.glob("*")}
    assert {"secret-key", "callboard.sqlite3"} <= modes.keys()
    assert modes.pop("tmp") == 0o700
    assert [name for name, mode in modes.items() if mode != 0o600] in ([], ["tools"])


def test_a_start_clears_the_sessions_that_have_expired():
    server = LiveServer()
    for key, year in [("ended", 2000), ("running", 2999)]:
        server.sql("INSERT INTO django_session VALUES (?, '', ?)", key, f"{year}-01-01 00:00:00")
    with server:
        assert server.sql("SELECT session_key FROM django_session") == [("running",)]


def test_a_frame_for_a_socket_that_is_closing_is_dropped():
    code = """
import asyncio
from unittest.mock import Mock
from chatsite.server import CallboardServer, Disconnected, resolve
server = CallboardServer(resolve("127.0.0.1"), 0, None)
closing = Mock(**{"handle_reply.side_effect": Disconnected})
server.connections = {closing: {}}
asyncio.run(server.handle_reply(closing, {"type": "websocket.send", "text": "late"}))
print(closing.handle_reply.call_count)
"""
    with LiveServer() as server:
        assert server.python(code).strip() == "1"
