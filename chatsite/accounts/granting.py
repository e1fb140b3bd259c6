"""What staff may hand out: nothing that they lack themselves.

Whoever issues a link can also open it. These are asked again when it is opened, since either side's
access may have changed by then.
"""

from copy import copy

from django.contrib.auth.models import Group, User
from django.db.models import QuerySet
from django.utils.crypto import constant_time_compare

from chatsite.models import Invitation, ResetLink
from tools.access import Access
from tools.models import AccessRule, CatalogTool


def grantable_groups(issuer: User) -> QuerySet[Group]:
    if issuer.is_superuser:
        return Group.objects.order_by("name")
    # A member can be denied a tool that their group allows.
    access = Access.of(issuer)
    denied = [tool for tool, allow in access.own_rules.items() if not allow]
    denied += [tool for tool in access.denying_group if tool not in access.own_rules]
    wider = AccessRule.objects.filter(group__isnull=False, allow=True, tool__in=denied)
    return issuer.groups.exclude(pk__in=wider.values("group")).order_by("name")


def may_reset(issuer: User, user: User) -> bool:
    can_have_one = issuer.is_superuser or user.has_usable_password()
    return user.is_active and can_have_one and may_manage(issuer, user)


def may_manage(issuer: User, user: User) -> bool:
    """Whoever sets an account's password can sign in to it."""
    if issuer.is_superuser:
        return True
    # A disabled account has no access only until it is enabled again.
    user = copy(user)
    user.is_active = True
    return (
        not user.is_superuser
        and user.get_all_permissions() <= issuer.get_all_permissions()
        and set(user.groups.all()) <= set(issuer.groups.all())
        and _tools_of(user) <= _tools_of(issuer)
    )


def still_holds(link: Invitation | ResetLink) -> bool:
    issuer = link.created_by
    if not (
        issuer and issuer.is_staff and issuer.has_perm(f"chatsite.add_{link._meta.model_name}")
    ):
        return False
    if isinstance(link, Invitation):
        return set(link.groups.all()) <= set(grantable_groups(issuer))
    is_unchanged = constant_time_compare(link.password_stamp, link.user.get_session_auth_hash())
    return is_unchanged and may_reset(issuer, link.user)


def _tools_of(user: User) -> set[int]:
    access = Access.of(user)
    return {row.pk for row in CatalogTool.objects.all() if access.holds(row)}
