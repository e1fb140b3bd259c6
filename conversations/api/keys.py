"""Making keys, recognising them, and holding each to its rate."""

import hashlib
import math
import secrets
from collections.abc import Collection
from datetime import timedelta

from django.contrib.auth.models import User
from django.db.models import F
from django.utils import timezone
from django.utils.translation import gettext as _

from conversations.api.errors import ApiError
from conversations.models import ApiKey
from tools.access import Access
from tools.models import CatalogTool

PREFIX = "cb-"
MOST_PER_USER = 50
MINUTE = timedelta(minutes=1)


class TooManyKeys(Exception):
    pass


def issue(key: ApiKey) -> str:
    """Save a new key and give its secret, which can't be had again."""
    if ApiKey.objects.filter(user=key.user_id).count() >= MOST_PER_USER:
        raise TooManyKeys(_("A user can have at most %d keys. Revoke one first.") % MOST_PER_USER)
    secret = PREFIX + secrets.token_hex(24)
    key.digest, key.ending = _digest(secret), secret[-4:]
    key.save()
    return secret


def allowable_tools(user: User) -> list[CatalogTool]:
    """The user's tools that need approval, less those for which the admin forbids "always"."""
    return [
        entry.row
        for entry in Access.of(user).usable_entries()
        if entry.needs_approval and entry.row.approval != CatalogTool.Approval.EVERY_TIME
    ]


def permissions(rows: Collection[CatalogTool]) -> dict[str, str]:
    return {str(row.pk): str(row.revision) for row in rows}


def admit(authorization: str) -> ApiKey:
    """The key in a request's header, once the request has been counted against it."""
    scheme, _space, secret = authorization.strip().partition(" ")
    if scheme.lower() != "bearer" or not secret:
        raise unauthorized("Send an API key, in the header 'Authorization: Bearer KEY'.")
    key = current(_digest(secret.strip()))
    now, row = timezone.now(), ApiKey.objects.filter(pk=key.pk)
    if key.minute_began is None or key.minute_began <= now - MINUTE:
        # If another process has begun the minute meanwhile, this request counts in that one.
        if row.filter(minute_began=key.minute_began).update(minute_began=now, requests_in_minute=1):
            return key
        key.minute_began = now
    with_room = row.filter(requests_in_minute__lt=key.requests_per_minute)
    if with_room.update(requests_in_minute=F("requests_in_minute") + 1):
        return key
    seconds = math.ceil((key.minute_began + MINUTE - now).total_seconds())
    raise ApiError(
        f"This key may make {key.requests_per_minute:,} requests a minute. Retry in {seconds} s.",
        code="rate_limit_exceeded",
        status=429,
        headers={"retry-after": str(seconds)},
    )


def current(digest: str) -> ApiKey:
    try:
        return ApiKey.objects.select_related("user").get(digest=digest, user__is_active=True)
    except ApiKey.DoesNotExist:
        raise unauthorized("The API key is wrong or revoked, or its user is disabled.") from None


def unauthorized(message: str) -> ApiError:
    challenge = {"www-authenticate": "Bearer"}
    return ApiError(message, code="invalid_api_key", status=401, headers=challenge)


def _digest(secret: str) -> str:
    # 192 random bits can't be guessed, so a slow hash would only cost time.
    return hashlib.sha256(secret.encode()).hexdigest()
