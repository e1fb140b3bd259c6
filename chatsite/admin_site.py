"""Django's admin, with the pages that admins come for listed first."""

from typing import Any

from django.contrib import admin
from django.contrib.admin import AdminSite
from django.contrib.admin.apps import AdminConfig
from django.http import HttpRequest

ORDER = [
    "CatalogTool",
    "ToolCall",
    "Dashboard",
    "Matrix",
    "McpServer",
    "McpTool",
    "ChatModel",
    "ModelServer",
    "Conversation",
    "EvalCase",
    "ApiKey",
    "User",
    "Group",
    "Invitation",
    "ResetLink",
]


def position(model: dict[str, Any]) -> int:
    name = model["object_name"]
    return ORDER.index(name) if name in ORDER else len(ORDER)


class CallboardAdminSite(AdminSite):
    index_title = "Administration"

    def has_permission(self, request: HttpRequest) -> bool:
        from tools import reloads

        if is_allowed := super().has_permission(request):
            # The page that follows Reload can come from a worker that has yet to hear of it.
            reloads.catch_up()
        return is_allowed

    def get_urls(self) -> list[Any]:
        from tools.admin import pages  # Not at the top: this module loads before any model can.

        return [*pages.urls(self), *super().get_urls()]

    def get_app_list(self, request: HttpRequest, app_label: str | None = None) -> list[Any]:
        from tools.admin import pages

        apps = super().get_app_list(request, app_label)
        for app in apps:
            if app["app_label"] == "tools":
                app["models"] += pages.index_entries(request)
            app["models"].sort(key=position)
        return sorted(apps, key=lambda app: position(app["models"][0]))


class CallboardAdminConfig(AdminConfig):
    default_site = "chatsite.admin_site.CallboardAdminSite"

    def ready(self) -> None:
        super().ready()
        # django-allauth's tables stay empty, and a provider added there would break the real one.
        for model in list(admin.site._registry):
            if model.__module__.startswith("allauth."):
                admin.site.unregister(model)
