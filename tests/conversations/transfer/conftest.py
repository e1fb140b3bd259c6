import pytest
from asgiref.sync import async_to_sync

from conversations.models import Part, Turn
from tools.models import ToolCall


@pytest.fixture
def client(client, ada):
    client.force_login(ada)
    return client


@pytest.fixture
def fetch(client):
    async def gather(response):
        return b"".join([chunk async for chunk in response.streaming_content])

    def download(address):
        response = client.get(address)
        assert response.is_async
        return async_to_sync(gather)(response)

    return download


@pytest.fixture
def stored(ada):
    """A chat with thinking, a public and a private call, and a branch that is not shown."""
    chat = ada.conversations.create(title="Café <b>plans</b>", model_name="tiny")
    asked = chat.messages.create(depth=0, role="user", text="Book it\n```", time_zone="Asia/Tokyo")
    for text, is_on_path in [("An earlier try", False), ("**Booked**", True)]:
        reply = chat.messages.create(parent=asked, depth=1, role="assistant", is_on_path=is_on_path)
        Turn.objects.create(
            conversation=chat, reply=reply, status="done", model_name="tiny", rating=1
        )
        Part.objects.create(message=reply, position=3, round=1, kind="text", text=text)
    Part.objects.create(message=reply, position=0, round=0, kind="thinking", text="Musing")
    for position, (name, result) in enumerate([("weather", "Sunny ```"), ("inbox", "PIN 4321")], 1):
        call = ToolCall.objects.create(
            user=ada,
            username="ada",
            chat_id=chat.pk,
            tool_name=name,
            arguments='{"day": 1}',
            status="succeeded",
            result=result,
            is_private=name == "inbox",
        )
        Part.objects.create(message=reply, position=position, round=0, kind="call", call=call)
    return chat
