import re
import uuid
from itertools import pairwise

import pytest

from conversations.database import in_database
from conversations.models import Job
from tests.support.hub_stand_in import script_pull
from tests.support.provisioning import ended, until
from tests.support.scripted_ollama import MODEL, Gate
from tools.models import CatalogTool

pytestmark = pytest.mark.usefixtures("shared_db")


@pytest.fixture
def admin(async_client, admin_user):
    async_client.force_login(admin_user)
    return async_client


def test_only_admins_see_the_page_or_act_on_it(client, ada):
    assert client.get("/setup/").url.startswith("/sign-in/")
    client.force_login(ada)
    responses = [
        client.get("/setup/"),
        client.get("/setup/status/"),
        client.post("/setup/", {"kind": "pull", "name": "x"}),
        client.post(f"/setup/jobs/{uuid.uuid4()}/cancel/"),
        client.post(f"/setup/jobs/{uuid.uuid4()}/dismiss/"),
    ]
    assert [response.status_code for response in responses] == [403] * 5
    assert not Job.objects.exists()


async def test_without_ollama_it_offers_to_install_it(admin, managed):
    assert "Install Ollama" in (await admin.get("/setup/")).text


async def test_with_a_silent_host_it_offers_no_install_and_keeps_looking(admin):
    page = (await admin.get("/setup/")).text
    assert "Ollama is not answering" in page and "every 1s" in page
    assert "Install Ollama" not in page


async def test_it_lists_models_and_leads_on_to_the_chat(admin, ollama):
    page = (await admin.get("/setup/")).text
    assert MODEL in page and "Go to the chat" in page
    assert "qwen3:4b-instruct" in page and "HuggingFaceTB/SmolLM2-1.7B-Instruct" in page
    assert "every 1s" not in page


async def test_no_heading_skips_a_level(admin, ollama):
    await in_database(Job.objects.create, kind="pull", subject="tiny", status="failed")
    page = (await admin.get("/setup/")).text
    levels = [int(level) for level in re.findall(r"<h(\d)", page)]
    assert levels[:3] == [1, 2, 2] and "Could not get tiny" in page
    assert all(later <= earlier + 1 for earlier, later in pairwise(levels))


async def test_the_weather_notice_follows_the_tools_row(admin):
    assert "api.open-meteo.com" in (await admin.get("/setup/")).text
    weather = CatalogTool.objects.filter(name="get_current_weather")
    await in_database(weather.update, settings={"service": "wttr.in"})
    page = (await admin.get("/setup/")).text
    assert "to wttr.in" in page and "open-meteo" not in page
    assert (await admin.get(re.search(r'href="([^"]+)">Change it', page)[1])).status_code == 200


@pytest.mark.parametrize("kind", ["pull", "import"])
async def test_a_bad_name_is_explained_and_kept_as_text(admin, kind):
    page = (await admin.post("/setup/", {"kind": kind, "name": "<b> c"})).text
    assert 'role="alert"' in page and 'value="&lt;b&gt; c"' in page
    assert not await in_database(Job.objects.exists)


async def test_a_pull_shows_its_bar_then_can_be_cancelled_and_dismissed(admin, ollama):
    script_pull(ollama, {"digest": "a", "total": 2 * 10**9, "completed": 5 * 10**8}, Gate())
    assert (await admin.post("/setup/", {"kind": "pull", "name": "tiny"})).url == "/setup/"
    job = await until(await in_database(Job.objects.get), lambda job: job.total)
    poll = re.search(r'hx-get="([^"]+)"', (await admin.get("/setup/")).text)[1]
    bars = (await admin.get(poll)).text
    assert "0.5 of 2.0 GB (25%)" in bars and "<button" not in bars

    await admin.post(f"/setup/jobs/{job.pk}/cancel/")
    await ended(job)
    status = (await admin.get(poll)).text
    assert "Cancelled: tiny:latest" in status and "Try again" in status
    assert "every 1s" not in status

    await admin.post(f"/setup/jobs/{job.pk}/dismiss/")
    assert not await in_database(Job.objects.exists)
