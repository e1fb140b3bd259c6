"""Who may use which tool, and why."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Self

from django.contrib.auth.models import Group, User
from django.db.models import Q, QuerySet

from tools import catalog
from tools.models import AccessRule, CatalogTool, OwnSwitch
from tools.statements import prepared

Holder = User | Group


@dataclass(frozen=True)
class Decision:
    allowed: bool
    reason: str


@dataclass
class Access:
    """One user's rules, as they stood when they were read. Dictionaries go by the tool's id."""

    user: User
    own_rules: dict[int, bool] = field(default_factory=dict)
    denying_group: dict[int, str] = field(default_factory=dict)
    allowing_group: dict[int, str] = field(default_factory=dict)
    switched_off: set[int] = field(default_factory=set)
    kept_to: frozenset[int] | None = None
    """The only tools, helpers aside, that a chat's assistant uses."""

    @classmethod
    def of(cls, user: User) -> Self:
        return cls.of_each([user])[user.pk]

    @classmethod
    def of_each(
        cls, users: Iterable[User], tools: Iterable[CatalogTool] | None = None
    ) -> dict[int, Self]:
        """By user id, in three queries. Given `tools`, it can decide for those alone."""
        found = {user.pk: cls(user) for user in users}
        ids = list(found), None if tools is None else [tool.pk for tool in tools]
        for user, tool, allow in _own_rules(*ids):
            found[user].own_rules[tool] = allow
        for user, tool, allow, group in _rules_of_groups(*ids):
            groups = found[user].allowing_group if allow else found[user].denying_group
            groups.setdefault(tool, group)
        for user, tool in _own_switches(*ids):
            found[user].switched_off.add(tool)
        return found

    def decide(self, row: CatalogTool) -> Decision:
        """What the admin allows. The first rule that applies wins."""
        if not self.user.is_active:
            return Decision(False, "the account is disabled")
        if not row.enabled:
            return Decision(False, "the tool is switched off")
        if row.held_because:
            return Decision(False, row.held_because)
        return self._decide_by_rules(row)

    def holds(self, row: CatalogTool) -> bool:
        """Whether the tool is theirs when it is on, and so, for staff, theirs to edit and grant."""
        return self.user.is_superuser or self._decide_by_rules(row).allowed

    def _decide_by_rules(self, row: CatalogTool) -> Decision:
        if row.pk in self.own_rules:
            allowed = self.own_rules[row.pk]
            return Decision(allowed, "allowed for this user" if allowed else "denied to this user")
        if row.pk in self.denying_group:
            return Decision(False, f"denied to the group {self.denying_group[row.pk]}")
        if row.pk in self.allowing_group:
            return Decision(True, f"allowed for the group {self.allowing_group[row.pk]}")
        if row.audience == CatalogTool.Audience.EVERYONE:
            return Decision(True, "allowed for everyone by default")
        return Decision(self.user.is_superuser, "for superusers only by default")

    def decide_use(self, row: CatalogTool) -> Decision:
        """What the admin allows, less what the user has switched off."""
        decision = self.decide(row)
        if decision.allowed and row.pk in self.switched_off:
            return Decision(False, "the user has switched it off")
        is_left_out = self.kept_to is not None and row.pk not in self.kept_to
        if decision.allowed and is_left_out and not catalog.is_helper(row):
            return Decision(False, "it is not among the assistant's tools")
        return decision

    def usable_entries(self) -> list[catalog.Entry]:
        entries = catalog.entries()
        return [e for e in entries if not e.problem and self.decide_use(e.row).allowed]


@prepared
def _own_rules(users: list[int], tools: list[int] | None) -> QuerySet[AccessRule, Any]:
    rules = AccessRule.objects.filter(_about(tools), user__in=users)
    return rules.values_list("user", "tool", "allow")


@prepared
def _rules_of_groups(users: list[int], tools: list[int] | None) -> QuerySet[AccessRule, Any]:
    # Ordered, so that the reason always names the same one of several groups.
    rules = AccessRule.objects.filter(_about(tools), group__user__in=users).order_by("group__name")
    return rules.values_list("group__user", "tool", "allow", "group__name")


@prepared
def _own_switches(users: list[int], tools: list[int] | None) -> QuerySet[OwnSwitch, Any]:
    return OwnSwitch.objects.filter(_about(tools), user__in=users).values_list("user", "tool")


def _about(tools: list[int] | None) -> Q:
    return Q() if tools is None else Q(tool__in=tools)


def set_rule(tool: CatalogTool, holder: Holder, allow: bool | None) -> None:
    """Allow or deny a tool. None removes the rule, so that the next one in order decides."""
    if allow is None:
        holder.tool_rules.filter(tool=tool).delete()
    else:
        holder.tool_rules.update_or_create(tool=tool, defaults={"allow": allow})
