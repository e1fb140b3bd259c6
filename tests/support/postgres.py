"""A real PostgreSQL on loopback, in a scratch folder.

with Postgres() as postgres:
    postgres.url, postgres.new_database()
    postgres.kill(); postgres.start()     # the same port and data, after crash recovery

`python -m tests.support.postgres COMMAND...` runs a command with the tests pointed at one, and at
a Redis.
"""

import os
import secrets
import shutil
import signal
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

from tests.support import redis

MISSING = "PostgreSQL's server (initdb) is not on PATH"


def find_programs():
    """Debian keeps them off PATH."""
    debian = sorted(map(str, Path("/usr/lib/postgresql").glob("*/bin")), reverse=True)
    initdb = shutil.which("initdb", path=os.pathsep.join([*os.get_exec_path(), *debian]))
    return Path(initdb).resolve().parent if initdb else None


def sql(url, query, *parameters):
    import psycopg

    with psycopg.connect(url, autocommit=True) as database:
        cursor = database.execute(query, parameters)
        return cursor.fetchall() if cursor.description else []


class Postgres:
    def __init__(self):
        self.port, self.password = redis.free_port(), secrets.token_hex()
        self.url = self._url_of("postgres")
        # PostgreSQL refuses to run as root.
        self._user = "nobody" if hasattr(os, "geteuid") and os.geteuid() == 0 else None
        self._is_running = False

    def __enter__(self):
        self._folder = Path(tempfile.mkdtemp(prefix="callboard-postgres-"))
        (self._folder / "password").write_text(self.password)
        if self._user:
            shutil.chown(self._folder, self._user)
            shutil.chown(self._folder / "password", self._user)
        self._run(
            "initdb", "-Ucallboard", "-Ascram-sha-256", "--pwfile=password", "-EUTF8", "--no-sync"
        )
        self.start()
        return self

    def __exit__(self, *_):
        try:
            self.kill()
        finally:
            shutil.rmtree(self._folder, ignore_errors=True)

    def start(self):
        options = f"-h 127.0.0.1 -p {self.port} -c unix_socket_directories= -c fsync=off"
        self._run("pg_ctl", "start", "--log=log", "-o", options)
        self._is_running = True

    def kill(self):
        if self._is_running:
            self._run("pg_ctl", "stop", "--mode=immediate")
            self._is_running = False

    def restart(self):
        self.kill()
        self.start()

    def new_database(self):
        """The URL of another empty database."""
        name = f"callboard_{secrets.token_hex(4)}"
        sql(self.url, f"CREATE DATABASE {name}")
        return self._url_of(name)

    def _url_of(self, name):
        return f"postgres://callboard:{self.password}@127.0.0.1:{self.port}/{name}"

    def _run(self, program, *arguments):
        command = [find_programs() / program, "-D", "data", *arguments]
        subprocess.run(
            command, cwd=self._folder, user=self._user, stdout=subprocess.DEVNULL, check=True
        )


@contextmanager
def running_postgres():
    """Yields the URL of an empty database."""
    with Postgres() as postgres:
        yield postgres.url


if __name__ == "__main__":
    if find_programs() is None:
        sys.exit(f"{MISSING}.")
    if redis.find_program() is None:
        sys.exit(f"{redis.MISSING}.")
    # PostgreSQL detaches itself, and would outlive a run that is ended.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with Postgres() as postgres, redis.Redis() as cache:
        urls = {"CALLBOARD_TEST_DATABASE_URL": postgres.url, "CALLBOARD_TEST_REDIS_URL": cache.url}
        sys.exit(subprocess.call(sys.argv[1:], env=os.environ | urls))
