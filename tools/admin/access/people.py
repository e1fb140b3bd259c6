"""Django's pages for users and groups, with their access to tools."""

from django.contrib import admin
from django.contrib.auth import admin as auth_admin
from django.contrib.auth.models import Group, User
from django.http import HttpRequest

from tools.admin.access.panel import WithAccessPanel
from tools.admin.deleting import CountsWhatGoes

admin.site.unregister([User, Group])


@admin.register(User)
class UserAdmin(WithAccessPanel[User], CountsWhatGoes[User], auth_admin.UserAdmin[User]):
    pass


@admin.register(Group)
class GroupAdmin(WithAccessPanel[Group], CountsWhatGoes[Group], auth_admin.GroupAdmin):
    """Any change can widen access: claims match a group by name, and deleting ends its denies."""

    def has_change_permission(self, request: HttpRequest, obj: Group | None = None) -> bool:
        return request.user.is_superuser

    def has_delete_permission(self, request: HttpRequest, obj: Group | None = None) -> bool:
        return request.user.is_superuser

    def get_readonly_fields(self, request: HttpRequest, obj: Group | None = None) -> list[str]:
        return [] if request.user.is_superuser else ["permissions"]
