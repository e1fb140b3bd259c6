from datetime import timedelta

import pytest
from django.utils import timezone

from conversations.finding.index import index_messages
from conversations.models import Conversation, Message, Part


@pytest.fixture
def store(db):
    """Stores and indexes a chat whose texts are a user's and a reply's by turns."""

    def store(user, *texts, title="Untitled", days_ago=0, **fields):
        time = timezone.now() - timedelta(days_ago)
        chat = Conversation.objects.create(user=user, title=title, updated_at=time, **fields)
        for depth, text in enumerate(texts):
            place = {"conversation": chat, "depth": depth, "created_at": time + timedelta(0, depth)}
            if depth % 2:
                reply = Message.objects.create(role="assistant", **place)
                Part.objects.create(message=reply, position=0, round=0, kind="text", text=text)
            else:
                Message.objects.create(role="user", text=text, **place)
        index_messages(chat.messages.values_list("pk", flat=True))
        return chat

    return store


@pytest.fixture
def client(client, ada):
    client.force_login(ada)
    return client
