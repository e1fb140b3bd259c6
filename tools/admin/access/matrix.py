"""Users and groups against tools, a page of each at a time."""

from typing import Any

from django.contrib import admin
from django.core.exceptions import BadRequest, PermissionDenied
from django.core.paginator import Paginator
from django.db.models import Exists, OuterRef
from django.http import HttpRequest, HttpResponse
from django.template.response import TemplateResponse

from tools.admin.access import rule_changes
from tools.admin.access.cells import CHOICES, cells, kind_of
from tools.admin.access.holder_list import HOLDERS_PER_PAGE, holder_names, load_holders
from tools.admin.access.panel import wants_a_page
from tools.admin.access.rule_changes import Refusal
from tools.admin.calls.by_hand import may_see_catalog
from tools.models import AccessRule, CatalogTool
from tools.storable import storable

TOOLS_PER_PAGE = 15
MOST_RULES_AT_ONCE = 50_000


def may_see(request: HttpRequest) -> bool:
    return rule_changes.may_see_rules(request) and may_see_catalog(request)


def view(request: HttpRequest) -> HttpResponse:
    if not may_see(request):
        raise PermissionDenied
    search, tool_search = (storable(request.GET.get(key, "")).strip() for key in ("q", "tool"))
    tools = CatalogTool.objects.filter(name__icontains=tool_search)
    rules = AccessRule.objects.filter(tool__in=tools) if "ruled" in request.GET else None
    if rules is not None:
        tools = tools.filter(Exists(AccessRule.objects.filter(tool=OuterRef("pk"))))
    names, saved = holder_names(search, rules), ""
    try:
        if "bulk" in request.POST:
            saved = _change_in_bulk(request, tools, names)
        elif request.method == "POST":
            saved = rule_changes.change_posted_rule(request)
    except Refusal as refusal:
        return refusal.as_response()

    tool_page = Paginator(tools, TOOLS_PER_PAGE).get_page(request.GET.get("tool_page"))
    page = Paginator(names, HOLDERS_PER_PAGE).get_page(request.GET.get("page"))
    shown, holders = list(tool_page), load_holders(page)
    found = iter(cells(shown, holders))
    context = {
        "tool_page": tool_page,
        "page": page,
        "rows": [(holder, kind_of(holder), [next(found) for _ in shown]) for holder in holders],
        "choices": list(CHOICES),
        "may_change": rule_changes.may_change_rules(request),
        "saved": saved,
    }
    if not wants_a_page(request):
        return TemplateResponse(request, "admin/tools/matrix_table.html", context)
    context |= admin.site.each_context(request)
    context |= {"title": "Access matrix", "is_nav_sidebar_enabled": False}
    return TemplateResponse(request, "admin/tools/matrix.html", context)


def _change_in_bulk(request: HttpRequest, tools: Any, names: Any) -> str:
    """Among those that the search finds, the ones that were ticked, or all."""
    if (choice := request.POST["bulk"]) not in CHOICES:
        raise BadRequest("The choice must be default, allow or deny.")
    tool_ticks, holder_ticks = (set(request.POST.getlist(key)) for key in ("tools", "holders"))
    # Through copies, so that the page is read again after the change.
    tools = [tool for tool in tools.all() if {"all", str(tool.pk)} & tool_ticks]
    names = [name for name in names.all() if {"all", f"{name[0]}-{name[2]}"} & holder_ticks]
    if not (tools and names):
        raise Refusal("Tick at least one tool, and one user or group.")
    if (count := len(tools) * len(names)) > MOST_RULES_AT_ONCE:
        raise Refusal(
            f"That is {count:,} rules, and the limit is {MOST_RULES_AT_ONCE:,} at once."
            " Give the rule to a group, or change the tools’ default."
        )
    return rule_changes.change_rules(request, tools, load_holders(names), CHOICES[choice])
