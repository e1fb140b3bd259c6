# django-allauth ships no types.
# mypy: disable-error-code="import-untyped"
"""The way to the provider and back.

Neither way out is a form's redirect. The policy's form-action covers every hop of one, and a
provider may pass the browser on to hosts that Callboard can't know.
"""

from collections.abc import Callable

from allauth.socialaccount.providers.oauth2.views import OAuth2CallbackView
from django.contrib import messages
from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.cache import never_cache
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_GET, require_POST

from chatsite.accounts import attempts
from chatsite.oidc import people
from chatsite.oidc.config import PROVIDER_ID
from chatsite.oidc.failures import report_failure
from chatsite.oidc.protocol import Endpoints
from conversations.web.entry import Request, signed_in


@never_cache
@require_GET
def start(request: HttpRequest) -> HttpResponse:
    wanted = request.GET.get("next", "")
    is_own = wanted.isprintable() and url_has_allowed_host_and_scheme(wanted, request.get_host())
    return to_provider(request, wanted if is_own else "/")


@sensitive_post_parameters()
@require_POST
@signed_in
def link(request: Request) -> HttpResponse:
    """Asks for the password, or anyone at an open browser could give themselves a way in."""
    try:
        attempts.confirm_password(request, request.POST.get("password", ""))
    except ValidationError as error:
        messages.error(request, error.messages[0])
        return redirect("password-change")
    onward = to_provider(request, reverse("password-change"), request.user.pk)
    context = {"address": onward["Location"], "provider": people.config().name}
    return render(request, "accounts/to_provider.html", context)


@never_cache
@require_GET
def callback(request: HttpRequest) -> HttpResponse:
    view = OAuth2CallbackView.adapter_view(Endpoints(request, PROVIDER_ID))
    return reporting_failure(request, lambda: view(request))


def to_provider(request: HttpRequest, then: str, asker_id: int | None = None) -> HttpResponse:
    provider = Endpoints(request, PROVIDER_ID).get_provider()
    return reporting_failure(request, lambda: provider.redirect(request, "login", then, asker_id))


def reporting_failure(request: HttpRequest, step: Callable[[], HttpResponse]) -> HttpResponse:
    try:
        return step()
    # What allauth lets through when the provider is down, or its answer is not the protocol's.
    except (OSError, KeyError, TypeError, ValueError, AttributeError) as error:
        return report_failure(request, error)
