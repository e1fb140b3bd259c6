"""The models that people can chat with."""

from typing import Self

from django.contrib.auth.models import Group, User
from django.core.validators import MinValueValidator
from django.db import models
from django.db.models import Q

from conversations.models.servers import ModelServer


class ChatModelQuerySet(models.QuerySet["ChatModel"]):
    def visible_to(self, user: User) -> Self:
        """The picker's models, the default first."""
        offered = self.filter(enabled=True, can_chat=True)
        if not user.is_superuser:
            offered = offered.filter(Q(groups=None) | Q(groups__user=user.pk)).distinct()
        return offered.order_by("-installed", "-is_default", "-supports_tools", "name")


class ChatModel(models.Model):
    """A model on one server or several. Rows appear by themselves from the servers' lists.

    One that belongs to a single added server is called `model@server`.
    """

    class FactsFrom(models.TextChoices):
        SERVER = "server"
        ADMIN = "admin"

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

    # Where it is.
    on_ollama_host = models.BooleanField(default=True)
    servers = models.ManyToManyField(ModelServer, blank=True, related_name="chat_models")
    # These three follow from the two above, so that a turn needs no query to learn them. The
    # revision changes whenever one of `servers` does, and is empty while there is none.
    servers_revision = models.CharField(max_length=32, blank=True)
    installed = models.BooleanField(default=True)
    is_remote = models.BooleanField(default=False)

    # What it can do.
    facts_from = models.CharField(max_length=10, choices=FactsFrom, blank=True)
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
    def served_name(self) -> str:
        """What its servers call it."""
        return self.name.rpartition("@")[0] or self.name

    @property
    def is_local(self) -> bool:
        # Ollama forwards the chats of its cloud models to its maker.
        return not (self.is_remote or self.served_name.endswith((":cloud", "-cloud")))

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
