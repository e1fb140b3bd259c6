"""Finding a running Ollama, or starting one."""

import asyncio
import logging
import os
import shutil
import time
from pathlib import Path

from django.conf import settings
from django.utils.translation import gettext as _

from conversations.backends.ollama import client, plain_errors
from conversations.backends.protocol import BackendError
from conversations.provisioning.process_tree import ProcessTree, plain_environment

logger = logging.getLogger(__name__)

USUAL_HOST = "http://127.0.0.1:11434"
# Ollama looks for graphics cards before it answers.
START_SECONDS = 60
ANSWER_SECONDS = 3
LOG_LIMIT_BYTES = 5_000_000

_started: ProcessTree | None = None


def private_folder() -> Path:
    return Path(settings.DATA_DIR) / "ollama"


def private_prefix() -> Path:
    return private_folder() / "program"


def private_models() -> Path:
    return private_folder() / "models"


def log_path() -> Path:
    return Path(settings.DATA_DIR) / "ollama.log"


def is_external() -> bool:
    """An address that the operator chose is the operator's to serve."""
    return bool(os.environ.get("OLLAMA_HOST")) or settings.OLLAMA_HOST != USUAL_HOST


def private_program() -> str | None:
    folders = (str(private_prefix() / place) for place in ("bin", "Library/bin"))
    return shutil.which("ollama", path=os.pathsep.join(folders))


def uses_private_copy() -> bool:
    return not is_external() and private_program() is not None and not shutil.which("ollama")


def find_program() -> str | None:
    return shutil.which("ollama") or private_program()


def is_starting_or_started() -> bool:
    return _started is not None and _started.exit_code is None


async def is_answering() -> bool:
    try:
        async with asyncio.timeout(ANSWER_SECONDS):
            with plain_errors("list"):
                await client().ps()
    except (BackendError, TimeoutError, ValueError):
        return False
    return True


async def ensure_running() -> bool:
    """Say whether Ollama answers, after starting it if that is Callboard's to do."""
    global _started
    if await is_answering():
        return True
    if is_external():
        return False
    # Nothing is awaited between this check and the start, so callers at once start only one.
    if not is_starting_or_started():
        if _started:
            _started.end()
        _started = _start()
    deadline = time.monotonic() + START_SECONDS
    while is_starting_or_started() and time.monotonic() < deadline:
        if await is_answering():
            return True
        await asyncio.sleep(0.1)
    # Ours also exits when another process's took the port first.
    return await is_answering()


async def stop() -> None:
    """Stop the Ollama that this process started, if any."""
    global _started
    started, _started = _started, None
    if started:
        await asyncio.to_thread(started.end)


def why_not_running() -> str:
    if is_external():
        return _(
            "Nothing answers at the address in OLLAMA_HOST. Start Ollama there, or correct it."
        )
    if find_program() is None:
        return _("Ollama is not installed.")
    return _("Ollama did not start. Its log is %s.") % log_path()


def _start() -> ProcessTree | None:
    program = find_program()
    if program is None:
        return None
    environment = plain_environment() | {"OLLAMA_HOST": USUAL_HOST, "OLLAMA_NO_CLOUD": "1"}
    if uses_private_copy():
        # Ollama keeps a key in the home folder, besides the models.
        home, models = str(private_folder()), str(private_models())
        environment |= {"HOME": home, "USERPROFILE": home, "OLLAMA_MODELS": models}
    log = log_path()
    try:
        is_long = log.exists() and log.stat().st_size > LOG_LIMIT_BYTES
        with log.open("wb" if is_long else "ab") as output:
            return ProcessTree([program, "serve"], environment, output)
    except OSError as error:
        logger.error("Could not start %s: %s", program, error)
        return None
