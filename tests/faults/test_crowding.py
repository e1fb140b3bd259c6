import asyncio

import aiohttp
import pytest

from chatsite import crowding
from tests.support import postgres
from tests.support.live_server import LiveServer


@pytest.mark.skipif(not postgres.find_programs(), reason=postgres.MISSING)
def test_a_burst_of_pages_needs_no_more_connections_than_postgresql_allows():
    async def statuses(url, cookies):
        unlimited = aiohttp.TCPConnector(limit=0)
        async with aiohttp.ClientSession(connector=unlimited, cookies=cookies) as http:
            responses = await asyncio.gather(*(http.get(url) for _ in range(60)))
            return {(response.status, response.url.path) for response in responses}

    with postgres.Postgres() as database:
        postgres.sql(database.url, "ALTER SYSTEM SET max_connections = 25")
        database.restart()
        with LiveServer(env={"DATABASE_URL": database.url}) as server:
            server.create_user("ada")
            with server.client("ada") as client:
                assert asyncio.run(statuses(server.url, dict(client.cookies))) == {(200, "/")}


async def test_slow_requests_lock_nobody_out(monkeypatch):
    monkeypatch.setattr(crowding, "PLACE_SECONDS", 0.05)
    everyone = asyncio.Barrier(3 * crowding.AT_ONCE)
    application = crowding.a_few_at_a_time(lambda *_: everyone.wait())
    requests = [asyncio.create_task(application({}, None, None)) for _ in range(everyone.parties)]
    await asyncio.sleep(0)
    assert everyone.n_waiting == crowding.AT_ONCE
    await asyncio.wait_for(asyncio.gather(*requests), 20)
