"""Tools against users and groups: the rule of each pair, and what comes of it."""

from collections.abc import Sequence
from dataclasses import dataclass

from django.contrib.auth.models import User

from tools.access import Access, Decision, Holder
from tools.models import AccessRule, CatalogTool

CHOICES = {"default": None, "allow": True, "deny": False}
CHOICE_OF = {allow: choice for choice, allow in CHOICES.items()}
GROUP_REASONS = {
    "default": "for {} by default",
    "allow": "allowed for this group",
    "deny": "denied to this group",
}


@dataclass(frozen=True)
class Cell:
    tool: CatalogTool
    holder: Holder
    choice: str
    decision: Decision | None = None
    """None for a group, whose members can each have another outcome."""
    switched_off_by_user: bool = False

    @property
    def kind(self) -> str:
        return kind_of(self.holder)

    @property
    def key(self) -> str:
        return f"{self.tool.pk}-{self.kind}-{self.holder.pk}"

    @property
    def allowed(self) -> bool:
        """For a group: for a member who has no other rule, and is no superuser."""
        if self.decision:
            return self.decision.allowed
        rule = CHOICES[self.choice]
        by_default = self.tool.audience == CatalogTool.Audience.EVERYONE
        return not self._block and (by_default if rule is None else rule)

    @property
    def reason(self) -> str:
        if self.decision:
            is_unused = self.decision.allowed and self.switched_off_by_user
            return self.decision.reason + ("; the user has switched it off" if is_unused else "")
        return self._block or GROUP_REASONS[self.choice].format(
            self.tool.get_audience_display().lower()
        )

    @property
    def _block(self) -> str:
        return self.tool.held_because if self.tool.enabled else "the tool is switched off"


def kind_of(holder: Holder) -> str:
    return "user" if isinstance(holder, User) else "group"


def cells(tools: Sequence[CatalogTool], holders: Sequence[Holder]) -> list[Cell]:
    """One for each pair, in a fixed number of queries."""
    accesses = Access.of_each([holder for holder in holders if isinstance(holder, User)], tools)
    groups = [holder for holder in holders if not isinstance(holder, User)]
    rules = AccessRule.objects.filter(group__in=groups, tool__in=tools)
    group_rules = {(rule.group_id, rule.tool_id): rule.allow for rule in rules}

    def cell(tool: CatalogTool, holder: Holder) -> Cell:
        if not isinstance(holder, User):
            return Cell(tool, holder, CHOICE_OF[group_rules.get((holder.pk, tool.pk))])
        access = accesses[holder.pk]
        choice = CHOICE_OF[access.own_rules.get(tool.pk)]
        return Cell(tool, holder, choice, access.decide(tool), tool.pk in access.switched_off)

    return [cell(tool, holder) for holder in holders for tool in tools]
