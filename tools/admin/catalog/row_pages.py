"""The catalog's pages."""

from http import HTTPStatus
from typing import Any

from django import forms
from django.contrib import admin
from django.core.exceptions import PermissionDenied
from django.db import models, transaction
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.defaultfilters import pluralize
from django.urls import URLPattern, path, reverse
from django.utils.decorators import method_decorator
from django.utils.html import format_html
from django.utils.http import url_has_allowed_host_and_scheme
from django.utils.text import Truncator, capfirst
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_POST

from tools import catalog, registry, row_settings
from tools.admin import history, own_tools
from tools.admin.access.panel import WithAccessPanel
from tools.admin.badges import badge
from tools.admin.catalog import row_facts
from tools.admin.catalog.reloading import reload_and_report
from tools.admin.catalog.row_forms import FORGET, PARAMETER, SETTING, NewRowForm, form_for
from tools.admin.deleting import CountsWhatGoes
from tools.models import CatalogTool

MISSING = "missing"


class SourceFilter(admin.SimpleListFilter):
    title = parameter_name = "source"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        sources = sorted(set(registry.current().sources.values()))
        return [*((source, source) for source in sources), (MISSING, "Code missing")]

    def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
        sources = registry.current().sources
        if self.value() == MISSING:
            return queryset.exclude(callable_name__in=sources)
        names = [name for name, source in sources.items() if source == self.value()]
        return queryset.filter(callable_name__in=names) if self.value() else queryset


