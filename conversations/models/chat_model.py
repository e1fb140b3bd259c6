"""The models that people can chat with."""

from typing import Self

from django.contrib.auth.models import Group, User
from django.core.validators import MinValueValidator
from django.db import models
from django.db.models import Q


class ChatModelQuerySet(models.QuerySet["ChatModel"]):
    def visible_to(self, user: User) -> Self:
        """The picker's models, the default first."""
        offered = self.filter(enabled=True, can_chat=True)
        if not user.is_superuser:
            offered = offered.filter(Q(groups=None) | Q(groups__user=user.pk)).distinct()
        return offered.order_by("-installed", "-is_default", "-supports_tools", "name")


class ChatModel(models.Model):
    """A model on the model server. Rows appear by themselves from the server's list."""

    name = models.CharField(max_length=255, unique=True)
    enabled = models.BooleanField("offered", default=True)
    is_default = models.BooleanField("default", default=False)
    groups = models.ManyToManyField(
        Group, blank=True, related_name="+", help_text="Leave it empty to offer it to everyone."
    )
    context_size = models.PositiveIntegerField(
        default=8192,
        validators=[MinValueValidator(1024)],
        help_text="In tokens. Changing it reloads the model for everyone.",
    )
    keep_alive_minutes = models.PositiveIntegerField(
        default=30, help_text="How long the model stays in memory after its last request."
    )

    # What the server says of it.
    installed = models.BooleanField(default=True)
    digest = models.CharField(max_length=100, blank=True)
    parameter_count = models.PositiveBigIntegerField(default=0)
    can_chat = models.BooleanField(default=True)
    can_embed = models.BooleanField(default=False)
    supports_tools = models.BooleanField(default=True)
    supports_thinking = models.BooleanField(default=False)
    supports_vision = models.BooleanField(default=False)

    objects = ChatModelQuerySet.as_manager()

    class Meta:
        verbose_name = "model"
        ordering = ["name"]
        constraints = [
            models.UniqueConstraint(
                fields=["is_default"], condition=Q(is_default=True), name="one_default_model"
            )
        ]

    def __str__(self) -> str:
        return self.name

    @property
    def is_small(self) -> bool:
        return 0 < self.parameter_count < 5_000_000_000


class ToolVector(models.Model):
    """A tool's embedding. It is only a cache, so deleting one is harmless."""

    model_digest = models.CharField(max_length=100)
    offer_digest = models.CharField(max_length=64)
    vector = models.BinaryField()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["model_digest", "offer_digest"], name="one_vector")
        ]

    def __str__(self) -> str:
        return self.offer_digest
