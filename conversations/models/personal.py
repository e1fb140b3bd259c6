"""What a user sets up for themselves: preferences, folders and assistants."""

import uuid
from typing import Self

from django.contrib.auth.models import Group, User
from django.db import models
from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from tools.models import CatalogTool
from tools.statements import prepared

MAX_INSTRUCTION_CHARACTERS = 20_000


class Preferences(models.Model):
    class Theme(models.TextChoices):
        SYSTEM = "system", _("As the system")
        LIGHT = "light", _("Light")
        DARK = "dark", _("Dark")

    user = models.OneToOneField(User, models.CASCADE, primary_key=True, related_name="+")
    model_name = models.CharField(max_length=255, blank=True)
    instructions = models.TextField(blank=True)
    time_zone = models.CharField(max_length=64, blank=True, help_text="Empty: the browser's.")
    theme = models.CharField(max_length=16, choices=Theme, default=Theme.SYSTEM)

    def __str__(self) -> str:
        return f"Preferences of {self.user}"

    @classmethod
    def of(cls, user: User) -> "Preferences":
        """Unsaved defaults, for a user who has changed nothing."""
        stored = _preferences_of(user.pk)
        return stored[0] if stored else cls(user_id=user.pk)


@prepared
def _preferences_of(user_id: int) -> models.QuerySet[Preferences]:
    return Preferences.objects.filter(pk=user_id)


class Folder(models.Model):
    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    user = models.ForeignKey(User, models.CASCADE, related_name="+", db_index=False)
    name = models.CharField(max_length=100)

    class Meta:
        ordering = ["name"]
        constraints = [models.UniqueConstraint(fields=["user", "name"], name="one_folder_per_name")]

    def __str__(self) -> str:
        return self.name


class AssistantQuerySet(models.QuerySet["Assistant"]):
    def usable_by(self, user: User) -> Self:
        shared = Assistant.groups.through.objects.filter(group__user=user.pk).values("assistant")
        return self.filter(Q(owner=user.pk) | Q(pk__in=shared))


class Assistant(models.Model):
    """A way to start chats. It narrows what its user may do, and never widens it."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    owner = models.ForeignKey(User, models.CASCADE, related_name="+")
    name = models.CharField(max_length=100)
    instructions = models.TextField(blank=True)
    model_name = models.CharField(max_length=255, blank=True)
    options = models.JSONField(default=dict, blank=True, help_text="Fields of protocol.Options.")
    limits_tools = models.BooleanField(default=False, help_text="Whether `tools` applies.")
    tools = models.ManyToManyField(CatalogTool, blank=True, related_name="+")
    groups = models.ManyToManyField(Group, blank=True, related_name="+")
    created_at = models.DateTimeField(default=timezone.now)

    objects = AssistantQuerySet.as_manager()

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name
