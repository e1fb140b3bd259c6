"""Which account the provider's word opens, and which groups it is in."""

import itertools
import re

from django.conf import settings
from django.contrib.auth.models import Group, User
from django.db import transaction
from django.db.models import QuerySet
from django.utils.translation import gettext as _

from chatsite.accounts import first_admin
from chatsite.models import ClaimedGroup, Identity
from chatsite.oidc.claims import Claims, Refused
from chatsite.oidc.config import Config


def config() -> Config:
    found: Config | None = settings.OIDC
    if found is None:
        raise LookupError("OpenID Connect is off.")
    return found


def identities() -> QuerySet[Identity]:
    """A subject means something only at its own issuer."""
    return Identity.objects.filter(issuer=config().issuer)


def is_linked(user: User) -> bool:
    return bool(settings.OIDC) and identities().filter(user=user).exists()


def must_use_provider(user: User) -> bool:
    """A password would outlive their removal from the directory. Superusers need a way back in."""
    return not user.is_superuser and is_linked(user)


def has_password(user: User) -> bool:
    return user.has_usable_password() and not must_use_provider(user)


def admit(claims: Claims, link_to: User | None = None) -> User:
    """The account to sign in to, with its groups up to date. Raises Refused."""
    required = config().required_group
    is_member = not required or required in claims.groups
    with transaction.atomic():
        user = _known_user(claims)
        if user and link_to and user != link_to:
            raise Refused(_("That sign-in already belongs to another account here."))
        if user is None and is_member:
            user = link_to or _owner_of_email(claims) or _new_user(claims)
            _link(user, claims)
        # Even for someone who is turned away below, as they may have a session or a key left.
        if user:
            _sync_groups(user, claims.groups)
    if user is None or not is_member:
        raise Refused(_("You are not in the group that may use this Callboard. Ask an admin."))
    _require_active(user)
    return user


def _known_user(claims: Claims) -> User | None:
    identity = identities().select_for_update().filter(subject=claims.subject).first()
    return identity.user if identity else None


def _owner_of_email(claims: Claims) -> User | None:
    if not claims.email:
        return None
    # Databases also fold letters such as the dotless i into others, which are other mailboxes.
    alike = User.objects.filter(email__iexact=claims.email)
    owners = [
        user for user in alike if user.email.encode().lower() == claims.email.encode().lower()
    ]
    if owners and not (claims.is_email_verified and len(owners) == 1):
        raise Refused(
            _(
                "An account here has your e-mail address, but the provider's word does not prove"
                " that it is yours. Sign in with its password, and link it on the Password page."
            )
        )
    return owners[0] if owners else None


def _new_user(claims: Claims) -> User:
    # Any account would end the link that creates the first admin.
    if first_admin.is_needed():
        raise Refused(_("Callboard has no admin yet. Create one first, with the console's link."))
    wanted = User.normalize_username(claims.username or claims.email.partition("@")[0])
    stem = re.sub(r"[^\w.@+-]+", "-", wanted).strip("-")[:140] or "user"
    names = itertools.chain([stem], (f"{stem}-{number}" for number in itertools.count(2)))
    return User.objects.create_user(
        next(name for name in names if not User.objects.filter(username__iexact=name).exists()),
        # An address that is stored can claim this account later.
        email=claims.email if claims.is_email_verified else "",
        first_name=claims.first_name,
        last_name=claims.last_name,
    )


def _link(user: User, claims: Claims) -> None:
    _require_active(user)
    # An address can pass to a new colleague, who must not get the old one's chats.
    if is_linked(user):
        raise Refused(_("That account is linked to another sign-in. An admin can unlink it."))
    Identity.objects.create(user=user, issuer=config().issuer, subject=claims.subject)


def _require_active(user: User) -> None:
    if not user.is_active:
        raise Refused(_("Your account here is disabled. Ask an admin."))


def _sync_groups(user: User, names: frozenset[str]) -> None:
    ended = ClaimedGroup.objects.filter(user=user).exclude(group__name__in=names)
    user.groups.remove(*ended.values_list("group", flat=True))
    new_names = names - set(user.groups.values_list("name", flat=True))
    Group.objects.bulk_create(
        [Group(name=name) for name in sorted(new_names)], ignore_conflicts=True
    )
    joined = list(Group.objects.filter(name__in=new_names))
    user.groups.add(*joined)
    claimed = [ClaimedGroup(user=user, group=group) for group in joined]
    ClaimedGroup.objects.bulk_create(claimed, ignore_conflicts=True)
