"""Setting access rules from the admin: one, or every pair of some tools and some holders."""

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import cast

from django.contrib.auth.models import Group, User
from django.core.exceptions import BadRequest, PermissionDenied
from django.db import transaction
from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from django.template.defaultfilters import pluralize

from tools.access import Holder
from tools.admin import history, own_tools
from tools.admin.access.cells import CHOICES, kind_of
from tools.models import AccessRule, CatalogTool

HOLDER_MODELS: dict[str, type[Holder]] = {"user": User, "group": Group}
RULE = re.compile(rf"(\d{{1,18}})-(user|group)-(\d{{1,18}})-({'|'.join(CHOICES)})")
WORDING = {
    True: "Allowed {} for {}.",
    False: "Denied {} to {}.",
    None: "Removed the rule on {} for {}.",
}
CHANGES = ("add", "change", "delete")


class Refusal(Exception):
    """Its message is for the admin."""

    def as_response(self) -> HttpResponse:
        return HttpResponse(str(self), "text/plain; charset=utf-8", status=422)


def may_see_rules(request: HttpRequest) -> bool:
    return _may(request, "view") or may_change_rules(request)


def may_change_rules(request: HttpRequest) -> bool:
    return any(_may(request, action) for action in CHANGES)


def change_posted_rule(request: HttpRequest) -> str:
    if not (posted := RULE.fullmatch(request.POST.get("rule", ""))):
        raise BadRequest("The rule must be TOOL-user|group-ID-default|allow|deny.")
    tool_id, kind, holder_id, choice = posted.groups()
    tool = get_object_or_404(CatalogTool, pk=tool_id)
    holder = cast(Holder, get_object_or_404(HOLDER_MODELS[kind], pk=holder_id))
    return change_rules(request, [tool], [holder], CHOICES[choice])


@transaction.atomic
def change_rules(
    request: HttpRequest,
    tools: Sequence[CatalogTool],
    holders: Sequence[Holder],
    after: bool | None,
) -> str:
    """Store them all or none, and say what was done. None removes a rule."""
    if not may_change_rules(request):
        raise PermissionDenied
    users = [holder for holder in holders if isinstance(holder, User)]
    groups = [holder for holder in holders if isinstance(holder, Group)]
    rules = AccessRule.objects.filter(Q(user__in=users) | Q(group__in=groups), tool__in=tools)
    stored = {
        (tool, "user" if user else "group", user or group): allow
        for tool, user, group, allow in rules.values_list("tool", "user", "group", "allow")
    }
    new, actions = [], set()
    of_tool: dict[CatalogTool, list[str]] = defaultdict(list)
    of_holder: dict[Holder, list[str]] = defaultdict(list)
    for holder in holders:
        kind, name = kind_of(holder), _name(holder)
        for tool in tools:
            if (before := stored.get((tool.pk, kind, holder.pk))) == after:
                continue
            actions.add("delete" if after is None else "add" if before is None else "change")
            of_tool[tool].append(name)
            of_holder[holder].append(tool.name)
            if before is None and after is not None:
                new.append(AccessRule(tool_id=tool.pk, allow=after, **{f"{kind}_id": holder.pk}))
    if not all(_may(request, action) for action in actions):
        raise PermissionDenied
    if lacking := own_tools.lacking(request, tools):
        raise Refusal(own_tools.refusal(lacking))
    if after is None:
        rules.delete()
    else:
        # Another admin may have added one meanwhile, which the update then covers.
        AccessRule.objects.bulk_create(new, batch_size=1000, ignore_conflicts=True)
        rules.exclude(allow=after).update(allow=after)

    say = WORDING[after].format
    history.record_each(
        request,
        [(tool, say(tool, ", ".join(names))) for tool, names in of_tool.items()]
        + [(holder, say(", ".join(names), _name(holder))) for holder, names in of_holder.items()],
    )
    counts = [(len(groups), "group"), (len(users), "user")]
    whom = " and ".join(f"{count:,} {noun}{pluralize(count)}" for count, noun in counts if count)
    return say(
        tools[0] if len(tools) == 1 else f"{len(tools):,} tools",
        _name(holders[0]) if len(holders) == 1 else whom,
    )


def _name(holder: Holder) -> str:
    return f"the {kind_of(holder)} {holder}"


def _may(request: HttpRequest, action: str) -> bool:
    return request.user.has_perm(f"tools.{action}_accessrule")
