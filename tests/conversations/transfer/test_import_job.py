import pytest
from asgiref.sync import sync_to_async
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connections
from django.urls import reverse

from conversations import jobs
from conversations.database import in_database
from conversations.models import Conversation, Job
from conversations.transfer import importing, limits
from tests.support.exports import as_bytes, gpt_chat, gpt_exchange
from tests.support.provisioning import ended


@pytest.fixture
async def browser_of_ada(shared_db, async_client, ada, monkeypatch):
    monkeypatch.setattr(jobs, "HEARTBEAT_SECONDS", 0.02)
    await async_client.aforce_login(ada)
    yield async_client
    await jobs.interrupt_all()
    await sync_to_async(connections.close_all)()


async def upload(client, content):
    file = SimpleUploadedFile("chats.json", as_bytes(content))
    return await client.post(reverse("your-data"), {"export": file})


async def test_the_report_is_shown_to_its_owner_and_not_on_the_setup_page(browser_of_ada, bob):
    await upload(browser_of_ada, [gpt_exchange(), gpt_chat(key="c2", title="<i>Blank")])
    job = await ended(await in_database(Job.objects.get))
    page = (await browser_of_ada.get(reverse("your-data"))).text
    assert "1 chat added" in page
    assert "&lt;i&gt;Blank</strong>: The chat was skipped." in page
    listed = (await browser_of_ada.get(reverse("import-omissions"))).text
    assert listed == "<i>Blank: The chat was skipped. It has no messages.\n"

    await in_database(jobs.dismiss, job.pk)
    assert await in_database(jobs.current) == await in_database(jobs.current, bob) == []
    assert await in_database(Job.objects.exists)


async def test_an_import_waits_its_turn_refuses_a_second_and_can_be_cancelled(browser_of_ada):
    with importing._one_at_a_time:
        await upload(browser_of_ada, [gpt_exchange()])
        assert "under way" in (await upload(browser_of_ada, [gpt_exchange()])).text
        assert "<progress" in (await browser_of_ada.get(reverse("import-progress"))).text
        await browser_of_ada.post(reverse("end-import"))
        assert (await ended(await in_database(Job.objects.get))).status == "stopped"
    assert not await in_database(Conversation.objects.exists)


async def test_leaving_during_an_import_leaves_nothing_behind(browser_of_ada, caplog):
    await upload(browser_of_ada, [gpt_exchange(key=str(n)) for n in range(2000)])
    await browser_of_ada.post(reverse("delete-account"), {"proof": "ada's password"})
    assert not await in_database(lambda: Conversation.objects.exists() or Job.objects.exists())
    assert "failed" not in caplog.text


async def test_an_empty_or_oversized_file_starts_nothing(browser_of_ada, monkeypatch):
    assert "is empty" in (await upload(browser_of_ada, b"")).text
    monkeypatch.setattr(limits, "UPLOAD_BYTES", 10)
    assert 'role="alert">That file is over' in (await upload(browser_of_ada, [gpt_exchange()])).text
    assert not await in_database(Job.objects.exists)
