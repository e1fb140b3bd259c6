"""An admin can change a key's rate limit and revoke it, but never read or make one."""

from django.contrib import admin
from django.http import HttpRequest

from conversations.models import ApiKey


@admin.register(ApiKey)
class ApiKeyAdmin(admin.ModelAdmin[ApiKey]):
    list_display = ["__str__", "user", "requests_per_minute", "created_at", "minute_began"]
    list_select_related = ["user"]
    search_fields = ["name", "ending", "user__username"]
    fields = ["user", "name", "requests_per_minute", "created_at", "minute_began"]
    readonly_fields = ["user", "name", "created_at", "minute_began"]

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False
