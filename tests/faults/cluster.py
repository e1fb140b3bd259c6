"""Real workers, on PostgreSQL and Redis or on SQLite, with users and the counting tools."""

import asyncio
import contextlib
import json
import shutil
import sqlite3
import threading
from pathlib import Path

import psycopg

from tests.support.live_server import LiveServer
from tests.support.postgres import Postgres
from tests.support.redis import Redis

SEED = """
import json
from django.test import Client
CatalogTool.objects.filter(name__in=["pay", "note", "look_up"]).update(audience="everyone")
CatalogTool.objects.filter(name="note").update(approval="never")
sessions = []
for number in range({people}):
    (client := Client()).force_login(User.objects.create_user(f"user{{number}}"))
    sessions.append(client.session.session_key)
print(json.dumps(sessions))
"""
MODEL_SLOTS = 10
PATIENCE = 60


class Cluster:
    def __init__(self, model_url, *, people, on_sqlite):
        self._model_url, self._people, self._on_sqlite = model_url, people, on_sqlite
        self.postgres = self.redis = None
        self._connection, self._one_query = None, threading.Lock()
        self._earlier_output = []

    async def __aenter__(self):
        # On a thread, since the model that a starting worker asks is on this loop.
        await asyncio.to_thread(self._start)
        return self

    async def __aexit__(self, *_):
        await asyncio.to_thread(self._stack.close)

    def _start(self):
        env = {"CALLBOARD_MODEL_CONCURRENCY": str(MODEL_SLOTS)}
        with contextlib.ExitStack() as stack:
            if not self._on_sqlite:
                self.postgres = stack.enter_context(Postgres())
                self.redis = stack.enter_context(Redis())
                env |= {"DATABASE_URL": self.postgres.url, "REDIS_URL": self.redis.url}
            first = LiveServer(self._model_url, env=env)
            drop_ins = first.data_dir / "tools"
            drop_ins.mkdir(parents=True, exist_ok=True)
            shutil.copy(Path(__file__).with_name("counting_tools.py"), drop_ins)
            self._ledger = drop_ins / "ledger"
            self._ledger.touch()
            self.workers = [stack.enter_context(first)]
            if not self._on_sqlite:
                self.workers.append(stack.enter_context(first.another()))
            self.sessions = json.loads(first.python(SEED.format(people=self._people)))
            stack.callback(self._disconnect)
            self._stack = stack.pop_all()

    @property
    def ledger(self):
        return self._ledger.read_text().split()

    @property
    def output(self):
        return "".join([*self._earlier_output, *(worker.output for worker in self.workers)])

    def revive(self, worker):
        """As a service manager would: a worker can't start while its database is away."""
        for _ in range(20):
            self._earlier_output.append(worker.output)
            with contextlib.suppress(AssertionError):
                return worker.start()
        raise AssertionError(f"A worker would not start again:\n{worker.output}")

    async def sql(self, query, *parameters):
        """Waits out a restart. Ids go in and come out as 32 hex digits, on both databases."""
        async with asyncio.timeout(PATIENCE):
            while True:
                with contextlib.suppress(psycopg.OperationalError):
                    rows = await asyncio.to_thread(self._sql, query, parameters)
                    return [tuple(getattr(each, "hex", each) for each in row) for row in rows]
                await asyncio.sleep(0.2)

    def _sql(self, query, parameters):
        if self._on_sqlite:
            path = self.workers[0].data_dir / "callboard.sqlite3"
            with contextlib.closing(sqlite3.connect(path, timeout=PATIENCE)) as database:
                return database.execute(query, parameters).fetchall()
        with self._one_query:
            if self._connection is None or self._connection.closed:
                self._connection = psycopg.connect(self.postgres.url, autocommit=True)
            cursor = self._connection.execute(query.replace("?", "%s"), parameters)
            return cursor.fetchall() if cursor.description else []

    def _disconnect(self):
        if self._connection:
            self._connection.close()
