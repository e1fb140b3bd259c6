"""The files under deploy/: two workers that share no data folder, behind the real nginx."""

import os
import re
import secrets
import shutil
import socket
import ssl
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from io import BytesIO
from types import SimpleNamespace
from zipfile import ZipFile

import httpx
import pytest
import yaml
from django.urls import reverse

from chatsite import schema
from tests.support import postgres, sample_files
from tests.support.live_server import ROOT, LiveServer
from tests.support.live_tab import eventually
from tests.support.redis import free_port
from tests.support.s3_stand_in import S3
from tests.support.scripted_ollama import MODEL, Gate, ScriptedOllama
from tests.support.visitor import Visitor
from tools.mcp import data_guard

DEPLOY = ROOT / "deploy"
NGINX = shutil.which("nginx", path=os.pathsep.join([*os.get_exec_path(), "/usr/sbin"]))
MAIN_CONFIGURATION = """
daemon off; master_process off; pid nginx.pid; error_log error.log;
events {}
http {
    access_log off;
    client_body_temp_path body; proxy_temp_path proxy; fastcgi_temp_path fastcgi;
    uwsgi_temp_path uwsgi; scgi_temp_path scgi;
    include callboard.conf; include workers.conf;
}
"""
WAITING_FOR_THE_LOCK = (
    "SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND NOT granted"
    " AND database = (SELECT oid FROM pg_database WHERE datname = current_database())"
)


def metrics_of(worker):
    bearer = {"Authorization": f"Bearer {worker.env['CALLBOARD_METRICS_TOKEN']}"}
    return worker.client().get("/metrics", headers=bearer).text


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def running_nginx(folder, http_port, https_port, workers):
    """The shipped files, with only their ports and paths changed."""
    changes = {
        "listen 80;": f"listen 127.0.0.1:{http_port};",
        "listen 443 ": f"listen 127.0.0.1:{https_port} ",
        "/etc/callboard/tls": str(folder),
        "/var/log/nginx": str(folder),
        "server 127.0.0.1:8001;": f"server 127.0.0.1:{workers[0].port};",
        "# server 127.0.0.1:8002;": f"server 127.0.0.1:{workers[1].port};",
    }
    for shipped in (DEPLOY / "nginx").iterdir():
        text = re.sub("|".join(changes), lambda found: changes[found[0]], shipped.read_text())
        (folder / shipped.name).write_text(text)
    (folder / "nginx.conf").write_text(MAIN_CONFIGURATION)
    certify = (
        "openssl req -x509 -newkey rsa:2048 -nodes -keyout privkey.pem -out fullchain.pem"
        " -subj /CN=callboard -addext subjectAltName=IP:127.0.0.1"
    )
    subprocess.run(certify.split(), cwd=folder, check=True, capture_output=True)
    with subprocess.Popen([NGINX, "-p", folder, "-c", "nginx.conf", "-e", "error.log"]) as nginx:
        try:
            eventually(lambda: nginx.poll() is not None or is_listening(https_port))
            assert nginx.poll() is None, (folder / "error.log").read_text()
            yield ssl.create_default_context(cafile=folder / "fullchain.pem")
        finally:
            nginx.terminate()


