import asyncio
from datetime import timedelta

import pytest
from django.utils import timezone

from conversations import jobs
from conversations.database import in_database
from conversations.models import ChatModel, Job
from conversations.provisioning import getting
from tests.support.hub_stand_in import script_pull
from tests.support.provisioning import ended, run_job, until
from tests.support.scripted_ollama import Gate

pytestmark = pytest.mark.usefixtures("shared_db")
SUCCESS = {"status": "success"}


@pytest.fixture(autouse=True)
def quick_beats(monkeypatch):
    monkeypatch.setattr(jobs, "HEARTBEAT_SECONDS", 0.02)


def layer(digest, total, **more):
    return {"status": "pulling", "digest": digest, "total": total} | more


async def test_a_pull_sums_its_layers_and_the_first_model_becomes_the_default(ollama):
    ollama.models.clear()
    lines = [layer("a", 900), layer("a", 900, completed=300), layer("b", 100, completed=100)]
    script_pull(ollama, *lines, gate := Gate(), SUCCESS)
    job, _ = await getting.start("pull", "tiny:1b")
    job = await until(job, lambda job: job.total == 1000)
    assert (job.step, job.completed) == ("Downloading", 400)
    gate.open()
    assert (await ended(job)).status == "done"
    assert (await in_database(ChatModel.objects.get, is_default=True)).name == "tiny:1b"


async def test_cancel_closes_the_request_and_asking_twice_starts_one_job(ollama):
    script_pull(ollama, layer("a", 9), gate := Gate(), SUCCESS)
    job, _ = await getting.start("pull", "tiny:1b")
    assert await getting.start("pull", "tiny:1b") == (job, False)
    await until(job, lambda job: job.total)
    await in_database(jobs.cancel, job.pk)
    assert (await ended(job)).status == "stopped"
    assert await asyncio.to_thread(gate.abandoned.wait, 10)


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ({"error": "pull model manifest: file does not exist"}, "no model named tiny:1b"),
        ({"error": "pull model manifest: dial tcp: no such host"}, "import from Hugging Face"),
        ({"error": "pull model manifest: 412: requires a newer version"}, "needs a newer Ollama"),
        ({"error": "write /blobs/x: no space left on device"}, "The disk is full"),
        ({"error": "a new\0fault"}, "Could not get tiny:1b. Ollama said: a new"),
        (layer("a", 9), "stopped before it had finished"),
    ],
)
async def test_a_failed_pull_names_its_cause(ollama, line, words):
    script_pull(ollama, line)
    job = await run_job("pull", "tiny:1b")
    assert job.status == "failed"
    assert words in job.error


async def test_a_pull_without_ollama_says_so():
    assert "Nothing answers" in (await run_job("pull", "tiny:1b")).error


async def test_an_expired_lease_shows_as_interrupted_and_can_be_tried_again(ollama):
    long_ago = timezone.now() - timedelta(minutes=1)
    await in_database(
        Job.objects.create, kind="pull", subject="tiny:1b", status="running", heartbeat=long_ago
    )
    assert [job.status for job in await in_database(jobs.current)] == ["interrupted"]
    script_pull(ollama, SUCCESS)
    await run_job("pull", "tiny:1b")
    assert [job.status for job in await in_database(jobs.current)] == ["done"]


async def test_a_job_that_lost_its_lease_stops_working(ollama):
    script_pull(ollama, layer("a", 9), gate := Gate(), SUCCESS)
    job, _ = await getting.start("pull", "tiny:1b")
    await until(job, lambda job: job.total)
    await in_database(Job.objects.update, status="interrupted", owner=None)
    await asyncio.wait_for(asyncio.gather(*jobs._tasks), 10)
    assert await asyncio.to_thread(gate.abandoned.wait, 10)
    assert (await in_database(Job.objects.get)).status == "interrupted"


async def test_shutting_down_marks_jobs_interrupted_at_once(ollama):
    script_pull(ollama, layer("a", 9), Gate(), SUCCESS)
    job, _ = await getting.start("pull", "tiny:1b")
    await until(job, lambda job: job.total)
    await jobs.interrupt_all()
    assert (await in_database(Job.objects.get)).status == "interrupted"
