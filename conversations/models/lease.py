"""Work that one process owns for as long as it keeps saying that it is alive."""

import uuid
from datetime import timedelta
from typing import Self, TypeVar

from django.db import models
from django.utils import timezone

from tools import statements

HEARTBEAT_SECONDS = 0.9
# Longer than any pause of a busy but healthy process.
LEASE_TIME = timedelta(seconds=15)

Leased = TypeVar("Leased", bound="Lease")


class Status(models.TextChoices):
    QUEUED = "queued"
    RUNNING = "running"
    WAITING = "waiting"
    DONE = "done"
    STOPPED = "stopped"
    FAILED = "failed"
    INTERRUPTED = "interrupted"


OWNED = (Status.QUEUED, Status.RUNNING)
LIVE = (*OWNED, Status.WAITING)


class LeaseQuerySet(models.QuerySet[Leased]):
    def live(self) -> Self:
        return self.filter(status__in=LIVE)

    def expired(self) -> Self:
        return self.filter(status__in=OWNED, heartbeat__lt=timezone.now() - LEASE_TIME)


class Lease(models.Model):
    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    status = models.CharField(max_length=16, choices=Status, default=Status.QUEUED, db_index=True)
    # New at each claim, so that an earlier owner can't write even from the same process.
    owner = models.UUIDField(null=True, default=uuid.uuid4)
    heartbeat = models.DateTimeField(default=timezone.now)
    stop_requested = models.BooleanField(default=False)
    error = models.TextField(blank=True)
    created_at = models.DateTimeField(default=timezone.now)

    objects = LeaseQuerySet.as_manager()

    class Meta:
        abstract = True

    @property
    def is_live(self) -> bool:
        return self.status in LIVE

    @property
    def is_owned(self) -> bool:
        return self.status in OWNED

    def write(self, **changes: object) -> bool:
        """Renew the lease and store the changes, unless the lease has been lost."""
        changes["heartbeat"] = timezone.now()
        held = {"id": self.pk, "owner": self.owner}
        if self.owner is None or not statements.update(type(self), held, changes):
            return False
        for name, value in changes.items():
            setattr(self, name, value)
        return True
