"""The page of a user, with the ways in which they sign in."""

from typing import Any, cast

from django.contrib import admin
from django.contrib.auth.models import User
from django.http import HttpRequest

from chatsite.accounts import granting
from chatsite.models import ClaimedGroup, Identity
from tools.admin.access import people

admin.site.unregister(User)

# An address decides whose sign-in at the provider, and so whose groups, an account gets.
FOR_SUPERUSERS = ["email", "is_staff", "is_superuser", "user_permissions"]


class IdentityInline(admin.TabularInline[Identity, User]):
    model = Identity
    fields = readonly_fields = ("issuer", "subject", "groups_from_the_provider")
    max_num = 0

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return True

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return request.user.is_superuser

    def groups_from_the_provider(self, identity: Identity) -> str:
        claimed = ClaimedGroup.objects.filter(user=identity.user_id)
        return ", ".join(sorted(claimed.values_list("group__name", flat=True)))


@admin.register(User)
class UserAdmin(people.UserAdmin):
    change_form_template = "admin/chatsite/user.html"
    change_list_template = "admin/chatsite/users.html"
    readonly_fields = ["last_login", "date_joined"]

    def has_change_permission(self, request: HttpRequest, obj: User | None = None) -> bool:
        return super().has_change_permission(request, obj) and _may_manage(request, obj)

    def has_delete_permission(self, request: HttpRequest, obj: User | None = None) -> bool:
        return super().has_delete_permission(request, obj) and _may_manage(request, obj)

    def get_deleted_objects(
        self, objs: Any, request: HttpRequest
    ) -> tuple[list[str], dict[str, int], set[str], list[str]]:
        """The list's action asks nowhere else about each user."""
        names, counts, _, protected = super().get_deleted_objects(objs, request)
        refused = {str(user) for user in objs if not _may_manage(request, user)}
        return names, counts, refused, protected

    def get_readonly_fields(self, request: HttpRequest, obj: User | None = None) -> list[str]:
        fields, editor = list(self.readonly_fields), cast(User, request.user)
        if editor.is_superuser or obj is None:
            return fields
        # Leaving a group that denies a tool is a gain too.
        if obj == editor or not set(obj.groups.all()) <= set(granting.grantable_groups(editor)):
            fields.append("groups")
        return fields + FOR_SUPERUSERS

    def formfield_for_manytomany(self, db_field: Any, request: HttpRequest, **kwargs: Any) -> Any:
        if db_field.name == "groups":
            kwargs["queryset"] = granting.grantable_groups(cast(User, request.user))
        return super().formfield_for_manytomany(db_field, request, **kwargs)

    def get_inlines(self, request: HttpRequest, obj: User | None) -> list[Any]:
        return [IdentityInline] if obj and Identity.objects.filter(user=obj).exists() else []


def _may_manage(request: HttpRequest, user: User | None) -> bool:
    return user is None or granting.may_manage(cast(User, request.user), user)
