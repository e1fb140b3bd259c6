"""Long work outside a chat, such as getting a model or importing an export."""

from django.contrib.auth.models import User
from django.db import models
from django.db.models import Q

from conversations.models.lease import LIVE, Lease


class Job(Lease):
    user = models.ForeignKey(
        User, models.CASCADE, null=True, related_name="+", help_text="Empty: the whole site's."
    )
    kind = models.CharField(max_length=32)
    subject = models.CharField(max_length=255, blank=True)
    step = models.CharField(max_length=255, blank=True)
    completed = models.PositiveBigIntegerField(default=0)
    total = models.PositiveBigIntegerField(default=0)
    report = models.JSONField(default=dict, help_text="What it had done when it ended.")

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["kind", "subject"], condition=Q(status__in=LIVE), name="one_live_job"
            )
        ]

    def __str__(self) -> str:
        return f"{self.kind} {self.subject}".strip()
