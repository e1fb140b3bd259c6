import io
import re

import pytest
from django.urls import reverse

from conversations.attachments.storing import store
from conversations.models import Part, Snapshot, SnapshotMessage
from tests.support.exports import run_import


def dialog(client, chat):
    """The form's fields as they start out."""
    page = client.get(reverse("share-chat", args=[chat.pk])).text
    checked = re.findall(r'name="results" value="([^"]+)" checked', page)
    return {"last": re.search(r'name="last" value="([^"]+)"', page)[1], "results": checked}


def share(client, chat, fields):
    page = client.post(reverse("share-chat", args=[chat.pk]), fields).text
    return re.search(r"/snapshots/[\w-]+/", page)[0]


@pytest.fixture
def link(client, stored):
    return share(client, stored, dialog(client, stored))


def test_the_owner_sees_every_result_before_anything_is_shared(client, stored):
    page = client.get(reverse("share-chat", args=[stored.pk])).text
    assert "Sunny" in page
    assert "PIN 4321" in page
    assert not Snapshot.objects.exists()


def test_a_reader_sees_the_branch_and_nothing_private(client, ada, bob, stored):
    stored.messages.get(depth=0).attachments.add(store(ada, "salary.txt", io.BytesIO(b"Lots")))
    link = share(client, stored, dialog(client, stored))
    client.force_login(bob)
    page = client.get(link).text
    for shown in [
        "<strong>Booked</strong>",
        "Sunny",
        "inbox",
        "Result not shared",
        "&lt;b&gt;plans",
    ]:
        assert shown in page
    for hidden in ["4321", "earlier try", "Musing", "salary", str(stored.pk)]:
        assert hidden not in page + str(list(SnapshotMessage.objects.values()))


def test_the_owner_chooses_the_results(client, stored):
    fields = dialog(client, stored) | {"results": Part.objects.get(call__tool_name="inbox").pk}
    page = client.get(share(client, stored, fields)).text
    assert ("4321" in page, "Sunny" in page) == (True, False)


def test_imported_results_start_out_since_they_may_have_been_private(client, bob, fetch, stored):
    run_import(bob, fetch(reverse("export-everything")))
    client.force_login(bob)
    assert dialog(client, bob.conversations.get())["results"] == []


def test_a_snapshot_is_frozen(client, stored, link):
    Part.objects.update(text="Changed")
    stored.user.conversations.update(title="Changed")
    assert "Changed" not in client.get(link).text


def test_a_branch_that_the_owner_did_not_look_at_is_not_shared(client, stored):
    fields = dialog(client, stored)
    stored.messages.filter(depth=1).update(is_on_path=True)
    stored.messages.filter(pk=fields["last"]).update(is_on_path=False)
    assert "another branch" in client.post(reverse("share-chat", args=[stored.pk]), fields).text
    assert not Snapshot.objects.exists()


def test_a_reader_must_be_signed_in(client, link):
    client.logout()
    assert client.get(link).url.startswith(reverse("sign-in"))


def test_only_the_owner_can_share_or_revoke(client, ada, bob, stored, link):
    client.force_login(bob)
    assert client.get(reverse("share-chat", args=[stored.pk])).status_code == 404
    assert client.post(f"{link}revoke/").status_code == 404
    assert link not in client.get(reverse("your-data")).text
    client.force_login(ada)
    client.post(f"{link}revoke/")
    assert client.get(link).status_code == 404


def test_a_snapshot_goes_with_its_chat(client, stored, link):
    stored.delete()
    assert client.get(link).status_code == 404
    assert not SnapshotMessage.objects.exists()
