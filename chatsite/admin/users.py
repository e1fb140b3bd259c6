"""The page of a user, with the ways in which they sign in."""

from typing import Any

from django.contrib import admin
from django.contrib.auth.models import User
from django.http import HttpRequest

from chatsite.models import ClaimedGroup, Identity
from tools.admin import people

admin.site.unregister(User)


class IdentityInline(admin.TabularInline[Identity, User]):
    model = Identity
    fields = readonly_fields = ("issuer", "subject", "groups_from_the_provider")
    max_num = 0

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return True

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return request.user.has_perm("auth.change_user")

    def groups_from_the_provider(self, identity: Identity) -> str:
        claimed = ClaimedGroup.objects.filter(user=identity.user_id)
        return ", ".join(sorted(claimed.values_list("group__name", flat=True)))


@admin.register(User)
class UserAdmin(people.UserAdmin):
    change_form_template = "admin/chatsite/user.html"
    change_list_template = "admin/chatsite/users.html"

    def get_inlines(self, request: HttpRequest, obj: User | None) -> list[Any]:
        return [IdentityInline] if obj and Identity.objects.filter(user=obj).exists() else []
