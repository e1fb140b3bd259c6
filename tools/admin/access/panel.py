"""The table of rules on the page of a user, a group or a tool.

Each click saves one rule. A form for the whole table would pass Django's limit on fields, and
would undo whatever another admin had changed since the page was opened.
"""

from typing import Any, TypeVar

from django.contrib.admin import ModelAdmin
from django.core.exceptions import PermissionDenied
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.template.response import TemplateResponse
from django.urls import URLPattern, path, reverse

from tools.access import Holder
from tools.admin.access.cells import CHOICES, cells
from tools.admin.access.holder_list import HOLDERS_PER_PAGE, holder_names, load_holders
from tools.admin.access.rule_changes import (
    Refusal,
    change_posted_rule,
    may_change_rules,
    may_see_rules,
)
from tools.models import CatalogTool
from tools.storable import storable

TOOLS_PER_PAGE = 500

Subject = TypeVar("Subject", bound=CatalogTool | Holder)


class WithAccessPanel(ModelAdmin[Subject]):
    change_form_template = "admin/tools/change_form_with_access.html"

    @property
    def access_url_name(self) -> str:
        return f"{self.opts.app_label}_{self.opts.model_name}_access"

    def get_urls(self) -> list[URLPattern]:
        view = self.admin_site.admin_view(self.access_view)
        return [path("<int:pk>/access/", view, name=self.access_url_name), *super().get_urls()]

    def render_change_form(
        self, request: HttpRequest, context: dict[str, Any], *args: Any, **options: Any
    ) -> HttpResponse:
        if context["original"] and not context["is_popup"] and may_see_rules(request):
            context["access"] = self.panel(request, context["original"])
        return super().render_change_form(request, context, *args, **options)

    def access_view(self, request: HttpRequest, pk: int) -> HttpResponse:
        """The table alone, for searching, paging and showing what a change led to."""
        if not (self.has_view_or_change_permission(request) and may_see_rules(request)):
            raise PermissionDenied
        subject = get_object_or_404(self.model, pk=pk)
        try:
            saved = change_posted_rule(request) if request.method == "POST" else ""
        except Refusal as refusal:
            return refusal.as_response()
        # A click made before the page's script had loaded is a navigation, and needs a whole page.
        if wants_a_page(request):
            page = reverse(f"admin:{self.opts.app_label}_{self.opts.model_name}_change", args=[pk])
            return redirect(f"{page}#access")
        context = {"access": self.panel(request, subject), "saved": saved}
        return TemplateResponse(request, "admin/tools/access_table.html", context)

    def panel(self, request: HttpRequest, subject: CatalogTool | Holder) -> dict[str, Any]:
        search, number = storable(request.GET.get("q", "")).strip(), request.GET.get("page")
        ruled_only = "ruled" in request.GET
        if isinstance(subject, CatalogTool):
            names = holder_names(search, subject.rules.all() if ruled_only else None)
            page = Paginator(names, HOLDERS_PER_PAGE).get_page(number)
            shown = cells([subject], load_holders(page))
        else:
            tools = CatalogTool.objects.filter(name__icontains=search)
            if ruled_only:
                tools = tools.filter(rules__in=subject.tool_rules.all())
            page = Paginator(tools, TOOLS_PER_PAGE).get_page(number)
            shown = cells(list(page), [subject])
        return {
            "url": reverse(f"admin:{self.access_url_name}", args=[subject.pk]),
            "of_tool": isinstance(subject, CatalogTool),
            "cells": shown,
            "page": page,
            "choices": list(CHOICES),
            "may_change": may_change_rules(request),
        }


def wants_a_page(request: HttpRequest) -> bool:
    """A navigation does, and the page's script takes the table alone."""
    return "text/html" in request.headers.get("Accept", "")
