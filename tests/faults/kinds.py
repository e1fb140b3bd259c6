"""The faults. Each acts on a process or socket of the run's own, and returns once it is over."""

import asyncio
import contextlib
import resource
import time

from tests.faults.model import BREAKS


class Faults:
    def __init__(self, cluster, model, journal):
        self.cluster, self.model, self.journal = cluster, model, journal
        self._worker_locks = [asyncio.Lock() for _ in cluster.workers]
        self._database_lock, self._redis_lock = asyncio.Lock(), asyncio.Lock()

    def deck(self):
        """Each kind, as often as it should come."""
        restarts = [self.restart_postgres, self.restart_redis] if self.cluster.postgres else []
        cheap = [self.break_stream, self.drop_socket, self.stall_socket, self.lose_answer]
        return [self.kill_worker, self.fail_writes, *restarts, *cheap, *cheap]

    async def kill_worker(self, chance):
        number = chance.randrange(len(self.cluster.workers))
        async with self._worker_locks[number]:
            self.journal.kills.append(time.monotonic())
            self.cluster.workers[number].kill()
            await asyncio.to_thread(self.cluster.revive, self.cluster.workers[number])

    async def restart_postgres(self, chance):
        async with self._outage():
            await self._restart(self.cluster.postgres, chance)

    async def restart_redis(self, chance):
        async with self._redis_lock:
            await self._restart(self.cluster.redis, chance)

    async def fail_writes(self, chance):
        refusing = self._read_only if self.cluster.postgres else self._full_disk
        async with refusing():
            await asyncio.sleep(chance.uniform(0.3, 2.5))

    async def break_stream(self, chance):
        await self.model.break_a_stream(chance.choice(BREAKS))

    async def drop_socket(self, chance):
        (await self._any_tab(chance)).drop()

    async def stall_socket(self, chance):
        await (await self._any_tab(chance)).stall(chance.uniform(1, 6))

    async def lose_answer(self, chance):
        """Of whichever tab acts next."""
        self.journal.answers_to_lose.append(done := asyncio.Event())
        await done.wait()

    async def _any_tab(self, chance):
        while not (tabs := [tab for tab in self.journal.tabs if tab.is_connected]):  # noqa: ASYNC110
            await asyncio.sleep(0.1)
        return chance.choice([tab for tab in tabs if tab.page.status == "running"] or tabs)

    async def _restart(self, server, chance):
        await asyncio.to_thread(server.kill)
        await asyncio.sleep(chance.uniform(0, 1.5))
        await asyncio.to_thread(server.start)

    @contextlib.asynccontextmanager
    async def _outage(self):
        async with self._database_lock:
            began = time.monotonic()
            yield
            self.journal.outages.append((began, time.monotonic()))

    @contextlib.asynccontextmanager
    async def _read_only(self):
        """As after a failover to a replica."""

        async def set_read_only(value):
            await self.cluster.sql(f"ALTER SYSTEM SET default_transaction_read_only = {value}")
            await self.cluster.sql("SELECT pg_reload_conf()")

        async with self._outage():
            await set_read_only("on")
            yield
            await set_read_only("off")

    @contextlib.asynccontextmanager
    async def _full_disk(self):
        """The worker may write to no file."""
        async with self._worker_locks[0], self._outage():
            pid = self.cluster.workers[0].process.pid
            soft, hard = resource.prlimit(pid, resource.RLIMIT_FSIZE)
            resource.prlimit(pid, resource.RLIMIT_FSIZE, (0, hard))
            yield
            resource.prlimit(pid, resource.RLIMIT_FSIZE, (soft, hard))
