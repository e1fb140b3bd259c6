"""Chats that their owners have shared."""

import uuid

from django.db import models
from django.utils import timezone

from conversations.models.chats import Conversation


class Snapshot(models.Model):
    """A copy of one branch, as it was. Whoever is signed in and has its id can read it."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    conversation = models.ForeignKey(Conversation, models.CASCADE, related_name="snapshots")
    title = models.CharField(max_length=200)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["-created_at"]

    def __str__(self) -> str:
        return self.title


class SnapshotMessage(models.Model):
    """It holds only what readers may see, and points to nothing in the chat."""

    snapshot = models.ForeignKey(Snapshot, models.CASCADE, related_name="messages", db_index=False)
    depth = models.PositiveIntegerField()
    content = models.JSONField()

    class Meta:
        ordering = ["depth"]
        constraints = [
            models.UniqueConstraint(fields=["snapshot", "depth"], name="one_message_per_depth")
        ]

    def __str__(self) -> str:
        return f"Message {self.depth}"