@pytest.fixture(scope="module")
def site(postgresql, redis_url, tmp_path_factory):
    if not NGINX:
        pytest.skip("nginx is not on PATH")
    folder, http_port, https_port = tmp_path_factory.mktemp("nginx"), free_port(), free_port()
    url = f"https://127.0.0.1:{https_port}"
    shared = {
        "CALLBOARD_URL": url,
        "DATABASE_URL": postgresql.new_database(),
        "REDIS_URL": redis_url,
        "CALLBOARD_SECRET_KEY": secrets.token_hex(32),
        "CALLBOARD_ENCRYPTION_KEY": secrets.token_hex(32),
        "CALLBOARD_METRICS_TOKEN": secrets.token_hex(32),
        "CALLBOARD_UPLOADS": str(tmp_path_factory.mktemp("shared")),
        "CALLBOARD_SHUTDOWN_SECONDS": "60",
    }
    with ExitStack() as stack:
        ollama = stack.enter_context(ScriptedOllama())
        workers = [LiveServer(ollama.url, env=shared) for _ in range(2)]
        with ThreadPoolExecutor() as pool:  # Together, on an empty database.
            list(pool.map(stack.enter_context, workers))
        tls = stack.enter_context(running_nginx(folder, http_port, https_port, workers))
        workers[0].create_user("ada", admin=True)
        ada = Visitor(url, "ada", tls=tls)
        yield SimpleNamespace(
            ollama=ollama,
            workers=workers,
            ada=ada,
            shared=shared,
            http_port=http_port,
            access_log=folder / "callboard.log",
        )
        assert "Traceback" not in workers[0].output + workers[1].output


def test_workers_that_start_together_migrate_and_sync_once(site):
    sql = site.workers[0].sql
    assert not sql("SELECT 1 FROM django_migrations GROUP BY app, name HAVING count(*) > 1")
    assert sql("SELECT name FROM tools_catalogtool WHERE name LIKE 'calculate%'") == [
        ("calculate",)
    ]
    assert not sql("SELECT 1 FROM pg_locks WHERE locktype = 'advisory'")
    assert not [path for worker in site.workers for path in worker.data_dir.glob("*-key")]


def test_a_command_waits_while_another_machine_migrates(site):
    import psycopg

    url = site.shared["DATABASE_URL"]
    with psycopg.connect(url) as other_machine:
        other_machine.execute("SELECT pg_advisory_lock(%s)", [schema.ADVISORY_LOCK])
        command = site.workers[0].popen("migrate", "-v0")
        eventually(lambda: postgres.sql(url, WAITING_FOR_THE_LOCK) == [(1,)])
    assert command.wait(60) == 0


@pytest.mark.parametrize("variable", ["CALLBOARD_SECRET_KEY", "CALLBOARD_ENCRYPTION_KEY"])
def test_a_worker_with_a_key_of_its_own_does_not_start(site, variable):
    stray = LiveServer(env=site.shared | {variable: ""})
    assert f"Set {variable} on every worker" in stray.run("--port", "0", check=False).stderr
    shutil.rmtree(stray.scratch)


def test_djangos_deployment_check_is_clean(site):
    assert "no issues" in site.workers[0].run("check", "--deploy", "--fail-level=DEBUG").stdout


def test_plain_http_is_redirected_and_https_is_remembered(site):
    plain = httpx.get(f"http://127.0.0.1:{site.http_port}/chats/?x=1", trust_env=False)
    assert (plain.status_code, plain.headers["Location"]) == (301, "https://127.0.0.1/chats/?x=1")
    assert site.ada.http.get("/").headers["Strict-Transport-Security"] == "max-age=2592000"


def test_metrics_are_for_those_who_reach_a_worker_itself(site):
    bearer = {"Authorization": f"Bearer {site.shared['CALLBOARD_METRICS_TOKEN']}"}
    assert site.ada.http.get("/metrics", headers=bearer).status_code == 404
    assert "callboard_database_up 1" in metrics_of(site.workers[1])


def test_a_reply_streams_to_tabs_on_both_workers_and_either_stops_it(site):
    site.ollama.reply("Early ", first := Gate(), "later ", second := Gate(), "never")
    with site.ada.chat() as one:
        one.act("send", text="Hello")
        one.until("Early")
        with site.ada.chat(one.chat_id) as two:
            for worker in site.workers:
                assert "callboard_sockets 1" in metrics_of(worker)
            first.open()
            one.until("later")
            two.until("later")
            two.act("stop")
            one.until('data-status="stopped"')
    assert second.abandoned.wait(30)


