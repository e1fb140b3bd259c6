# django-allauth ships no types.
# mypy: disable-error-code="import-untyped"
"""django-allauth speaks the protocol. Its result goes to `people`, not to allauth's accounts."""

from datetime import timedelta
from typing import Any, NoReturn

from allauth.core.exceptions import ImmediateHttpResponse
from allauth.socialaccount.adapter import DefaultSocialAccountAdapter
from allauth.socialaccount.providers.openid_connect.provider import OpenIDConnectProvider
from allauth.socialaccount.providers.openid_connect.views import OpenIDConnectOAuth2Adapter
from django.contrib import messages
from django.contrib.auth import login
from django.contrib.auth.models import User
from django.http import HttpRequest, HttpResponseRedirect
from django.urls import reverse
from django.utils.translation import gettext as _

from chatsite.oidc import people
from chatsite.oidc.claims import Claims, Refused
from chatsite.oidc.failures import report_failure, turn_back
from conversations.web.links import public_link

# The provider is asked only at sign-in, so a session outlives a removal there by up to this long.
SESSION_LIFETIME = timedelta(hours=12)


class Endpoints(OpenIDConnectOAuth2Adapter):  # type: ignore[misc]
    def get_callback_url(self, request: HttpRequest, app: Any) -> str:
        return public_link(request, reverse("oidc-callback"))


class Provider(OpenIDConnectProvider):  # type: ignore[misc]
    oauth2_adapter_class = Endpoints


class Outcomes(DefaultSocialAccountAdapter):  # type: ignore[misc]
    def pre_social_login(self, request: HttpRequest, sociallogin: Any) -> NoReturn:
        answer, state = sociallogin.account.extra_data, sociallogin.state
        try:
            claims = Claims.read(
                answer.get("id_token", {}), answer["userinfo"], people.config().groups_claim
            )
            link_to = account_to_link(request, state["data"])
            login(request, people.admit(claims, link_to))
        except Refused as refusal:
            raise ImmediateHttpResponse(turn_back(request, str(refusal))) from None
        request.session.set_expiry(SESSION_LIFETIME)
        if link_to:
            messages.success(request, _("Your account is linked."))
        raise ImmediateHttpResponse(HttpResponseRedirect(state.get("next", "/")))

    def on_authentication_error(
        self,
        request: HttpRequest,
        provider: Any,
        error: str | None = None,
        exception: Exception | None = None,
        extra_context: dict[str, Any] | None = None,
    ) -> NoReturn:
        # Not by `error`, which is unknown when a provider leaves the state out of its refusal.
        if request.GET.get("error") == "access_denied":
            response = turn_back(request, _("The sign-in was cancelled or denied at the provider."))
        elif exception is None and "state" not in (extra_context or {}):
            response = turn_back(request, _("That sign-in is out of date. Start it again."))
        else:
            response = report_failure(request, exception)
        raise ImmediateHttpResponse(response)


def account_to_link(request: HttpRequest, asker_id: int | None) -> User | None:
    if asker_id is None:
        return None
    if not isinstance(request.user, User) or request.user.pk != asker_id:
        raise Refused(_("That sign-in is out of date. Start it again."))
    return request.user
