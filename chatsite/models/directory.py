"""What an OpenID provider has said about a user.

django-allauth has tables for some of this, but they are unknown to Django while OpenID Connect is
off, and their rows would then stop a user from being deleted.
"""

from typing import Any

from django.contrib.auth.models import Group, User
from django.db import models
from django.db.models.signals import m2m_changed
from django.dispatch import receiver


class Identity(models.Model):
    user = models.ForeignKey(User, models.CASCADE, related_name="+", db_index=False)
    issuer = models.CharField(max_length=500)
    subject = models.CharField(max_length=255)

    class Meta:
        verbose_name = "linked sign-in"
        default_permissions = ()
        constraints = [
            models.UniqueConstraint(fields=["issuer", "subject"], name="one_user_per_identity"),
            models.UniqueConstraint(fields=["user", "issuer"], name="one_identity_per_issuer"),
        ]

    def __str__(self) -> str:
        return f"{self.subject} at {self.issuer}"


class ClaimedGroup(models.Model):
    """A membership that came from the provider, which may therefore take it away."""

    user = models.ForeignKey(User, models.CASCADE, related_name="+", db_index=False)
    group = models.ForeignKey(Group, models.CASCADE, related_name="+")

    class Meta:
        default_permissions = ()
        constraints = [
            models.UniqueConstraint(fields=["user", "group"], name="one_claim_per_group")
        ]

    def __str__(self) -> str:
        return f"{self.user} in {self.group}"


@receiver(m2m_changed, sender=User.groups.through)
def forget_ended_memberships(instance: User | Group, action: str, **_: Any) -> None:
    """So that one which an admin gives again counts as given by hand."""
    if action in ("post_remove", "post_clear"):
        side = "user" if isinstance(instance, User) else "group"
        claims = ClaimedGroup.objects.filter(**{side: instance})
        claims.exclude(group__user=models.F("user")).delete()
