"""The pages of MCP servers: their state, and the URL and headers of those that have one."""

from functools import partial
from typing import Any

from django.contrib import admin, messages
from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.db.models import Count, Q, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.loader import render_to_string
from django.urls import URLPattern, path, reverse
from django.utils.html import format_html
from django.views.decorators.http import require_POST

from tools.admin.deleting import CountsWhatGoes
from tools.admin.mcp.server_forms import HeaderForm, ServerForm
from tools.mcp import config_file, pool, rows, servers
from tools.models import AccessRule, CatalogTool, McpHeader, McpServer

WAIT_SECONDS = 3
TONES = {"Connected": "good", "Connecting": "busy", "Down": "bad", "Refused": "bad"}


class HeaderInline(admin.StackedInline[McpHeader, McpServer]):
    model = McpHeader
    form = HeaderForm
    fields = ["name", "secret"]
    extra = 1

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return request.user.is_superuser

    has_add_permission = has_delete_permission = has_view_permission = has_change_permission


@admin.register(McpServer)
class McpServerAdmin(CountsWhatGoes[McpServer]):
    form = ServerForm
    list_display = ["name", "source", "state", "tool_count"]
    search_fields = ["name"]

    def has_add_permission(self, request: HttpRequest) -> bool:
        """Whoever gives the URL gets its headers and every call, and writes every result."""
        return request.user.is_superuser

    def lookup_allowed(self, lookup: str, value: str, request: HttpRequest | None = None) -> bool:
        # One on the URL would give it away to those who are not shown it.
        return False

    def get_urls(self) -> list[URLPattern]:
        reload = self.admin_site.admin_view(require_POST(self.reload_view))
        return [path("reload/", reload, name="tools_mcpserver_reload"), *super().get_urls()]

    def get_queryset(self, request: HttpRequest) -> QuerySet[McpServer]:
        counted: QuerySet[McpServer] = McpServer.objects.annotate(
            offered=Count("tools", filter=Q(tools__is_gone=False)),
            changed=Count("tools", filter=Q(tools__row__held_because=rows.CHANGED)),
        )
        return counted.prefetch_related("headers").order_by("name")

    def changelist_view(
        self, request: HttpRequest, extra_context: dict[str, Any] | None = None
    ) -> HttpResponse:
        context = {
            "title": "MCP servers",
            "file": config_file.path(),
            "mistakes": servers.file_mistakes(),
            "may_reload": self.has_change_permission(request),
        }
        return super().changelist_view(request, context | (extra_context or {}))

    def reload_view(self, request: HttpRequest) -> HttpResponse:
        if not self.has_change_permission(request):
            raise PermissionDenied
        pool.reload(WAIT_SECONDS)
        if servers.config().mistake:
            messages.error(request, "mcp.json has a mistake, so its servers stay as they were.")
        else:
            messages.success(request, "Read mcp.json, and asked each server for its tools.")
        return redirect("admin:tools_mcpserver_changelist")

    @admin.display(description="Source")
    def source(self, server: McpServer) -> str:
        return server.destination if server.url else "mcp.json"

    @admin.display(description="State")
    def state(self, server: McpServer) -> str:
        state = pool.state_of(server)
        context = {"state": state, "tone": TONES.get(state.word, "quiet")}
        return render_to_string("admin/tools/mcpserver/state.html", context)

    @admin.display(description="Tools")
    def tool_count(self, server: Any) -> str:
        return format_html(
            '<a href="{}?server__id__exact={}">{} offered{}</a>',
            reverse("admin:tools_mcptool_changelist"),
            server.pk,
            server.offered,
            f", {server.changed} changed" if server.changed else "",
        )

    def get_fields(self, request: HttpRequest, obj: McpServer | None = None) -> Any:
        if obj is None:
            return ["name", "url"]
        shows_url = obj.url and request.user.is_superuser
        return ["name", "url" if shows_url else "source", "enabled", "state", "tool_count"]

    def get_readonly_fields(self, request: HttpRequest, obj: McpServer | None = None) -> Any:
        # Rows know their server by its name.
        return ["name", "source", "state", "tool_count"] if obj else []

    def get_inlines(self, request: HttpRequest, obj: McpServer | None) -> Any:
        return [HeaderInline] if obj is None or obj.url else []

    def save_related(self, request: HttpRequest, form: Any, formsets: Any, change: bool) -> None:
        super().save_related(request, form, formsets, change)
        server = form.instance
        if server.headers.exclude(destination=server.destination).delete()[0]:
            messages.warning(request, "The host changed, so its headers were dropped.")
        rows.update_holds(server)
        transaction.on_commit(partial(pool.reload, WAIT_SECONDS))

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> Any:
        names, counts, needed, protected = super().get_deleted_objects(objs, request)
        if not request.user.has_perm("tools.delete_catalogtool") and self._rows(objs).exists():
            needed = {"tool"}
        protected = [f"{each}, which is still in mcp.json" for each in objs if each.in_file]
        chosen = self._rows(objs)
        going = {
            "catalog rows": chosen.count(),
            "access rules": AccessRule.objects.filter(tool__in=chosen).count(),
        }
        return names, dict(counts) | going, needed, protected

    def delete_model(self, request: HttpRequest, obj: McpServer) -> None:
        self.delete_queryset(request, McpServer.objects.filter(pk=obj.pk))

    @transaction.atomic
    def delete_queryset(self, request: HttpRequest, queryset: QuerySet[McpServer]) -> None:
        self._rows(list(queryset)).delete()
        queryset.delete()
        transaction.on_commit(pool.reload)

    def _rows(self, chosen: Any) -> QuerySet[CatalogTool]:
        return CatalogTool.objects.filter(mcp__server__in=list(chosen))
