import pytest
from django.contrib.auth.models import AnonymousUser
from django.contrib.messages.storage.session import SessionStorage
from django.urls import reverse

from chatsite.monitoring.logs import TextFormatter
from chatsite.oidc.config import Config
from chatsite.oidc.failures import report_failure

SECRET = "ada@example.com"


@pytest.mark.parametrize(
    ("error", "query", "logged"),
    [
        (KeyError(SECRET), {}, "KeyError (no known code)"),
        (ValueError(f'{{"error": "invalid_client", "for": "{SECRET}"}}'), {}, "invalid_client"),
        (OSError(f"404 Client Error: Not Found for url: /{SECRET}"), {}, "404 Client Error"),
        (None, {"error": "invalid_scope", "error_description": SECRET}, "invalid_scope"),
        (None, {"error": SECRET}, "no known code"),
    ],
)
def test_the_log_gets_the_kind_of_failure_and_nothing_that_it_quotes(
    rf, settings, caplog, error, query, logged
):
    reverse("sign-in")  # Loads the routes while they need no allauth, which is not installed here.
    settings.OIDC = Config("https://id.example.com", "chat", "hush", "Acme", [], "groups", "")
    request = rf.get("/oidc/callback/", query)
    request.user, request.session = AnonymousUser(), {}
    request._messages = SessionStorage(request)
    report_failure(request, error)
    [line] = map(TextFormatter().format, caplog.records)
    assert logged in line
    assert SECRET not in line
