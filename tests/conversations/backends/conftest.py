import pytest

from conversations.backends import routing, traffic
from tests.support.scripted_ollama import ScriptedOllama
from tests.support.scripted_openai import ScriptedOpenAi


@pytest.fixture(autouse=True)
def quick_and_forgetful(monkeypatch):
    monkeypatch.setattr(routing, "PAUSES", (0, 0, 0))
    traffic.at.clear()


@pytest.fixture
def openai(shared_db):
    with ScriptedOpenAi() as server:
        yield server


@pytest.fixture
def second(shared_db):
    """Another Ollama, with the same model."""
    with ScriptedOllama() as server:
        yield server
