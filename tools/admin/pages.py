"""The admin's pages that belong to no one model."""

from typing import Any

from django.contrib.admin import AdminSite
from django.http import HttpRequest
from django.urls import URLPattern, path, reverse

from tools.admin.access import matrix
from tools.admin.catalog import try_page
from tools.admin.dashboard import page as dashboard


def urls(site: AdminSite) -> list[URLPattern]:
    return [
        path("tools/dashboard/", site.admin_view(dashboard.view), name="tools_dashboard"),
        path("tools/access/", site.admin_view(matrix.view), name="tools_matrix"),
        path("tools/try/<int:pk>/", site.admin_view(try_page.view), name="tools_try"),
    ]


def index_entries(request: HttpRequest) -> list[dict[str, Any]]:
    """Those that this user may open, in the form that the index takes for a model."""
    pages = [
        ("Dashboard", "dashboard", dashboard.may_see),
        ("Access matrix", "matrix", matrix.may_see),
    ]
    return [
        {
            "name": name,
            "object_name": key.capitalize(),
            "admin_url": reverse(f"admin:tools_{key}"),
            "view_only": True,
        }
        for name, key, may_see in pages
        if may_see(request)
    ]
