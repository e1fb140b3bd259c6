"""The one-time link with which the first admin is created."""

import secrets

from django.contrib.auth.models import User
from django.core.cache import cache
from django.urls import reverse
from django.utils.crypto import constant_time_compare

# The cache is in the database, so every worker knows the token.
ENTRY = "first-admin-token"


def is_needed() -> bool:
    return not User.objects.exists()


def link_path() -> str | None:
    """The same until it is used, so that a restart does not spoil a form that is open."""
    if not is_needed():
        use_up()
        return None
    return reverse("first-admin", args=[cache.get_or_set(ENTRY, secrets.token_urlsafe(38), None)])


def is_valid(token: str) -> bool:
    expected = cache.get(ENTRY)
    return expected is not None and constant_time_compare(token, expected) and is_needed()


def use_up() -> bool:
    """True for only one caller, however many race."""
    return cache.delete(ENTRY)
