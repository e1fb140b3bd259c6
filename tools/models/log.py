"""The call log."""

import json
import uuid
from typing import Any

from django.contrib.auth.models import User
from django.db import models
from django.utils import timezone

from tools.models.catalog import CatalogTool


class ToolDefinition(models.Model):
    """A tool as it was offered, so that a call still makes sense after the tool is reworded."""

    digest = models.CharField(max_length=64, primary_key=True)
    text = models.TextField()

    def __str__(self) -> str:
        return self.digest


class HasRepairs(models.BooleanField[bool, bool]):
    """Follows `repairs`. SQLite would not read a generated column from an index alone."""

    def pre_save(self, model_instance: Any, add: bool) -> bool:
        return bool(model_instance.repairs)


class ToolCall(models.Model):
    """One call that a model asked for, whether or not it ran."""

    class Status(models.TextChoices):
        WAITING = "waiting"
        RUNNING = "running"
        SUCCEEDED = "succeeded"
        FAILED = "failed"
        INVALID = "invalid"
        DENIED = "denied"
        DECLINED = "declined"
        EXPIRED = "expired"
        STOPPED = "stopped"
        TIMED_OUT = "timed_out", "Timed out"
        INTERRUPTED = "interrupted"

    class Approval(models.TextChoices):
        NOT_NEEDED = "not_needed", "Not needed"
        ASKED = "asked", "Asked, not answered"
        APPROVED = "approved", "Approved by the user"
        STANDING = "standing", "Covered by “always in this chat”"
        KEY = "key", "Covered by the API key’s standing permission"
        DECLINED = "declined", "Declined by the user"
        NOBODY = "nobody", "Nobody could be asked"

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    created_at = models.DateTimeField("time", default=timezone.now)

    # The names stay when the user or the tool is deleted.
    user = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+")
    username = models.CharField("user", max_length=150)
    tool = models.ForeignKey(CatalogTool, models.SET_NULL, null=True, related_name="+")
    tool_name = models.CharField("tool", max_length=200)
    tool_revision = models.UUIDField(null=True)
    definition = models.ForeignKey(
        ToolDefinition, models.PROTECT, null=True, related_name="+", db_index=False
    )
    read_only = models.BooleanField(default=False)
    model = models.CharField(max_length=255)
    interface = models.CharField(max_length=16)
    api_key = models.CharField("API key", max_length=120, blank=True, default="", db_default="")

    # Plain ids, because this app knows nothing of chats.
    chat_id = models.UUIDField(null=True, db_index=True)
    turn_id = models.UUIDField(null=True, db_index=True)
    expires_at = models.DateTimeField(null=True, db_index=True)

    # JSON as text, because PostgreSQL's own type reorders keys.
    sent_name = models.CharField("name as sent", max_length=200)
    sent_arguments = models.TextField("arguments as sent")
    arguments = models.TextField("arguments as validated", blank=True)
    repairs = models.TextField(blank=True, help_text="One a line.")
    is_repaired = HasRepairs(default=False)

    approval = models.CharField(max_length=16, choices=Approval, default=Approval.NOT_NEEDED)
    may_approve_always = models.BooleanField(default=False)
    decided_at = models.DateTimeField(null=True)

    status = models.CharField(max_length=16, choices=Status, default=Status.WAITING)
    result = models.TextField(blank=True)
    error = models.TextField(blank=True)
    traceback = models.TextField(blank=True)
    image_count = models.PositiveSmallIntegerField(default=0)
    is_private = models.BooleanField(
        default=False, help_text="The outcome came by way of the user's own credentials."
    )
    replay_of = models.UUIDField(null=True)
    duration_ms = models.FloatField("duration", null=True)
    prompt_tokens = models.PositiveIntegerField(default=0)
    reply_tokens = models.PositiveIntegerField(default=0)

    class Meta:
        verbose_name = "call"
        default_permissions = ["view"]
        indexes = [
            # It holds all that the dashboard reads.
            models.Index(
                fields=[
                    *("created_at", "tool_name", "model", "username", "status", "is_repaired"),
                    *("duration_ms", "prompt_tokens", "reply_tokens"),
                ],
                name="calls_by_time",
            ),
            models.Index(
                fields=["created_at"], condition=models.Q(is_repaired=True), name="repaired_calls"
            ),
            models.Index(
                fields=["replay_of"], condition=models.Q(replay_of__isnull=False), name="replays"
            ),
            models.Index(fields=["duration_ms"]),
            models.Index(fields=["username", "created_at"]),
            models.Index(fields=["tool_name", "created_at"]),
            models.Index(fields=["status", "created_at"]),
            models.Index(fields=["model", "created_at"]),
        ]

    def __str__(self) -> str:
        return f"{self.tool_name} by {self.username}"

    @property
    def is_open(self) -> bool:
        return self.status in (self.Status.WAITING, self.Status.RUNNING)

    @property
    def awaits_decision(self) -> bool:
        return self.status == self.Status.WAITING and self.approval == self.Approval.ASKED

    @property
    def parsed_arguments(self) -> Any:
        """The validated arguments or, where there are none, those that were sent."""
        return json.loads(self.arguments or self.sent_arguments)

    @property
    def outcome(self) -> str:
        """What the model is told."""
        return self.result if self.status == self.Status.SUCCEEDED else f"Error: {self.error}"


class CallImage(models.Model):
    call = models.ForeignKey(ToolCall, models.CASCADE, related_name="images")
    position = models.PositiveSmallIntegerField()
    media_type = models.CharField(max_length=32)
    data = models.BinaryField()

    class Meta:
        default_permissions = []

    def __str__(self) -> str:
        return f"Image {self.position + 1}"
