"""Putting a copy of Ollama into the data folder."""

import asyncio
import importlib.util
import os
import shutil
import sys
from pathlib import Path

from django.utils.translation import gettext as _

from conversations.jobs import DISK_FULL, JobError, Progress, means_disk_full
from conversations.provisioning import conda_install, ollama_process
from conversations.provisioning.process_tree import ProcessTree, plain_environment

RATTLER = "py-rattler>=0.30,<0.31"
_INSTALLER_SETTINGS = ("PIP_", "UV_", "XDG_", "REQUESTS_CA_BUNDLE")


async def install_ollama(subject: str, progress: Progress) -> None:
    if ollama_process.find_program() is None:
        scratch = ollama_process.private_folder() / "installing"
        # An install that was killed leaves this behind.
        await asyncio.to_thread(shutil.rmtree, scratch, ignore_errors=True)
        try:
            scratch.mkdir(parents=True, exist_ok=True)
            await _install(scratch, progress)
        finally:
            await asyncio.to_thread(shutil.rmtree, scratch, ignore_errors=True)
    progress.begin(_("Starting Ollama"))
    if not await ollama_process.ensure_running():
        raise JobError(ollama_process.why_not_running())


async def _install(scratch: Path, progress: Progress) -> None:
    library, cache, prefix = (str(scratch / name) for name in ("library", "cache", "prefix"))
    progress.begin(_("Fetching the installer (step 1 of 2)"))
    for command in fetch_commands(
        scratch, ["--only-binary", ":all:", "--target", library, RATTLER]
    ):
        await _run(command, scratch, _("Could not fetch the installer, py-rattler."))
    progress.begin(_("Downloading Ollama from conda-forge (step 2 of 2)"))
    command = [sys.executable, "-I", conda_install.__file__, library, cache, prefix]
    await _run(command, scratch, _("Could not install Ollama from conda-forge."))
    # Moved into place last, so that half an install is never taken for a whole one.
    await asyncio.to_thread(shutil.rmtree, ollama_process.private_prefix(), ignore_errors=True)
    (scratch / "prefix").rename(ollama_process.private_prefix())


def fetch_commands(scratch: Path, arguments: list[str]) -> list[list[str]]:
    pip = ["-m", "pip", "install", "--no-cache-dir", *arguments]
    if importlib.util.find_spec("pip"):
        return [[sys.executable, *pip]]
    # An environment made by uv has no pip.
    if uv := shutil.which("uv"):
        return [[uv, "pip", "install", "--no-cache", "--python", sys.executable, *arguments]]
    python = scratch / "venv" / ("Scripts" if sys.platform == "win32" else "bin") / "python"
    return [[sys.executable, "-m", "venv", str(scratch / "venv")], [str(python), *pip]]


async def _run(command: list[str], scratch: Path, failure: str) -> None:
    environment = plain_environment() | {
        name: value for name, value in os.environ.items() if name.startswith(_INSTALLER_SETTINGS)
    }
    log = scratch / "output.log"
    with log.open("wb") as output:
        tree = ProcessTree(command, environment, output)
    try:
        while tree.exit_code is None:  # noqa: ASYNC110 (not every event loop can watch a process)
            await asyncio.sleep(0.1)
    finally:
        await asyncio.to_thread(tree.end)
    if tree.exit_code:
        said = log.read_text(errors="replace").strip()
        last_line = said.rpartition("\n")[2][-500:]
        quoted = _("%(failure)s It said: %(said)s") % {"failure": failure, "said": last_line}
        raise JobError(_(DISK_FULL) if means_disk_full(said) else quoted)
