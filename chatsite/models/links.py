"""Links that let their holder in once. Only a hash of each is kept."""

import hashlib
import secrets
from datetime import timedelta
from typing import ClassVar, Self

from django.contrib.auth.models import Group, User
from django.db import models
from django.urls import reverse
from django.utils import timezone


def hashed(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()


class OneTimeLink(models.Model):
    URL_NAME: ClassVar[str]

    token_hash = models.CharField(max_length=64, unique=True, editable=False)
    created_by = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+")
    created_at = models.DateTimeField("created", default=timezone.now)
    expires_at = models.DateTimeField("expires")
    used_at = models.DateTimeField(null=True)
    revoked_at = models.DateTimeField(null=True)

    class Meta:
        abstract = True

    def issue(self, by: User, lifetime: timedelta) -> str:
        """Save it, and return its path, which can't be had again."""
        token = secrets.token_urlsafe(32)
        self.token_hash = hashed(token)
        self.created_by = by
        self.expires_at = self.created_at + lifetime
        self.save()
        return reverse(self.URL_NAME, args=[token])

    @classmethod
    def unspent(cls) -> models.QuerySet[Self]:
        return cls._default_manager.filter(
            used_at=None, revoked_at=None, expires_at__gt=timezone.now()
        )

    def use_up(self) -> bool:
        """True for only one caller, however many race."""
        return bool(self.unspent().filter(pk=self.pk).update(used_at=timezone.now()))


class Invitation(OneTimeLink):
    URL_NAME = "invitation"

    note = models.CharField("for", max_length=200)
    groups = models.ManyToManyField(Group, blank=True, related_name="+")
    user = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+")

    class Meta:
        default_permissions = ("add", "view")

    def __str__(self) -> str:
        return f"Invitation for {self.note}"


class ResetLink(OneTimeLink):
    URL_NAME = "password-reset"

    user = models.ForeignKey(User, models.CASCADE, related_name="+")
    # Changes with the password, so that a new one ends the link.
    password_stamp = models.CharField(max_length=64, editable=False)

    class Meta:
        verbose_name = "password reset link"
        default_permissions = ("add", "view")

    def __str__(self) -> str:
        return f"Password reset for {self.user}"
