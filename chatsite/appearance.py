"""The theme that a page is drawn in."""

from collections.abc import Callable
from functools import cache

from django.contrib.auth.models import User
from django.http import HttpRequest

from conversations.models import Preferences


def theme(request: HttpRequest) -> dict[str, Callable[[], str]]:
    """A context processor. Fragments never ask, so they cost no query."""

    @cache
    def chosen() -> str:
        # A request that was refused early has no user.
        user = getattr(request, "user", None)
        return Preferences.of(user).theme if isinstance(user, User) else Preferences.Theme.SYSTEM

    return {"theme": chosen}