def test_the_api_streams(site):
    key = site.workers[0].run("apikey", "ada").stdout.strip()
    site.ollama.reply("Early", gate := Gate(), "later")
    body = {"model": MODEL, "stream": True, "messages": [{"role": "user", "content": "Hello"}]}
    options = {"json": body, "headers": {"Authorization": f"Bearer {key}"}}
    with site.ada.http.stream("POST", "/v1/chat/completions", **options) as response:
        lines = response.iter_lines()
        assert any("Early" in line for line in lines)
        gate.open()
        assert "later" in "".join(lines)


def test_an_upload_to_one_worker_comes_back_from_both_and_is_not_in_the_log(site):
    content = sample_files.image() + bytes(3_000_000)  # nginx's own limit is 1 MB.
    address = site.ada.upload("large.png", content)["address"]
    logged = len(site.access_log.read_text())
    assert [site.ada.http.get(address).content == content for _ in range(4)] == [True] * 4
    for worker in site.workers:
        assert f":{worker.port}\n" in site.access_log.read_text()[logged:]
    assert address not in site.access_log.read_text()


def test_only_an_import_can_be_larger_than_64_mb(site):
    export = {"export": ("chats.json", b" " * 68_000_000 + b"[]")}
    assert site.ada.post("/attachments/", files=export).status_code == 413
    assert site.ada.post("/your-data/", files=export).status_code == 302


def test_stopping_a_worker_lets_its_reply_end_while_the_other_serves(site):
    site.ollama.reply("Early ", gate := Gate(), "later")
    with site.ada.chat() as tab:
        tab.act("send", text="Hello")
        tab.until("Early")
        [busy] = [
            worker for worker in site.workers if "callboard_worker_turns 1" in metrics_of(worker)
        ]
        busy.process.terminate()
        eventually(lambda: busy.client().get("/healthz").status_code == 503)
        gate.open()
        assert busy.process.wait(60) == 0
    for _ in range(2):
        assert "Early later" in site.ada.http.get(f"/chats/{tab.chat_id}/").text
    busy.start()


def test_a_bucket_holds_uploads_for_pages_models_and_exports(ollama):
    ollama.models[MODEL].append("vision")
    with S3() as s3, LiveServer(ollama.url, env=s3.settings) as server:
        server.create_user("ada")
        ada = Visitor(server.url, "ada")
        image = ada.upload("teal.png", content := sample_files.image())
        assert [path[:30] for path in s3.objects] == ["/bucket/callboard/attachments/"] * 2
        ollama.reply("It is teal.")
        with ada.chat() as tab:
            tab.act("send", text="What is this?", attachments=[image["id"]])
            tab.until('data-status="done"')
        assert ollama.requests[-1]["messages"][-1]["images"]
        assert ada.http.get(image["address"]).content == content
        assert ada.http.get(image["picture"]).content in s3.objects.values()
        with ZipFile(BytesIO(ada.http.get(reverse("export-everything")).content)) as export:
            assert content in map(export.read, export.namelist())
        ada.post(f"/chats/{tab.chat_id}/delete/")
        assert s3.objects == {}
        assert not (server.data_dir / "uploads").exists()


def test_compose_and_systemd_wait_for_longer_than_a_worker_takes_to_stop():
    worker = yaml.safe_load((DEPLOY / "compose.yaml").read_text())["services"]["worker2"]
    [systemd] = re.findall(r"TimeoutStopSec=(\d+)", (DEPLOY / "callboard@.service").read_text())
    default = re.search(
        r'"CALLBOARD_SHUTDOWN_SECONDS", (\d+)', (ROOT / "chatsite/settings.py").read_text()
    )
    assert min(int(systemd), int(worker["stop_grace_period"][:-1])) >= int(default[1]) + 10


def test_an_mcp_server_cannot_be_pointed_at_a_shared_uploads_folder(settings, tmp_path):
    assert not data_guard.exposes_data_folder(f"--root={tmp_path}", None)
    (uploads := tmp_path / "uploads").mkdir()
    settings.MEDIA_ROOT = uploads
    assert data_guard.exposes_data_folder(f"--root={tmp_path}", None)
