import inspect
import shutil
import signal
import textwrap

import pytest
from django.contrib.auth.models import User
from hypothesis import settings as hypothesis_settings

from chatsite.event_loop import new_loop
from conversations import database, lifecycle
from conversations.models import ChatModel
from conversations.workers import link
from tests.support.live_server import LiveServer
from tests.support.scripted_ollama import MODEL, ScriptedOllama
from tools import catalog, registry
from tools.models import CatalogTool

pytest_plugins = [
    "pytester",
    "tests.support.browser",
    "tests.support.chat",
    "tests.support.selection",
]

# A background job ignores Ctrl-C, and so would the commands that tests press it in.
signal.signal(signal.SIGINT, signal.default_int_handler)

hypothesis_settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis_settings.load_profile("seeded")


def pytest_asyncio_loop_factories():
    return {"server": new_loop}


@pytest.fixture(autouse=True)
def no_real_ollama(settings):
    """Tests reach only servers that they started. Nothing can listen on port 0."""
    settings.OLLAMA_HOST = "http://127.0.0.1:0"


@pytest.fixture(autouse=True)
def through_redis(request, settings):
    """Where the tests are given a Redis, their turns and queues go through it, as a worker's do."""
    if settings.REDIS_URL and inspect.iscoroutinefunction(request.function):
        request.getfixturevalue("joined")


@pytest.fixture
async def joined(monkeypatch):
    monkeypatch.setattr(link, "JOIN_SECONDS", 0)
    lifecycle.join_workers()
    yield
    await link.link.stop()


@pytest.fixture
def ollama(settings, no_real_ollama):
    with ScriptedOllama() as server:
        settings.OLLAMA_HOST = server.url
        yield server


@pytest.fixture
def server(ollama):
    """The real `callboard serve` on a data folder of its own, with the scripted Ollama."""
    with LiveServer(ollama.url) as server:
        yield server


@pytest.fixture
def shared_db(transactional_db):
    """A database that other threads see too, with the catalog's first rows in it."""
    catalog.sync()
    yield
    database.close_connection()


@pytest.fixture
def model(shared_db, ollama):
    return ChatModel.objects.create(name=MODEL, parameter_count=ollama.parameter_count)


@pytest.fixture
def ada(db):
    return User.objects.create_user("ada", password="ada's password")


@pytest.fixture
def bob(db):
    return User.objects.create_user("bob", password="bob's password")


@pytest.fixture
def drop_in(db):
    """Writes a drop-in file and loads it. Its tools are for everyone, unless told otherwise."""

    def write(source, name="dropped.py", everyone=True):
        registry.drop_in_folder().mkdir(exist_ok=True)
        header = "from tools import ToolContext, ToolError, tool\n"
        (registry.drop_in_folder() / name).write_text(header + textwrap.dedent(source))
        registry.reload()
        rows = catalog.sync()
        if everyone:
            CatalogTool.objects.filter(pk__in=[row.pk for row in rows]).update(audience="everyone")

    yield write
    shutil.rmtree(registry.drop_in_folder(), ignore_errors=True)
    registry.reload()
