import re

import pytest

from conversations.database import in_database
from conversations.models import Job

pytestmark = pytest.mark.usefixtures("shared_db")


@pytest.fixture
def read_page(async_client, admin_user):
    async_client.force_login(admin_user)

    async def read():
        return (await async_client.get("/setup/")).text

    return read


def highlighted(page):
    return re.findall(r'class="button primary"[^>]*>Get<span[^>]*> ([^<]+)', page)


async def test_when_the_recommended_model_fails_the_other_one_is_highlighted(read_page):
    assert highlighted(await read_page()) == ["Qwen3 4B Instruct"]
    await in_database(Job.objects.create, kind="pull", subject="qwen3:4b-instruct", status="failed")
    assert highlighted(await read_page()) == ["SmolLM2 1.7B Instruct"]


async def test_a_finished_install_is_announced_once(read_page, ollama):
    await in_database(Job.objects.create, kind="install", subject="Ollama", status="done")
    await in_database(Job.objects.create, kind="pull", subject="tiny", status="done")
    page = await read_page()
    assert "Ollama is running" in page and "tiny is ready" in page
    assert "Ollama is ready" not in page
