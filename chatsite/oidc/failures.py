"""A sign-in that did not work: what the visitor is told, and what the log is."""

import logging
import re

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.translation import gettext as _

from chatsite.oidc import people

logger = logging.getLogger(__name__)

# Errors can quote a token or a person, so the log gets only the protocol's own codes from them.
ERROR_CODE = re.compile(
    r"\b(?:invalid_(?:request|client|grant|scope|token)|unauthorized_client|server_error"
    r"|unsupported_(?:grant|response)_type|temporarily_unavailable"
    r"|(?:login|consent|interaction)_required|[45]\d\d (?:Client|Server) Error)\b"
)


def report_failure(request: HttpRequest, error: BaseException | None) -> HttpResponse:
    """With no error, the provider has sent its own back in the address."""
    provider, cause = people.config(), (error and error.__cause__) or error
    code = ERROR_CODE.search(str(cause or request.GET.get("error")))
    logger.error(
        "Sign-in through %s failed: %r (%s)",
        provider.issuer,
        cause or "refused",
        code[0] if code else "no known code",
    )
    message = _("Signing in with %(provider)s did not work. The server's log says why.")
    return turn_back(request, message % {"provider": provider.name})


def turn_back(request: HttpRequest, message: str) -> HttpResponse:
    messages.error(request, message)
    return redirect("password-change" if request.user.is_authenticated else "sign-in")
