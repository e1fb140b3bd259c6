"""Limits on wrong passwords.

A limit on an account would let a stranger lock its owner out. So no single address can reach that
limit, and a browser in which the owner has signed in before is counted apart from everyone else.
"""

import hashlib
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import timedelta

from django.conf import settings
from django.contrib.auth.models import User
from django.core.cache import cache
from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from chatsite.accounts.addresses import client_network
from conversations.web.entry import Request
from conversations.web.live.rates import count

COOKIE = "callboard_device"
COOKIE_LIFETIME = timedelta(days=365)
TOO_MANY = "too_many_attempts"


@dataclass(frozen=True)
class Limit:
    name: str
    failures: int
    minutes: int


ADDRESS = Limit("address", 30, 5)
ACCOUNT_AT_ADDRESS = Limit("account-at-address", 5, 5)
ACCOUNT = Limit("account", 25, 15)
KNOWN_BROWSER = Limit("browser", 10, 5)


@contextmanager
def limited(request: HttpRequest, username: str) -> Iterator[None]:
    """Check a password inside this. An error counts as a failure.

    The attempt is counted first and forgiven later, so that attempts made at once all count.
    """
    counted = []
    for limit, subject in _limits_for(request, username):
        counted.append(
            key := f"sign-in:{limit.name}:{hashlib.sha256(subject.encode()).hexdigest()}"
        )
        if count(key, limit.minutes * 60) > limit.failures:
            _forgive(counted)
            message = ngettext(
                "Too many wrong passwords. Try again in %(minutes)d minute.",
                "Too many wrong passwords. Try again in %(minutes)d minutes.",
                limit.minutes,
            )
            raise ValidationError(message, TOO_MANY, {"minutes": limit.minutes})
    yield
    _forgive(counted)


def confirm_password(request: Request, password: str) -> None:
    """For what a browser that was left signed in must not be enough to do."""
    with limited(request, request.user.username):
        if not request.user.check_password(password):
            raise ValidationError(_("That is not your password here."))


def remember_browser(response: HttpResponse, user: User) -> HttpResponse:
    response.set_signed_cookie(
        COOKIE,
        secrets.token_urlsafe(12),
        salt=_salt(user),
        max_age=COOKIE_LIFETIME,
        secure=settings.SESSION_COOKIE_SECURE,
        httponly=True,
        samesite="Lax",
    )
    return response


def _salt(user: User) -> str:
    """Changes with the password, so that whoever knew an old one is a stranger again."""
    return f"{user.pk}:{user.get_session_auth_hash()}"


def _limits_for(request: HttpRequest, username: str) -> list[tuple[Limit, str]]:
    user = User.objects.filter(username=username).first()
    if user and (browser := request.get_signed_cookie(COOKIE, "", _salt(user), COOKIE_LIFETIME)):
        return [(KNOWN_BROWSER, browser)]
    network = client_network(request)
    return [(ADDRESS, network), (ACCOUNT_AT_ADDRESS, f"{network} {username}"), (ACCOUNT, username)]


def _forgive(keys: list[str]) -> None:
    for key in keys:
        with suppress(ValueError):  # Its time ran out meanwhile.
            cache.decr(key)
