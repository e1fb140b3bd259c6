"""What Callboard reads of a provider's claims."""

import logging
from dataclasses import dataclass
from typing import Any, Self

from django.utils.translation import gettext as _

from tools.storable import storable

logger = logging.getLogger(__name__)

NAME_LENGTH = 150  # Of Django's users and groups.
EMAIL_LENGTH = 254


class Refused(Exception):
    """The message is for the person who tried to sign in."""


@dataclass(frozen=True)
class Claims:
    subject: str
    email: str = ""
    is_email_verified: bool = False
    username: str = ""
    first_name: str = ""
    last_name: str = ""
    groups: frozenset[str] = frozenset()

    @classmethod
    def read(cls, id_token: dict[str, Any], userinfo: dict[str, Any], groups_claim: str) -> Self:
        """Providers differ in which of the two carries a claim."""
        subject = id_token.get("sub")
        if not subject or _text(subject, 255) != subject or userinfo.get("sub") != subject:
            raise Refused(_("The provider's answer does not say clearly who you are."))
        claims = id_token | userinfo
        email = _text(claims.get("email"), EMAIL_LENGTH)
        # A mark counts only for the address that it came with. Some providers send it as text.
        marks = [
            each.get("email_verified")
            for each in (id_token, userinfo)
            if each.get("email") == email
        ]
        return cls(
            subject=subject,
            email=email,
            is_email_verified=bool(email)
            and {str(mark).lower() for mark in marks} - {"none"} == {"true"},
            username=_text(claims.get("preferred_username"), NAME_LENGTH),
            first_name=_text(claims.get("given_name"), NAME_LENGTH),
            last_name=_text(claims.get("family_name"), NAME_LENGTH),
            groups=_groups(claims, groups_claim),
        )


def _text(value: object, most: int) -> str:
    """Empty for what can't be stored. Cut short, it could name somebody else."""
    return (
        value if isinstance(value, str) and len(value) <= most and storable(value) == value else ""
    )


def _groups(claims: dict[str, Any], name: str) -> frozenset[str]:
    value: Any = claims
    # A name with dots is a path, unless there is a claim of just that name, such as a URL.
    for step in [name] if name in claims else name.split("."):
        value = value.get(step) if isinstance(value, dict) else None
    # Providers leave out an empty list, and some send a list of one as its item.
    listed = value if isinstance(value, list | dict) else [] if value is None else [value]
    names = {_text(each, NAME_LENGTH) for each in listed}
    if "" in names:
        logger.warning("Left out a group of the claim %r: not text of 1 to 150 characters.", name)
    if name in (claims.get("_claim_names") or ()):
        # Going on would take the user out of every group, those that deny a tool included.
        raise Refused(_("You are in more groups than the provider will send. Tell an admin."))
    return frozenset(names - {""})
