import pytest
from django.core.exceptions import ImproperlyConfigured

from chatsite.oidc import config
from tests.support.live_server import LiveServer

GOOD = {"ISSUER": "https://id.example.com/acme", "CLIENT_ID": "chat", "CLIENT_SECRET": "hush"}


@pytest.fixture
def read(monkeypatch):
    def with_variables(**variables):
        for name, value in (GOOD | variables).items():
            monkeypatch.setenv(f"CALLBOARD_OIDC_{name}", value)
        return config.read()

    return with_variables


@pytest.mark.parametrize("ending", ["", "/", "/.well-known/openid-configuration"])
def test_the_issuer_is_the_same_however_it_is_pasted(read, ending):
    assert read(ISSUER=GOOD["ISSUER"] + ending).issuer == GOOD["ISSUER"]


def test_openid_is_always_among_the_scopes(read):
    assert read(SCOPES="email, groups").scopes == ["openid", "email", "groups"]


@pytest.mark.parametrize(
    ("variables", "words"),
    [
        ({"CLIENT_SECRET": " "}, "also needs CALLBOARD_OIDC_CLIENT_SECRET"),
        ({"ISSUER": "id.example.com"}, "ISSUER must be an https address"),
        ({"ISSUER": "http://id.example.com"}, "ISSUER must be an https address"),
        ({"ISSUER": "https://me:hush@id.example.com"}, "ISSUER must be an https address"),
        ({"REQUIRED_GROUPS": "staff"}, "REQUIRED_GROUPS is not a setting"),
    ],
)
def test_a_bad_variable_is_named_and_no_secret_is(read, variables, words):
    with pytest.raises(ImproperlyConfigured, match=words) as caught:
        read(**variables)
    assert "hush" not in str(caught.value)


def test_a_missing_extra_is_named(read, monkeypatch):
    monkeypatch.setattr(config.environment, "find_spec", lambda name: None)
    with pytest.raises(ImproperlyConfigured, match="oidc extra"):
        read()


def test_while_it_is_off_its_packages_are_not_loaded():
    code = """
import sys, chatsite.server, chatsite.urls
print(sorted({"allauth", "jwt", "oauthlib", "requests"} & set(sys.modules)))"""
    with LiveServer() as server:
        assert server.python(code) == "[]"