@admin.register(CatalogTool)
class CatalogAdmin(WithAccessPanel[CatalogTool], CountsWhatGoes[CatalogTool]):
    list_select_related = ["mcp"]
    list_filter = ["enabled", "audience", SourceFilter]
    search_fields = ["name", "callable_name", "description"]
    show_facets = admin.ShowFacets.NEVER
    actions = ["switch_on", "switch_off"]
    formfield_overrides = {
        models.TextField: {"widget": forms.Textarea({"rows": 3, "class": "vLargeTextField"})}
    }

    def get_urls(self) -> list[URLPattern]:
        reload = self.admin_site.admin_view(require_POST(self.reload_view))
        switch = self.admin_site.admin_view(require_POST(self.switch_view))
        openapi = self.admin_site.admin_view(self.openapi_view)
        return [
            path("reload/", reload, name="tools_catalogtool_reload"),
            path("openapi/", openapi, name="tools_catalogtool_openapi"),
            path("<int:pk>/switch/", switch, name="tools_catalogtool_switch"),
            *super().get_urls(),
        ]

    # The list

    def lookup_allowed(self, lookup: str, value: str, request: HttpRequest | None = None) -> bool:
        # Django would take one on any column, and so give settings away piece by piece.
        return lookup in ("enabled__exact", "audience__exact", SourceFilter.parameter_name)

    def changelist_view(
        self, request: HttpRequest, extra_context: dict[str, Any] | None = None
    ) -> HttpResponse:
        context = {
            "title": "Tool catalog",
            "is_nav_sidebar_enabled": False,  # The table needs the width.
            "load_errors": registry.current().errors,
            "drop_in_folder": registry.drop_in_folder(),
            "may_reload": self.has_change_permission(request),
        }
        return super().changelist_view(request, context | (extra_context or {}))

    def get_list_display(self, request: HttpRequest) -> Any:
        state = "switch" if self.has_change_permission(request) else "enabled"
        return ["name", state, "summary", "source", "effect", "asks", "audience"]

    @admin.display(description="On", ordering="enabled")
    def switch(self, row: CatalogTool) -> str:
        return format_html(
            '<button class="switch" role="switch" aria-checked="{}" aria-label="{}"'
            ' formaction="{}" name="to" value="{}"></button>',
            "true" if row.enabled else "false",
            row.name,
            reverse("admin:tools_catalogtool_switch", args=[row.pk]),
            "off" if row.enabled else "on",
        )

    @admin.display(description="Description")
    def summary(self, row: CatalogTool) -> str:
        entry = catalog.entry_for(row)
        if row.held_because or (entry and entry.problem):
            return self.state(row)
        return Truncator(entry.offer.description if entry else row.description).chars(90)

    @admin.display(description="State")
    def state(self, row: CatalogTool) -> str:
        entry = catalog.entry_for(row)
        if row.held_because and hasattr(row, "mcp"):
            page = reverse("admin:tools_mcptool_change", args=[row.mcp.pk])
            reason = capfirst(row.held_because)
            return format_html('{} <a href="{}">{}</a>', badge("Held", "warning"), page, reason)
        if row.held_because:
            return format_html("{} {}", badge("Held", "warning"), capfirst(row.held_because))
        if entry and entry.problem:
            return format_html("{} {}", badge("Not set up", "warning"), entry.problem)
        link = '<a href="{}">See what the model is sent, and try it</a>'
        return format_html(link, reverse("admin:tools_try", args=[row.pk])) if entry else "–"

    @admin.display(description="Source")
    def source(self, row: CatalogTool) -> str:
        return registry.current().sources.get(row.callable_name) or badge("Code missing", "bad")

    @admin.display(description="Effect")
    def effect(self, row: CatalogTool) -> str | None:
        entry = catalog.entry_for(row)
        return ("Read-only" if entry.tool.read_only else "Takes action") if entry else None

    @admin.display(description="Asks first")
    def asks(self, row: CatalogTool) -> str | None:
        entry = catalog.entry_for(row)
        return ("Yes" if entry.needs_approval else "No") if entry else None

    @admin.action(description="Switch on the selected tools", permissions=["change"])
    def switch_on(self, request: HttpRequest, rows: QuerySet[CatalogTool]) -> None:
        self._switch(request, rows, on=True)

    @admin.action(description="Switch off the selected tools", permissions=["change"])
    def switch_off(self, request: HttpRequest, rows: QuerySet[CatalogTool]) -> None:
        self._switch(request, rows, on=False)

    def switch_view(self, request: HttpRequest, pk: int) -> HttpResponse:
        if not self.has_change_permission(request):
            raise PermissionDenied
        self._switch(request, CatalogTool.objects.filter(pk=pk), on=request.POST.get("to") == "on")
        return _back_to_the_list(request)

    def reload_view(self, request: HttpRequest) -> HttpResponse:
        if not self.has_change_permission(request):
            raise PermissionDenied
        reload_and_report(request)
        return _back_to_the_list(request)

    def openapi_view(self, request: HttpRequest) -> HttpResponse:
        from tools.admin.catalog.openapi_import import import_view

        return import_view(self, request)

    @transaction.atomic
    def _switch(self, request: HttpRequest, rows: QuerySet[CatalogTool], *, on: bool) -> None:
        done = "Switched on" if on else "Switched off"
        changing = rows.filter(enabled=not on)
        changed = list(changing)
        changing.update(enabled=on)
        history.record(request, changed, f"{done}.")
        what = changed[0] if len(changed) == 1 else f"{len(changed)} tool{pluralize(changed)}"
        self.message_user(request, f"{done} {what}.")

    # One row

    def has_change_permission(self, request: HttpRequest, obj: CatalogTool | None = None) -> bool:
        may_change = super().has_change_permission(request, obj)
        return may_change and not (obj and own_tools.lacking(request, [obj]))

    def get_readonly_fields(self, request: HttpRequest, obj: CatalogTool | None = None) -> Any:
        return ["callable_name", "source", "effect", "state"] if obj else []

    def get_fieldsets(self, request: HttpRequest, obj: CatalogTool | None = None) -> Any:
        if obj is None:
            return [(None, {"fields": ["callable_name", "name"]})]
        if self.has_change_permission(request, obj):
            names = form_for(obj, with_settings=request.user.is_superuser).declared_fields
            parameters = [name for name in names if name.startswith(PARAMETER)]
            settings = [name for name in names if name.startswith((SETTING, FORGET))]
        else:
            parameters, settings = ["parameter_descriptions"], []
        sections = {
            None: ["name", "enabled", "callable_name", "source", "effect", "state"],
            "Settings": settings,
            "What the model is told": ["description", *parameters],
            "Running": ["audience", "approval", "timeout", "calls_per_hour"],
        }
        return [(title, {"fields": fields}) for title, fields in sections.items() if fields]

    def get_form(
        self, request: HttpRequest, obj: Any = None, change: bool = False, **options: Any
    ) -> Any:
        # Settings can hold a key, and say what a row reaches and where its secrets go.
        with_settings = request.user.is_superuser
        options["form"] = form_for(obj, with_settings=with_settings) if obj else NewRowForm
        return super().get_form(request, obj, change, **options)

    def save_model(self, request: HttpRequest, obj: CatalogTool, form: Any, change: bool) -> None:
        # A save makes a new revision, which ends waiting approvals and "always in this chat".
        if form.has_changed():
            obj.save()
            for name, secret in getattr(form, "new_secrets", {}).items():
                row_settings.store_row_secret(obj, name, secret)

    @method_decorator(sensitive_post_parameters())
    def change_view(
        self, request: HttpRequest, object_id: str, *args: Any, **options: Any
    ) -> HttpResponse:
        response = super().change_view(request, object_id, *args, **options)
        was_saved = request.method == "POST" and response.status_code == HTTPStatus.FOUND
        if was_saved and (row := self.get_object(request, object_id)):
            row_facts.refresh(request, row)
        return response

    def response_add(self, request: HttpRequest, obj: Any, *args: Any, **options: Any) -> Any:
        self.message_user(request, f"Added {obj}. Only superusers may use it so far.")
        # The rest of the form depends on the callable that was just picked.
        return redirect("admin:tools_catalogtool_change", obj.pk)

    def add_view(
        self, request: HttpRequest, form_url: str = "", extra_context: dict[str, Any] | None = None
    ) -> HttpResponse:
        context = {"show_save_and_add_another": False, "show_save_and_continue": False}
        return super().add_view(request, form_url, context | (extra_context or {}))


def _back_to_the_list(request: HttpRequest) -> HttpResponse:
    """With the search, filters and page that it had."""
    came_from = request.headers.get("Referer", "")
    is_ours = url_has_allowed_host_and_scheme(came_from, request.get_host())
    return redirect(came_from if is_ours else "admin:tools_catalogtool_changelist")
