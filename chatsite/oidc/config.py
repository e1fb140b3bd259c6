"""The CALLBOARD_OIDC_* variables, read and checked."""

import os
from dataclasses import dataclass, field
from typing import Any

from django.core.exceptions import ImproperlyConfigured

from chatsite import environment

PREFIX = "CALLBOARD_OIDC_"
REQUIRED = ["ISSUER", "CLIENT_ID", "CLIENT_SECRET"]
OPTIONAL = ["NAME", "SCOPES", "GROUPS_CLAIM", "REQUIRED_GROUP"]
PROVIDER_ID = "oidc"
DISCOVERY_PATH = "/.well-known/openid-configuration"


@dataclass(frozen=True)
class Config:
    issuer: str
    client_id: str
    client_secret: str = field(repr=False)
    name: str
    scopes: list[str]
    groups_claim: str
    required_group: str

    def for_allauth(self) -> dict[str, Any]:
        app = {
            "provider_id": PROVIDER_ID,
            "name": self.name,
            "client_id": self.client_id,
            "secret": self.client_secret,
            "settings": {
                "server_url": self.issuer + DISCOVERY_PATH,
                "scope": self.scopes,
                "oauth_pkce_enabled": True,
            },
        }
        provider = {"provider_class": "chatsite.oidc.protocol.Provider", "APPS": [app]}
        return {"openid_connect": provider}


def read() -> Config | None:
    given = {
        name.removeprefix(PREFIX): value
        for name in os.environ
        if name.startswith(PREFIX) and (value := environment.text(name))
    }
    if not given:
        return None
    # A misspelt REQUIRED_GROUP would let everyone in.
    if unknown := sorted(given.keys() - {*REQUIRED, *OPTIONAL}):
        raise ImproperlyConfigured(
            f"{PREFIX}{unknown[0]} is not a setting."
            f" After {PREFIX} can come {', '.join(REQUIRED + OPTIONAL)}."
        )
    if missing := [PREFIX + name for name in REQUIRED if name not in given]:
        raise ImproperlyConfigured(f"OpenID Connect also needs {' and '.join(missing)}.")
    url = environment.web_address(given["ISSUER"])
    # The provider is believed because of TLS, so plain HTTP would let the network name any user.
    is_local = url and url.hostname in ("localhost", "127.0.0.1", "::1")
    if not url or "@" in url.netloc or not (url.scheme == "https" or is_local):
        raise ImproperlyConfigured(
            f"{PREFIX}ISSUER must be an https address such as https://id.example.com/realms/acme."
            " Plain http is for localhost only."
        )
    for module in ("allauth", "jwt", "oauthlib", "requests"):
        environment.require_extra(f"{PREFIX}ISSUER", extra="oidc", module=module)
    scopes = given.get("SCOPES", "profile email").replace(",", " ").split()
    return Config(
        issuer=url.geturl().rstrip("/").removesuffix(DISCOVERY_PATH),
        client_id=given["CLIENT_ID"],
        client_secret=given["CLIENT_SECRET"],
        name=given.get("NAME") or url.hostname or "",
        scopes=list(dict.fromkeys(["openid", *scopes])),
        groups_claim=given.get("GROUPS_CLAIM", "groups"),
        required_group=given.get("REQUIRED_GROUP", ""),
    )
