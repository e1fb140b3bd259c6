import pytest
from django.contrib.auth.models import Group
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.test import Client

from conversations.models import ChatModel, Preferences

CHOICES = {"model_name": "", "instructions": "Be brief.", "time_zone": "", "theme": "dark"}


@pytest.fixture
def client(client, ada):
    client.force_login(ada)
    return client


def test_preferences_are_saved_for_their_user_alone(client, ada, bob):
    ChatModel.objects.create(name="small:latest")
    chosen = {"model_name": "small:latest", "instructions": "a\r\nb", "time_zone": "Asia/Tokyo"}
    assert client.post("/preferences/", CHOICES | chosen | {"user": bob.pk}).status_code == 302
    assert list(Preferences.objects.values_list()) == [
        (ada.pk, "small:latest", "a\nb", "Asia/Tokyo", "dark")
    ]


@pytest.mark.parametrize(
    "bad",
    [
        {"model_name": "secret:latest"},
        {"time_zone": "../etc"},
        {"theme": "pink"},
        {"instructions": "Be brief." * 3000},
        {"instructions": "Be brief.\0"},
    ],
)
def test_a_bad_value_is_explained_and_the_typed_text_is_kept(client, bad):
    ChatModel.objects.create(name="secret:latest").groups.add(Group.objects.create(name="few"))
    page = client.post("/preferences/", CHOICES | bad).text
    assert 'role="alert"' in page
    assert "Be brief." in page
    assert not Preferences.objects.exists()


def test_a_default_model_that_has_gone_does_not_block_other_changes(client, ada):
    Preferences.objects.create(user=ada, model_name="gone:latest")
    assert "gone:latest (not available now)" in client.get("/preferences/").text
    assert client.post("/preferences/", CHOICES | {"model_name": "gone:latest"}).status_code == 302


def test_a_new_password_ends_the_other_sessions(client, ada):
    (elsewhere := Client()).force_login(ada)
    fields = dict.fromkeys(["new_password1", "new_password2"], "a long passphrase")
    assert client.post("/password/", fields | {"old_password": "wrong"}).status_code == 200
    assert elsewhere.get("/password/").status_code == 200
    assert client.post("/password/", fields | {"old_password": "ada's password"}).status_code == 302
    assert client.get("/password/").status_code == 200
    assert elsewhere.get("/password/").status_code == 302


@pytest.mark.parametrize("path", ["/preferences/", "/password/", "/sign-in/", "/reset/x/"])
def test_no_private_page_may_be_cached(client, path):
    assert "no-store" in client.get(path)["Cache-Control"]


def test_only_the_servers_own_user_can_read_an_upload(settings):
    name = default_storage.save("private/note.txt", ContentFile(b"x"))
    path = settings.DATA_DIR / "uploads" / name
    assert [each.stat().st_mode & 0o077 for each in (path, *path.parents[:2])] == [0, 0, 0]
    default_storage.delete(name)
