"""The pages of MCP tools: what each server says of them, what has changed, and Accept."""

import difflib
import hashlib
import json
from dataclasses import asdict
from typing import Any

from django.contrib import admin, messages
from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.template.defaultfilters import pluralize
from django.template.response import TemplateResponse
from django.urls import reverse
from django.utils.html import format_html

from tools.admin import history, own_tools
from tools.admin.badges import badge
from tools.mcp import rows
from tools.mcp.facts import Facts
from tools.models import McpTool


@admin.register(McpTool)
class McpToolAdmin(admin.ModelAdmin[McpTool]):
    """Whoever may see or change the catalog may do so here."""

    list_display = ["name", "server", "state", "hint", "treated_as", "catalog_row"]
    list_filter = ["server"]
    list_select_related = ["server", "row"]
    search_fields = ["name", "row__name"]
    show_facets = admin.ShowFacets.NEVER
    actions = ["treat_as_read_only", "treat_as_action", "add_back"]

    def has_module_permission(self, request: HttpRequest) -> bool:
        return self.has_view_permission(request)

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        may_view = request.user.has_perm("tools.view_catalogtool")
        return may_view or self.has_change_permission(request)

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        may_change = request.user.has_perm("tools.change_catalogtool")
        return may_change and not (obj and obj.row and own_tools.lacking(request, [obj.row]))

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def changelist_view(
        self, request: HttpRequest, extra_context: dict[str, Any] | None = None
    ) -> HttpResponse:
        context = {"title": "MCP tools", "is_nav_sidebar_enabled": False}
        return super().changelist_view(request, context | (extra_context or {}))

    @admin.display(description="State")
    def state(self, tool: McpTool) -> str:
        if tool.row is None:
            return badge("Row deleted", "quiet")
        shown = {
            "": ("Ready", "good") if tool.row.enabled else ("Off", "quiet"),
            rows.CHANGED: ("Changed", "warning"),
            rows.GONE: ("Gone", "quiet"),
            rows.UNUSABLE: ("Bad schema", "bad"),
        }
        return badge(*shown.get(tool.row.held_because, ("Server off", "quiet")))

    @admin.display(description="The server says")
    def hint(self, tool: McpTool) -> str:
        said = Facts.read(tool.facts).hints.get("readOnlyHint")
        return "Nothing" if said is None else _effect(said)

    @admin.display(description="Treated as")
    def treated_as(self, tool: McpTool) -> str | None:
        return _effect(tool.row.settings.get("read_only", False)) if tool.row else None

    @admin.display(description="In the catalog")
    def catalog_row(self, tool: McpTool) -> str | None:
        if tool.row is None:
            return None
        url = reverse("admin:tools_catalogtool_change", args=[tool.row.pk])
        return format_html('<a href="{}">{}</a>', url, tool.row.name)

    @admin.action(description="Treat as read-only: run without asking", permissions=["change"])
    def treat_as_read_only(self, request: HttpRequest, tools: QuerySet[McpTool]) -> None:
        self._treat(request, tools, read_only=True)

    @admin.action(description="Treat as taking action: ask first", permissions=["change"])
    def treat_as_action(self, request: HttpRequest, tools: QuerySet[McpTool]) -> None:
        self._treat(request, tools, read_only=False)

    def has_add_row_permission(self, request: HttpRequest) -> bool:
        return request.user.has_perm("tools.add_catalogtool")

    @admin.action(description="Give deleted tools a row again", permissions=["add_row"])
    @transaction.atomic
    def add_back(self, request: HttpRequest, tools: QuerySet[McpTool]) -> None:
        added = [rows.add_row(tool) for tool in tools.filter(row=None)]
        history.record(request, added, "Added again from its MCP server.")
        self.message_user(request, f"Added {len(added)} row{pluralize(added)}.")

    @transaction.atomic
    def _treat(self, request: HttpRequest, tools: QuerySet[McpTool], *, read_only: bool) -> None:
        found = [tool.row for tool in tools if tool.row]
        if lacking := own_tools.lacking(request, found):
            messages.error(request, own_tools.refusal(lacking))
            return
        changed = [row for row in found if row.settings.get("read_only", False) != read_only]
        for row in changed:
            row.settings |= {"read_only": read_only}
            row.save(update_fields=["settings"])
        how = "read-only" if read_only else "taking action"
        history.record(request, changed, f"Treated as {how}.")
        self.message_user(request, f"Now treating {len(found)} tool{pluralize(found)} as {how}.")

    def change_view(
        self, request: HttpRequest, object_id: str, form_url: str = "", extra_context: Any = None
    ) -> HttpResponse:
        if not self.has_view_permission(request):
            raise PermissionDenied
        pk = object_id if object_id.isdecimal() else None
        if request.method == "POST":
            return self._accept(request, pk)
        tool = get_object_or_404(McpTool, pk=pk)
        context = self.admin_site.each_context(request) | {
            "title": tool.name,
            "opts": self.opts,
            "tool": tool,
            "summary": {
                "State": self.state(tool),
                "Server": tool.server,
                "The server says": self.hint(tool),
                "Treated as": self.treated_as(tool),
                "In the catalog": self.catalog_row(tool),
            },
            "difference": _difference(tool),
            "seen": _digest(tool),
            "may_accept": self.has_change_permission(request, tool) and not tool.problem,
        }
        return TemplateResponse(request, "admin/tools/mcptool/detail.html", context)

    @transaction.atomic
    def _accept(self, request: HttpRequest, pk: str | None) -> HttpResponse:
        if not self.has_change_permission(request):
            raise PermissionDenied
        tool = get_object_or_404(McpTool.objects.select_for_update(), pk=pk)
        if not self.has_change_permission(request, tool):
            raise PermissionDenied
        if request.POST.get("seen") != _digest(tool):
            messages.error(request, "The server has changed it again. Read the new difference.")
            return redirect("admin:tools_mcptool_change", tool.pk)
        if tool.row and not tool.problem and rows.is_changed(tool):
            rows.accept(tool, tool.row)
            history.record(request, [tool.row], "Accepted a change from its MCP server.")
            messages.success(request, f"Accepted the change to {tool.row}.")
        listing = reverse("admin:tools_mcptool_changelist")
        return redirect(f"{listing}?server__id__exact={tool.server_id}")


def _effect(read_only: bool) -> str:
    return "Read-only" if read_only else "Takes action"


def _digest(tool: McpTool) -> str:
    return hashlib.sha256(tool.facts.encode()).hexdigest()


def _difference(tool: McpTool) -> list[str]:
    """Lines that start with +, - or a space, between @@ marks."""
    if tool.row is None or not rows.is_changed(tool):
        return []
    before, after = _lines(tool.row.facts), _lines(tool.facts)
    return list(difflib.unified_diff(before, after, n=6, lineterm=""))[3:]


def _lines(facts: str) -> list[str]:
    text = json.dumps(asdict(Facts.read(facts)), ensure_ascii=False, indent=2, sort_keys=True)
    # A model reads the characters that a browser would not show.
    return [
        "".join(c if c.isprintable() else ascii(c)[1:-1] for c in line) for line in text.split("\n")
    ]
