import html
import io
import json
import re
import zipfile
from dataclasses import asdict
from pathlib import Path

import pytest
from django.contrib.auth.models import Group
from django.urls import reverse

from conversations.attachments.storing import store
from conversations.models import (
    Assistant,
    Attachment,
    ChatModel,
    Folder,
    Message,
    Preferences,
    Turn,
)
from conversations.transfer import limits
from conversations.turn.usage import Usage
from tests.support.exports import (
    called,
    gpt_exchange,
    left_out,
    outline,
    parts_of,
    run_import,
    zipped,
)
from tools import catalog
from tools.models import CatalogTool, OwnSwitch, ToolCall

GUIDE = (Path(__file__).parents[3] / "docs/your-data.md").read_text(encoding="utf-8")
LIMITS = (Path(__file__).parents[3] / "docs/limits.md").read_text(encoding="utf-8")


@pytest.fixture
def furnished(ada, stored):
    catalog.sync()
    ChatModel.objects.create(name="tiny")
    tool = CatalogTool.objects.get(name="calculate")
    OwnSwitch.objects.create(user=ada, tool=tool)
    Preferences.objects.create(
        user=ada, model_name="tiny", instructions="Be kind.", time_zone="Asia/Tokyo", theme="dark"
    )
    assistant = Assistant.objects.create(
        owner=ada, name="Clerk", instructions="File it.", options={"seed": 3}, limits_tools=True
    )
    assistant.tools.add(tool)
    store(ada, "rules.txt", io.BytesIO(b"No smoking."), assistant=assistant)
    stored.messages.get(depth=0).attachments.add(store(ada, "a:b?.txt", io.BytesIO(b"Seat 4")))
    Folder.objects.create(user=ada, name="Empty")
    ada.conversations.update(
        folder=Folder.objects.create(user=ada, name="Travel"),
        assistant=assistant,
        is_pinned=True,
        is_archived=True,
        instructions="In French.",
        options={"temperature": 0.5, "thinking": False},
    )


def contents(archive):
    """Without the ids that an account gives to its own assistants and files."""
    with zipfile.ZipFile(io.BytesIO(archive)) as packed:
        text = "\n".join(packed.read(name).decode() for name in packed.namelist())
    return re.sub(r'(files/|"assistant": "|"id": ")[0-9a-f-]{36}', r"\1", text)


def test_an_archive_imports_whole_into_another_account(bob, client, fetch, stored, furnished):
    archive = fetch(reverse("export-everything"))
    report = run_import(bob, archive)
    assert (report.added, report.assistants, report.omissions) == (1, 1, [])
    copy = bob.conversations.get()
    assert outline(copy) == outline(stored)
    assert parts_of(copy)[1] == called("weather", '{"day": 1}', "Sunny ```")
    assert (copy.folder.user, copy.assistant.owner) == (bob, bob)
    assert Attachment.objects.get(messages__conversation=copy).user == bob
    assert ToolCall.objects.count() == 2

    client.force_login(bob)
    again = contents(fetch(reverse("export-everything")))
    assert again == contents(archive)
    for kept in ["Be kind.", "dark", "tools_off", "Empty", "Travel", "File it.", "No smoking."]:
        assert kept in again
    for kept in ["Seat 4", "is_pinned", "is_archived", "In French.", "temperature", '"rating":1']:
        assert kept in again


def test_an_archive_adds_nothing_to_the_account_it_came_from(ada, fetch, furnished):
    archive = fetch(reverse("export-everything"))
    report = run_import(ada, archive)
    assert (report.unchanged, report.assistants, report.omissions) == (1, 0, [])
    assert contents(fetch(reverse("export-everything"))) == contents(archive)


def test_a_chat_is_recognised_after_passing_through_another_account(
    ada, bob, client, fetch, stored
):
    run_import(ada, [gpt_exchange()])
    run_import(bob, fetch(reverse("export-everything")))
    assert run_import(bob, [gpt_exchange()]).unchanged == 1
    client.force_login(bob)
    assert run_import(ada, fetch(reverse("export-everything"))).unchanged == 2


def test_a_repacked_archive_overwrites_no_preference_and_shares_nothing(bob, fetch, furnished):
    Assistant.objects.get().groups.add(Group.objects.create(name="staff"))
    Preferences.objects.create(user=bob, theme="light")
    with zipfile.ZipFile(io.BytesIO(fetch(reverse("export-everything")))) as packed:
        files = {f"Backup/{name}": packed.read(name) for name in packed.namelist()}
    report = run_import(bob, zipped(files))
    assert (Preferences.of(bob).theme, Preferences.of(bob).instructions) == ("light", "Be kind.")
    assert not Assistant.objects.get(owner=bob).groups.exists()
    assert left_out(report).splitlines() == [
        "Preferences: Theme: you have set another here, which stays.",
        "Clerk: Its sharing with staff.",
    ]


