"""Keys to the API. Only their hashes are stored."""

import uuid
from uuid import UUID

from django.contrib.auth.models import User
from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.utils import timezone


class ApiKey(models.Model):
    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    user = models.ForeignKey(User, models.CASCADE, related_name="+")
    name = models.CharField(max_length=100)
    digest = models.CharField(max_length=64, unique=True, editable=False)
    ending = models.CharField(max_length=4, editable=False)
    allowed_tools = models.JSONField(
        default=dict,
        editable=False,
        help_text="Rows that run without approval: their revisions, by their ids.",
    )
    requests_per_minute = models.PositiveIntegerField(
        default=120, validators=[MinValueValidator(1), MaxValueValidator(1_000_000)]
    )
    created_at = models.DateTimeField("created", default=timezone.now, editable=False)

    # Counted in the row, so that the limit holds across processes.
    minute_began = models.DateTimeField("last used", null=True, editable=False)
    requests_in_minute = models.PositiveIntegerField(default=0, editable=False)

    class Meta:
        verbose_name = "API key"
        ordering = ["-created_at"]
        default_permissions = ["view", "change", "delete"]

    def __str__(self) -> str:
        return f"{self.name} (…{self.ending})"

    @property
    def allowed_revisions(self) -> list[UUID]:
        return list(map(UUID, self.allowed_tools.values()))
