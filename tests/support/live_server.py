"""The real `callboard serve`, in a process of its own, on a scratch data folder.

with LiveServer(ollama.url) as server:        # or the `server` fixture
    server.create_user("ada")                 # her password is PASSWORD
    server.url, server.data_dir, server.output, server.process.pid
    server.client("ada")                      # an httpx client, signed in
    server.run("tools", "list", "--user", "ada").stdout
    server.python("print(ToolCall.objects.count())")
    server.kill(); server.start()             # the same port and data

with Postgres() as postgres, Redis() as redis:
    shared = {"DATABASE_URL": postgres.new_database(), "REDIS_URL": redis.url}
    with LiveServer(ollama.url, env=shared) as one, one.another() as two:
"""

import atexit
import os
import re
import shutil
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from datetime import UTC, datetime
from functools import cache
from pathlib import Path

import httpx
from django.contrib.auth.hashers import PBKDF2PasswordHasher

from tests.support import postgres

ROOT = Path(__file__).resolve().parents[2]
CALLBOARD = (sys.executable, str(ROOT / "manage.py"))
NO_OLLAMA = "http://127.0.0.1:0"
PASSWORD = "correct horse battery"
PATIENCE = 90


def environment(data_dir, ollama_url=NO_OLLAMA, **variables):
    """This process's variables, less those that would point Callboard at anything real."""
    theirs = ("CALLBOARD_", "OLLAMA_", "DJANGO_", "DATABASE_URL", "REDIS_URL")
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(theirs)}
    # Without cached bytecode, every start would compile everything again.
    inherited.pop("PYTHONDONTWRITEBYTECODE", None)
    own = {"CALLBOARD_DATA_DIR": str(data_dir), "OLLAMA_HOST": ollama_url}
    # Or stopping would wait for every reply that a test has left hanging.
    return inherited | own | {"CALLBOARD_SHUTDOWN_SECONDS": "0"} | variables


@cache
def migrated_folder():
    folder = tempfile.mkdtemp(prefix="callboard-migrated-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    subprocess.run([*CALLBOARD, "migrate", "-v0"], env=environment(folder), check=True)
    return folder


@cache
def password_hash(password):
    return PBKDF2PasswordHasher().encode(password, PBKDF2PasswordHasher().salt())


class LiveServer:
    def __init__(
        self, ollama_url=NO_OLLAMA, *, env=None, arguments=(), command=CALLBOARD, migrated=True
    ):
        self.scratch = Path(tempfile.mkdtemp(prefix="callboard-live-"))
        self.env = environment(self.scratch / "data", ollama_url, **env or {})
        self.data_dir = Path(self.env["CALLBOARD_DATA_DIR"])
        if migrated and "DATABASE_URL" not in self.env:
            shutil.copytree(migrated_folder(), self.scratch / "data")
        self.arguments = arguments
        self.command = command
        self.port = 0
        self.process = None

    def __enter__(self):
        try:
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        try:
            self.stop()
        finally:
            shutil.rmtree(self.scratch, ignore_errors=True)

    def another(self):
        """One more worker, not yet started, with the same settings and data folder."""
        return LiveServer(
            env=self.env, arguments=self.arguments, command=self.command, migrated=False
        )

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}"

    @property
    def output(self):
        """What the server has printed since its last start."""
        return (self.scratch / "output").read_text(encoding="utf-8", errors="replace")

    def start(self):
        with (self.scratch / "output").open("wb") as output:
            self.process = self.popen(
                *("serve", "--port", str(self.port), *self.arguments),
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
            )
        deadline = time.monotonic() + PATIENCE
        while not (found := re.search(r"running at http://\S+:(\d+)/", self.output)):
            is_alive = self.process.poll() is None and time.monotonic() < deadline
            assert is_alive, f"The server did not start:\n{self.output}"
            time.sleep(0.02)
        self.port = int(found[1])

    def stop(self):
        """Stop it as a service manager would, and return its exit code."""
        self.process.terminate()
        try:
            return self.process.wait(20)
        finally:
            self.kill()

    def kill(self):
        self.process.kill()
        self.process.wait()

    def restart(self):
        self.stop()
        self.start()

    def popen(self, *arguments, **options):
        command = [*self.command, *arguments]
        return subprocess.Popen(command, env=self.env, cwd=self.scratch, text=True, **options)

    def run(self, *arguments, input="", check=True):  # noqa: A002 - As in subprocess.
        """Run another `callboard` command on the same data."""
        result = subprocess.run(
            [*self.command, *arguments],
            env=self.env,
            cwd=self.scratch,
            input=input,
            text=True,
            capture_output=True,
            timeout=PATIENCE,
        )
        assert not (check and result.returncode), result.stdout + result.stderr
        return result

    def python(self, code):
        """Run code with every model imported, and return what it prints."""
        return self.run("shell", "-v0", "-c", code).stdout.strip()

    def sql(self, query, *parameters):
        """Far quicker than `python`, which starts a process. `?` marks a parameter."""
        if url := self.env.get("DATABASE_URL"):
            return postgres.sql(url, query.replace("%", "%%").replace("?", "%s"), *parameters)
        path = self.data_dir / "callboard.sqlite3"
        with closing(sqlite3.connect(path, timeout=20)) as database, database:
            return database.execute(query, parameters).fetchall()

    def create_user(self, username, password=PASSWORD, *, admin=False):
        self.sql(
            "INSERT INTO auth_user (username, password, is_staff, is_superuser, date_joined,"
            " is_active, first_name, last_name, email) VALUES (?, ?, ?, ?, ?, TRUE, '', '', '')",
            *(username, password_hash(password), admin, admin, f"{datetime.now(UTC):%F %T}"),
        )

    def client(self, username=None, password=PASSWORD):
        options = {"base_url": self.url, "trust_env": False, "timeout": PATIENCE}
        if not username:
            return httpx.Client(**options)
        with httpx.Client(**options) as client:
            response = submit(client, "/sign-in/", username=username, password=password)
        assert response.status_code == 302, response.text
        return httpx.Client(cookies=client.cookies, **options)


def submit(client, path, **fields):
    """Open a page and send its form."""
    client.get(path)
    return client.post(
        path, data=fields | {"csrfmiddlewaretoken": client.cookies["callboard_csrf"]}
    )
