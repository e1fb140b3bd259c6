"""Whether the sign-in that opened a socket still holds.

A socket outlives a sign-out, a new password and a disabled account.
"""

from collections.abc import Collection
from dataclasses import dataclass, field
from datetime import datetime

from django.contrib.auth.models import User
from django.contrib.sessions.models import Session
from django.db.models import QuerySet
from django.utils import timezone

from tools.statements import prepared


@dataclass(frozen=True)
class SignIn:
    user_id: int
    password_hash: str = field(repr=False)
    session_key: str = field(repr=False)

    def user(self) -> User | None:
        """Read afresh."""
        return users_of([self]).get(self)


def users_of(sign_ins: Collection[SignIn]) -> dict[SignIn, User]:
    """For those that hold."""
    keys = set(_live_keys([each.session_key for each in sign_ins], timezone.now()))
    users = {user.pk: user for user in _active_users([each.user_id for each in sign_ins])}
    return {
        each: user
        for each in sign_ins
        if each.session_key in keys
        and (user := users.get(each.user_id))
        and user.password == each.password_hash
    }


@prepared
def _live_keys(keys: list[str], now: datetime) -> QuerySet[Session, str]:
    return Session.objects.filter(pk__in=keys, expire_date__gt=now).values_list("pk", flat=True)


@prepared
def _active_users(ids: list[int]) -> QuerySet[User]:
    return User.objects.filter(pk__in=ids, is_active=True)
