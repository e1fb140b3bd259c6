import html
import re

import pytest
from asgiref.sync import async_to_sync
from django.contrib.auth.models import Permission, User
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext

from conversations.models import Conversation
from tools.models import ToolCall


@pytest.fixture
def staff(db):
    """Makes a client for a staff user who has just these permissions."""

    def sign_in(*codenames):
        user = User.objects.create_user(f"staff{User.objects.count()}", is_staff=True)
        user.user_permissions.set(Permission.objects.get(codename=name) for name in codenames)
        client = Client()
        client.force_login(user)
        return client

    return sign_in


@pytest.fixture
def text():
    """The words of a page, as a reader sees them."""

    def read(response):
        assert response.status_code == 200
        return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", response.text)).split())

    return read


@pytest.fixture
def queries(admin_client):
    """The SQL that a page runs, once caches are warm."""

    def capture(url):
        admin_client.get(url)
        with CaptureQueriesContext(connection) as captured:
            assert admin_client.get(url).status_code == 200
        return [query["sql"] for query in captured]

    return capture


@pytest.fixture
def log_call(db):
    def log(**fields):
        usual = {"username": "ada", "tool_name": "calculate", "sent_name": "calculate"}
        usual |= {"model": "small", "sent_arguments": "{}", "status": "succeeded"}
        return ToolCall.objects.create(**usual | fields)

    return log


@pytest.fixture
def make_chat(ada, log_call):
    """Makes a chat of Ada's in which every reply has a call."""

    def make(exchanges=1):
        chat = Conversation.objects.create(user=ada, title="A private matter")
        last = None
        for n in range(exchanges):
            asked = chat.messages.create(parent=last, depth=2 * n, role="user", text=f"<b>Q{n}?")
            last = chat.messages.create(parent=asked, depth=2 * n + 1, role="assistant")
            turn = chat.turns.create(reply=last, status="done")
            call = log_call(user=ada, chat_id=chat.pk, turn_id=turn.pk)
            last.parts.create(position=0, round=0, kind="call", call=call)
            last.parts.create(position=1, round=1, kind="text", text=f"A{n}.")
        return chat, call

    return make


@pytest.fixture
def download():
    """The text of an export."""

    async def read(response):
        return b"".join([chunk async for chunk in response.streaming_content]).decode()

    def get(client, kind, **query):
        return async_to_sync(read)(client.get(f"/admin/tools/toolcall/export.{kind}", query))

    return get
