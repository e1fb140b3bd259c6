import pytest

from tests.support import postgres, redis


@pytest.fixture(scope="session")
def postgresql():
    if not postgres.find_programs():
        pytest.skip(postgres.MISSING)
    with postgres.Postgres() as server:
        yield server


@pytest.fixture(scope="module")
def redis_url():
    if not redis.find_program():
        pytest.skip(redis.MISSING)
    with redis.Redis() as server:
        yield server.url
