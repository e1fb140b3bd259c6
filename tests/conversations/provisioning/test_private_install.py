import sys

import pytest

from conversations import jobs
from conversations.database import in_database
from conversations.provisioning import getting, ollama_process, private_install
from tests.support.provisioning import ended, run_job, until

pytestmark = pytest.mark.usefixtures("managed", "shared_db")

RATTLER = """
import shutil, time
from pathlib import Path
from unittest.mock import Mock

Gateway = VirtualPackage = Mock()

async def solve(channels, specs, **options):
    return []

async def install(records, prefix, **options):
    shutil.copytree({folder!r}, Path(prefix, "bin"))
    {then}
"""


@pytest.fixture
def rattler(tmp_path, monkeypatch, fake_program):
    """Puts a stand-in where py-rattler would be fetched to."""

    def use(then="pass"):
        folder = fake_program(tmp_path / "package").parent
        (tmp_path / "library").mkdir()
        (tmp_path / "library/rattler.py").write_text(RATTLER.format(folder=str(folder), then=then))
        copy = [sys.executable, "-c", "import shutil, sys; shutil.copytree(*sys.argv[1:])"]
        monkeypatch.setattr(
            private_install,
            "fetch_commands",
            lambda scratch, _: [[*copy, str(tmp_path / "library"), str(scratch / "library")]],
        )

    return use


def left_behind():
    return [path.name for path in ollama_process.private_folder().iterdir()]


async def test_ollama_is_installed_and_started_and_the_installer_removed(rattler):
    rattler()
    assert (await run_job("install", "Ollama")).status == "done"
    assert await ollama_process.is_answering()
    assert left_behind() == ["program"]


@pytest.mark.parametrize(
    ("then", "words"),
    [
        ("raise ValueError('no candidates')", "from conda-forge. It said: ValueError: no candid"),
        ("raise OSError(28, 'No space left on device')", "The disk is full"),
    ],
)
async def test_a_failed_install_says_why_and_leaves_nothing(rattler, then, words):
    rattler(then)
    assert words in (await run_job("install", "Ollama")).error
    assert left_behind() == []


async def test_a_cancelled_install_leaves_nothing(rattler):
    rattler("time.sleep(120)")
    job, _ = await getting.start("install", "Ollama")
    await until(job, lambda job: "conda-forge" in job.step)
    await in_database(jobs.cancel, job.pk)
    assert (await ended(job)).status == "stopped"
    assert left_behind() == []


def test_without_pip_uv_fetches_the_installer_or_else_a_new_venv(
    monkeypatch, fake_program, tmp_path
):
    monkeypatch.setitem(sys.modules, "pip", None)
    make_venv, install = private_install.fetch_commands(tmp_path, ["x"])
    assert make_venv[1:] == ["-m", "venv", str(tmp_path / "venv")]
    assert install[0].startswith(str(tmp_path / "venv"))
    uv = fake_program().rename(tmp_path / "path/uv")
    assert [command[0] for command in private_install.fetch_commands(tmp_path, ["x"])] == [str(uv)]
