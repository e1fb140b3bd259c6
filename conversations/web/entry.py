"""Who is let in to a chat's pages and socket."""

import secrets
from collections.abc import Callable
from functools import wraps
from typing import Concatenate, ParamSpec
from uuid import UUID

from django.contrib.auth.models import User
from django.contrib.auth.views import redirect_to_login
from django.http import HttpRequest, HttpResponseBase
from django.urls import reverse
from django.utils.crypto import salted_hmac
from django.views.decorators.cache import never_cache
from django_htmx.http import HttpResponseClientRedirect
from django_htmx.middleware import HtmxDetails

Parameters = ParamSpec("Parameters")

RANDOM_BYTES = 8


class Request(HttpRequest):
    user: User
    htmx: HtmxDetails


def signed_in(
    view: Callable[Concatenate[Request, Parameters], HttpResponseBase],
) -> Callable[..., HttpResponseBase]:
    """Like `login_required`, but htmx is never handed the sign-in page as a fragment."""

    @never_cache
    @wraps(view)
    def guarded(
        request: Request, *args: Parameters.args, **kw: Parameters.kwargs
    ) -> HttpResponseBase:
        if request.user.is_authenticated:
            return view(request, *args, **kw)
        if request.htmx:
            return HttpResponseClientRedirect(reverse("sign-in"))
        return redirect_to_login(request.get_full_path())

    return guarded


def new_chat_id(user: User) -> UUID:
    """A page listens to a chat before its row exists, so the id itself says whose it is."""
    return _signed_id(user, secrets.token_bytes(RANDOM_BYTES))


def was_issued_to(user: User, chat_id: UUID) -> bool:
    expected = _signed_id(user, chat_id.bytes[:RANDOM_BYTES])
    return secrets.compare_digest(chat_id.bytes, expected.bytes)


def _signed_id(user: User, random: bytes) -> UUID:
    signature = salted_hmac(__name__, f"{user.pk}:{random.hex()}", algorithm="sha256").digest()
    return UUID(bytes=(random + signature)[:16])
