import io
from pathlib import Path

from asgiref.sync import sync_to_async
from django.contrib.auth.models import User
from django.db import connections
from django.urls import reverse

from chatsite.accounts import attempts
from chatsite.models import Identity
from chatsite.oidc.config import Config
from conversations.attachments.storing import store
from conversations.database import in_database
from conversations.models import Conversation, Message
from conversations.turn import runner
from tests.support.exports import gpt_exchange, run_import
from tests.support.scripted_ollama import Gate
from tools.models import ToolCall

RIGHT = {"proof": "ada's password"}


def leave(client, fields=RIGHT):
    return client.post(reverse("delete-account"), fields)


def test_everything_goes_but_the_call_log(
    client, ada, bob, stored, django_capture_on_commit_callbacks
):
    run_import(bob, [gpt_exchange()])
    stored.messages.get(depth=0).attachments.add(file := store(ada, "a.txt", io.BytesIO(b"Hi")))
    with django_capture_on_commit_callbacks(execute=True):
        assert leave(client).url == reverse("sign-in")
    assert list(User.objects.all()) == [bob]
    assert (Conversation.objects.get().user, Message.objects.count()) == (bob, 2)
    assert not Path(file.file.path).exists()
    calls = ToolCall.objects.filter(user=None, username="ada", expires_at__isnull=False)
    assert calls.count() == 2


def test_wrong_passwords_count_across_sessions_and_then_even_the_right_one_fails(client, ada):
    for _ in range(attempts.ACCOUNT_AT_ADDRESS.failures):
        assert "not your password" in leave(client, {"proof": "ada"}).text
        client.logout()
        client.force_login(ada)
    assert "Too many wrong passwords" in leave(client).text
    signing_in = {"username": "ada", "password": RIGHT["proof"]}
    assert client.post(reverse("sign-in"), signing_in).status_code == 429
    assert User.objects.get().is_active


def test_an_account_without_a_password_types_its_name(client, ada):
    ada.set_unusable_password()
    ada.save()
    client.force_login(ada)
    assert "not your username" in leave(client, {"proof": "bob"}).text
    leave(client, {"proof": "ada"})
    assert not User.objects.exists()


def test_an_account_that_must_use_the_provider_is_not_asked_for_its_old_password(
    client, ada, settings
):
    settings.OIDC = Config("https://id.example.com", "chat", "hush", "Acme", [], "groups", "")
    Identity.objects.create(user=ada, issuer=settings.OIDC.issuer, subject="1")
    leave(client, {"proof": "ada"})
    assert not User.objects.exists()


def test_the_last_superuser_who_can_sign_in_stays(client, ada, bob):
    User.objects.update(is_superuser=True)
    User.objects.filter(pk=bob.pk).update(is_active=False)
    assert "only superuser" in leave(client).text
    User.objects.filter(pk=bob.pk).update(is_active=True)
    leave(client)
    assert list(User.objects.all()) == [bob]


async def test_a_reply_that_is_being_written_is_stopped(chat, ollama, ada, async_client):
    ollama.reply("Once upon", Gate())
    await chat.start()
    await chat.until(lambda: ollama.requests)
    await async_client.aforce_login(ada)
    await leave(async_client)
    await sync_to_async(connections.close_all)()
    assert chat.id not in runner.active
    assert not await in_database(User.objects.exists)