def test_what_a_reply_cost_comes_back_and_impossible_figures_do_not(ada, bob, fetch, stored):
    cost = {
        "prompt_tokens": 90,
        "reply_tokens": 7,
        "usage": asdict(Usage(9, 0, 1, 80, 7, 512, 0.5)),
    }
    Turn.objects.update(**cost)
    exported = fetch(reverse("export-chat", args=[stored.pk, "json"]))
    broken = exported.replace(b'"context_size":512', b'"context_size":0')
    assert "context_size" in left_out(run_import(bob, broken))
    run_import(bob, exported)
    assert list(Turn.objects.filter(conversation__user=bob).values(*cost)) == [cost, cost]


def test_too_many_files_for_one_import_come_in_parts_that_import_in_any_order(
    ada, bob, client, fetch, furnished, monkeypatch
):
    later = ada.conversations.create(title="Later").messages.create(depth=0, role="user")
    later.attachments.add(store(ada, "b.txt", io.BytesIO(b"Seat 5")))
    monkeypatch.setattr(limits, "PART_BYTES", 20)
    links = re.findall(r'href="([^"]*archive[^"]*)"', client.get(reverse("your-data")).text)
    first, second = (fetch(html.unescape(link)) for link in links)
    assert [text in contents(first) for text in ("No smoking.", "Seat 4", "Seat 5")] == [1, 1, 0]
    assert [text in contents(second) for text in ("No smoking.", "Seat 4", "Seat 5")] == [0, 0, 1]
    for part in (second, first):
        report = run_import(bob, part)
        assert (report.added, report.omissions) == (1, [])
    assert Attachment.objects.filter(user=bob).count() == 3
    assert Assistant.objects.get(owner=bob).documents.count() == 1


def test_an_empty_accounts_archive_imports(bob, fetch):
    assert run_import(bob, fetch(reverse("export-everything"))).added == 0


def test_ids_in_a_file_reach_nothing_of_another_users(ada, bob, fetch, stored):
    private = Assistant.objects.create(owner=ada, name="Hers")
    before = outline(stored)
    hers = stored.messages.get(depth=1, is_on_path=True)
    chat = json.loads(fetch(reverse("export-chat", args=[stored.pk, "json"])))
    chat["assistant"] = str(private.pk)
    chat["messages"] = [{"id": str(hers.parent_id), "parent": str(hers.pk), "role": "user"}]
    run_import(bob, chat)
    assert outline(stored) == before
    assert bob.conversations.get().assistant is None
    assert Message.objects.filter(conversation__user=bob, parent=None).count() == 1


def test_a_chats_json_imports_with_its_branches(bob, fetch, stored):
    run_import(bob, fetch(reverse("export-chat", args=[stored.pk, "json"])))
    assert outline(bob.conversations.get()) == outline(stored)


def test_a_reply_whose_text_is_misplaced_is_listed(ada):
    reply = {"id": "a", "role": "assistant", "text": "Lost?"}
    chat = {"format": "callboard-chat", "version": 1, "id": "x", "messages": [reply]}
    assert "Only a reply has parts" in left_out(run_import(ada, chat))


def test_markdown_has_the_shown_branch_and_keeps_each_text_in_its_place(fetch, stored):
    text = fetch(reverse("export-chat", args=[stored.pk, "markdown"])).decode()
    assert text.startswith("# Café \\<b\\>plans\\</b\\>\n")
    assert "## You\n\n> Book it\n> ```\n\n## tiny\n" in text
    assert "````\nSunny ```\n````" in text
    assert text.endswith("\n**Booked**\n")
    assert "earlier try" not in text


@pytest.mark.parametrize("kind", ["markdown", "json"])
def test_only_the_owner_can_export_a_chat(client, bob, stored, kind):
    client.force_login(bob)
    assert client.get(reverse("export-chat", args=[stored.pk, kind])).status_code == 404


def test_the_guides_example_imports_and_its_limits_are_those_of_the_code(ada):
    [example] = re.findall(r"```json\n(.*?)```", GUIDE, re.S)
    assert run_import(ada, example.encode()).omissions == []
    assert outline(ada.conversations.get()) == ["*What is 6 times 7?", " *It is 42."]
    for limit in [
        f"| {limits.UPLOAD_BYTES // 10**9} GB |",
        f"| {limits.UNPACKED_RATIO} times its size or {limits.UNPACKED_ALLOWANCE // 10**6} MB,",
        f"at most {limits.UNPACKED_BYTES // 10**9} GB |",
        f"| {limits.CHATS:,} |",
        f"| {limits.CHAT_CHARACTERS:,} characters, {limits.CHAT_VALUES:,} JSON values |",
    ]:
        assert limit in LIMITS
