import html
import json
import re

import pytest
from django.db import connection
from django.utils import timezone

from conversations.finding import lists
from conversations.models import Conversation, Folder


@pytest.fixture
def folder(ada):
    return Folder.objects.create(user=ada, name="Work")


def list_of(response):
    row = json.loads(response["HX-Trigger"])["chat-changed"]["html"]
    return re.search(r'data-list="([\w-]+)"', row)[1]


def test_a_chat_is_in_exactly_one_list_as_it_is_moved_about(client, ada, store, folder):
    chat = store(ada)
    steps = [
        ("move/", {"folder": folder.pk}, folder.pk),
        ("pin/", {}, "pinned"),
        ("archive/", {}, "archive"),
        ("archive/?undo", {}, "pinned"),
        ("pin/?undo", {}, folder.pk),
        ("archive/", {}, "archive"),
        ("move/", {"folder": folder.pk}, folder.pk),
        ("move/", {}, "chats"),
    ]
    for action, fields, expected in steps:
        assert list_of(client.post(f"/chats/{chat.pk}/{action}", fields)) == str(expected)
        names = [*lists.NAMED_LISTS, folder.pk]
        assert [name for name in names if lists.page(ada, name).rows] == [expected]
    assert Conversation.objects.get().updated_at == chat.updated_at


def test_every_list_pages_to_its_end_through_an_index_of_its_own(client, ada, folder):
    now = timezone.now()
    kinds = [
        ("chats", {}, "chats_dated"),
        ("pinned", {"is_pinned": True}, "chats_pinned"),
        ("archive", {"is_archived": True}, "chats_archived"),
        (folder.pk, {"folder": folder}, "chats_in_folder"),
    ]
    for name, fields, _ in kinds:
        made = [Conversation(user=ada, updated_at=now, **fields) for _ in range(65)]
        Conversation.objects.bulk_create(made)
        url, seen = f"/chats/?list={name}", []
        while url:
            text = client.get(url).text
            seen += re.findall(r'id="row-([\w-]+)"', text)
            url = (rest := re.search(r'"(/chats/\?[^"]+)"', text)) and html.unescape(rest[1])
        assert seen == sorted((str(chat.pk) for chat in made), reverse=True)
    if connection.vendor == "postgresql":
        # It would rather sort so few rows.
        connection.cursor().execute(
            "ANALYZE conversations_conversation; SET LOCAL enable_sort = off"
        )
    for name, _, index in kinds:
        plan = lists.listed(ada, name)[: lists.PAGE_SIZE].explain()
        assert index in plan
        assert not re.search("TEMP B-TREE|Sort", plan)


def test_deleting_a_folder_keeps_its_chats(client, ada, store, folder):
    store(ada, title="Kept", folder=folder)
    assert "Kept" in client.post(f"/folders/{folder.pk}/delete/").text
    assert (Folder.objects.count(), Conversation.objects.get().folder) == (0, None)


@pytest.mark.parametrize(
    ("name", "cause"), [(" ", "required"), ("x" * 101, "at most 100"), (" Work ", "already have")]
)
def test_a_bad_folder_name_is_refused(client, ada, folder, name, cause):
    other = Folder.objects.create(user=ada, name="Other")
    for url in ["/folders/new/", f"/folders/{other.pk}/rename/"]:
        assert cause in client.post(url, {"name": name}).text
    assert [each.name for each in Folder.objects.all()] == ["Other", "Work"]


def test_nobody_reaches_another_users_chats_or_folders(client, ada, bob, store):
    folder = Folder.objects.create(user=bob, name="Secret")
    theirs, mine = store(bob, title="Secret", folder=folder), store(ada)
    for url in [f"/chats/{theirs.pk}/", f"/folders/{folder.pk}/"]:
        assert client.get(f"{url}menu/").status_code == 404
    for action in ["pin", "archive", "move"]:
        assert client.post(f"/chats/{theirs.pk}/{action}/").status_code == 404
    for action in ["rename", "delete"]:
        assert client.post(f"/folders/{folder.pk}/{action}/", {"name": "Mine"}).status_code == 404
    assert "valid choice" in client.post(f"/chats/{mine.pk}/move/", {"folder": folder.pk}).text
    assert "Secret" not in client.get(f"/chats/?list={folder.pk}").text
    assert lists.page(bob, folder.pk).rows == [theirs]
    assert client.get("/chats/?list=everything").status_code == 400
