"""Fixtures for tests that start Ollama or get models."""

import asyncio
import shutil
import socket
import sys
from pathlib import Path

import pytest

from conversations.database import in_database
from conversations.provisioning import getting, ollama_process
from conversations.provisioning import hub as hub_client
from tests.support.hub_stand_in import HubStandIn, ModelStore

# Serves like Ollama, starts a runner that ignores SIGTERM, and logs what it was given.
FAKE_OLLAMA = """
import json, os, subprocess, sys
from http.server import BaseHTTPRequestHandler, HTTPServer

class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(b'{"models": []}')

    def log_message(self, *_):
        pass

runner = subprocess.Popen(["/bin/sh", "-c", "trap '' TERM; /bin/sleep 120"])
print(json.dumps({"pids": [os.getpid(), runner.pid], "env": dict(os.environ)}), flush=True)
HTTPServer(("127.0.0.1", int(os.environ["OLLAMA_HOST"].split(":")[2])), Handler).serve_forever()
"""


def free_address():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return f"http://127.0.0.1:{listener.getsockname()[1]}"


@pytest.fixture
async def managed(settings, monkeypatch, tmp_path, no_real_ollama):
    """No OLLAMA_HOST, nothing on PATH, and a free port in place of the usual one."""
    monkeypatch.delenv("OLLAMA_HOST", raising=False)
    monkeypatch.setenv("PATH", str(tmp_path / "path"))
    settings.OLLAMA_HOST = free_address()
    monkeypatch.setattr(ollama_process, "USUAL_HOST", settings.OLLAMA_HOST)
    yield
    await ollama_process.stop()
    shutil.rmtree(ollama_process.private_folder(), ignore_errors=True)
    ollama_process.log_path().unlink(missing_ok=True)


@pytest.fixture
def fake_program(tmp_path):
    """Writes a program named `ollama`, by default into the folder that `managed` puts on PATH."""
    if sys.platform == "win32":
        pytest.skip("the stand-in for the ollama program is a script")

    def write(folder=tmp_path / "path", source=FAKE_OLLAMA):
        Path(folder).mkdir(parents=True, exist_ok=True)
        program = Path(folder, "ollama")
        program.write_text(f"#!{sys.executable}\n{source}")
        program.chmod(0o755)
        return program

    return write


@pytest.fixture
def hub(monkeypatch):
    with HubStandIn() as stand_in:
        monkeypatch.setenv("HF_ENDPOINT", stand_in.url)
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        monkeypatch.delenv("HF_TOKEN", raising=False)
        monkeypatch.setattr(hub_client, "RETRY_SECONDS", 0)
        yield stand_in


@pytest.fixture
def store(ollama, shared_db):
    ollama.models.clear()
    return ModelStore(ollama)


async def until(job, condition):
    async with asyncio.timeout(30):
        while not condition(job):
            await asyncio.sleep(0.02)
            job = await in_database(type(job).objects.get, pk=job.pk)
    return job


async def ended(job):
    return await until(job, lambda job: not job.is_live)


async def run_job(kind, subject):
    job, _ = await getting.start(kind, subject)
    return await ended(job)
