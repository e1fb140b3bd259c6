"""Running long work, each piece under a lease that any process can watch or cancel."""

import asyncio
import contextvars
import logging
import uuid
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

from django.contrib.auth.models import User
from django.db import Error
from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop

from conversations.backends.protocol import BackendError
from conversations.database import in_database
from conversations.models import Job
from conversations.models.lease import HEARTBEAT_SECONDS, LIVE, Status
from tools.storable import storable

logger = logging.getLogger(__name__)

DISK_FULL = gettext_noop("The disk is full. Free some space, then try again.")

# The event loop holds its tasks only weakly.
_tasks: set[asyncio.Task[None]] = set()


class JobError(Exception):
    """The message is for whoever started the job, and says what to do next."""


@dataclass
class Progress:
    """Cheap to update. The job stores it with each heartbeat."""

    step: str = field(default_factory=lambda: _("Starting"))
    completed: int = 0
    total: int = 0
    """In the job's own unit, such as bytes, or 0 when the step's length is unknown."""
    report: dict[str, object] = field(default_factory=dict)
    """Stored once, however the job ends."""

    def begin(self, step: str, total: int = 0) -> None:
        self.step, self.completed, self.total = step, 0, total


def means_disk_full(said: str) -> bool:
    return any(words in said.lower() for words in ("no space left", "not enough space", "quota"))


Work = Callable[[Progress], Awaitable[None]]


async def launch(kind: str, subject: str, work: Work, user: User | None = None) -> tuple[Job, bool]:
    """Start a job, or find the same one under way. Says whether it is new."""
    job, is_new = await in_database(_claim, kind, subject, user)
    if is_new:
        task = asyncio.create_task(_run(job, work), context=contextvars.Context())
        _tasks.add(task)
        task.add_done_callback(_tasks.discard)
    return job, is_new


async def interrupt_all() -> None:
    """End this process's jobs, as it shuts down."""
    for task in _tasks:
        task.cancel()
    await asyncio.gather(*_tasks, return_exceptions=True)


def cancel(job_id: uuid.UUID, user: User | None = None) -> None:
    Job.objects.live().filter(pk=job_id, user=user).update(stop_requested=True)


def dismiss(job_id: uuid.UUID, user: User | None = None) -> None:
    Job.objects.exclude(status__in=LIVE).filter(pk=job_id, user=user).delete()


def current(user: User | None = None) -> list[Job]:
    """A user's jobs or else the site's: those under way and how the others ended, newest first."""
    _interrupt_expired()
    return list(Job.objects.filter(user=user).order_by("-created_at"))


def _interrupt_expired() -> None:
    if Job.objects.expired().exists():
        Job.objects.expired().update(status=Status.INTERRUPTED, owner=None)


def _claim(kind: str, subject: str, user: User | None) -> tuple[Job, bool]:
    _interrupt_expired()
    Job.objects.filter(kind=kind, subject=subject).exclude(status__in=LIVE).delete()
    defaults = {"user": user, "status": Status.RUNNING, "step": Progress().step}
    return Job.objects.live().get_or_create(defaults, kind=kind, subject=subject)


async def _run(job: Job, do: Work) -> None:
    progress = Progress()
    work = asyncio.ensure_future(do(progress))
    status, error = Status.INTERRUPTED, ""
    try:
        while not (await asyncio.wait([work], timeout=HEARTBEAT_SECONDS))[0]:
            # Beats go on while it cleans up, which a second cancellation would cut short.
            if not await _beat(job, progress) and not work.cancelling():
                work.cancel()
        status, error = _outcome(job, work)
    finally:
        if not work.done():
            work.cancel()
            await asyncio.wait([work])
        await in_database(job.write, status=status, error=storable(error), report=progress.report)


async def _beat(job: Job, progress: Progress) -> bool:
    """Store the progress, and say whether to go on."""

    def beat(**changes: object) -> bool:
        return job.write(**changes) and Job.objects.filter(pk=job.pk, stop_requested=False).exists()

    try:
        return await in_database(
            beat, step=progress.step, completed=progress.completed, total=progress.total
        )
    except Error:
        # A long download is worth more than one missed beat.
        logger.exception("Could not store the progress of %s", job)
        return True


def _outcome(job: Job, work: asyncio.Task[None]) -> tuple[Status, str]:
    if work.cancelled():
        return Status.STOPPED, ""
    match work.exception():
        case None:
            return Status.DONE, ""
        case JobError() | BackendError() as error:
            return Status.FAILED, str(error)
        case OSError() as error if means_disk_full(str(error)):
            return Status.FAILED, _(DISK_FULL)
        case error:
            logger.error("%s failed", job, exc_info=error)
            return Status.FAILED, _("Something unexpected went wrong: %s") % repr(error)
