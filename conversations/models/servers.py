"""The model servers that an admin has added."""

import re
from typing import Self
from urllib.parse import urlsplit

from django.conf import settings
from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.utils.translation import gettext as _

from tools import secrets


class ModelServerManager(models.Manager["ModelServer"]):
    def get_queryset(self) -> models.QuerySet["ModelServer"]:
        # Servers are used on the event loop, where the key could not be fetched.
        return super().get_queryset().select_related("key")


class ModelServer(models.Model):
    name = models.SlugField(
        max_length=40,
        unique=True,
        help_text="It becomes part of its models' names, as in gpt-4o@openai, and can't change.",
    )
    kind = models.CharField(max_length=30)
    url = models.CharField(
        "URL",
        max_length=2000,
        help_text="Such as http://127.0.0.1:8080/v1, or for Ollama http://gpu-2:11434.",
    )
    enabled = models.BooleanField("switched on", default=True)
    is_local = models.BooleanField(
        "local",
        default=False,
        help_text="It runs on your own machines. Otherwise its models start as not offered, and "
        "the picker says that they are not local.",
    )
    concurrency = models.PositiveIntegerField(
        default=4,
        validators=[MinValueValidator(1), MaxValueValidator(1000)],
        help_text="Requests sent to it at once. For Ollama, match its OLLAMA_NUM_PARALLEL.",
    )
    dialect = models.CharField("software", max_length=30, blank=True)
    model_names = models.TextField(
        blank=True, help_text="Only for a server that does not list its models: one a line."
    )

    objects = ModelServerManager()

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name

    @classmethod
    def at_ollama_host(cls) -> Self:
        """The one server that needs no row."""
        url, concurrency = settings.OLLAMA_HOST, settings.MODEL_CONCURRENCY
        return cls(name="Ollama", kind="ollama", url=url, is_local=True, concurrency=concurrency)

    @property
    def is_ollama_host(self) -> bool:
        return self.pk is None

    @property
    def title(self) -> str:
        """For the start of a message to a user, who is not told its address."""
        return self.name if self.is_ollama_host else _("The model server %s") % self.name

    @property
    def address(self) -> str:
        """Its URL without a password, for workers to name it by."""
        return re.sub(r"(?<=://)[^/]*@", "", self.url, count=1)

    @property
    def destination(self) -> str:
        parts = urlsplit(self.url)
        return f"{parts.scheme}://{parts.netloc}".lower()

    @property
    def encrypted_key(self) -> str:
        key: ServerKey | None = getattr(self, "key", None)
        return key.value if key and key.destination == self.destination else ""


class ServerKey(models.Model):
    """It is encrypted, and is sent only to the destination that it was given for."""

    server = models.OneToOneField(ModelServer, models.CASCADE, related_name="key")
    destination = models.TextField()
    value = models.TextField()

    class Meta:
        default_permissions = []

    def __str__(self) -> str:
        return f"The key to {self.destination}"


secrets.holders.append(ServerKey)
