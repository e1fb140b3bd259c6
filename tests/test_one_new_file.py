"""A built-in tool, a card renderer and a back end, each added as a file to a copy of the project.

The first two are the examples in CONTRIBUTING.md.
"""

import json
import re
import shutil
import subprocess
import sys

import pytest

from tests.support.live_server import ROOT, environment, migrated_folder

EXAMPLE = re.compile(r"^```python\n# (\S+)\n(.*?)^```", re.M | re.S)

BACK_END = """
from conversations.backends.client import Description, Listing, ServerClient
from conversations.backends.protocol import End, Text
from tools.definition import CallRequest

class Parrot(ServerClient):
    kind, label = "parrot", "Parrot server"

    async def list_models(self):
        return Listing({"polly": "1"})

    async def describe(self, name, listed):
        return Description({"supports_tools": True}, 8192)

    async def stream(self, request):
        if request.messages[-1].role == "tool":
            yield Text("Spelt.")
        else:
            yield CallRequest("spell", {"word": "a<b"})
        yield End()

    async def vectors(self, model, texts):
        return []
"""

# An admin adds the server, and a user with no rule of their own chats and opens the page.
SESSION = """
import io, json
from django.contrib.auth.models import User
from django.core.management import call_command
from django.test import Client
from conversations.models import Conversation
from tools import catalog

catalog.sync()
browser = Client(headers={"host": "localhost"})
browser.force_login(User.objects.create_superuser("root"))
server = {"name": "p", "kind": "parrot", "url": "http://127.0.0.1:1", "concurrency": 1}
added = browser.post("/admin/conversations/modelserver/add/", server | {"is_local": "on"})
assert added.status_code == 302, added.text

browser.force_login(User.objects.create_user("ada"))
call_command("chat", "--user=ada", "--model=polly@p", "--json", "Spell it")
print(json.dumps(browser.get(f"/chats/{Conversation.objects.get().pk}/").text))
"""


@pytest.fixture(scope="module")
def printed(tmp_path_factory):
    """The turn, and then the chat's page."""
    copy = tmp_path_factory.mktemp("project")
    for folder in ("chatsite", "conversations", "tools", "templates", "static"):
        shutil.copytree(ROOT / folder, copy / folder)
    examples = EXAMPLE.findall((ROOT / "CONTRIBUTING.md").read_text(encoding="utf-8"))
    for path, source in [*examples, ("conversations/backends/parrot.py", BACK_END)]:
        (copy / path).write_text(source, encoding="utf-8")
    data = shutil.copytree(migrated_folder(), copy / "data")
    command = [sys.executable, shutil.copy(ROOT / "manage.py", copy), "shell", "-v0", "-c", SESSION]
    output = subprocess.check_output(command, env=environment(data), timeout=120)
    return list(map(json.loads, output.splitlines()))


def test_a_new_back_end_can_be_added_in_the_admin_and_answers_a_chat(printed):
    assert (printed[0]["status"], printed[0]["text"]) == ("done", "Spelt.")


def test_a_new_built_in_tool_is_there_for_everyone(printed):
    [call] = printed[0]["calls"]
    assert (call["status"], call["result"]) == ("succeeded", '{"letters":["a","<","b"]}')


def test_a_new_renderer_draws_on_the_card(printed):
    assert '<p class="shown">a-&lt;-b</p>' in printed[1]
