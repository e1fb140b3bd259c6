"""Issuing and revoking invitations and reset links."""

from datetime import timedelta
from typing import Any, TypeVar, cast

from django import forms
from django.contrib import admin
from django.contrib.auth.models import Group, User
from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.template.response import TemplateResponse
from django.utils import timezone

from chatsite.accounts import granting
from chatsite.models import Invitation, ResetLink
from chatsite.oidc import people
from conversations.web.links import public_link
from tools.admin.badges import badge

Link = TypeVar("Link", bound=Invitation | ResetLink)
RESET_LIFETIME = timedelta(days=1)


class LinkForm(forms.Form):
    def __init__(self, issuer: User, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.issuer = issuer

    def issue(self) -> tuple[Invitation | ResetLink, str]:
        """The row, and the link's path."""
        raise NotImplementedError


class InvitationForm(LinkForm):
    note = forms.CharField(
        label="For", max_length=200, help_text="A name for your list. They choose their username."
    )
    days = forms.IntegerField(label="Days until it expires", initial=7, min_value=1, max_value=90)
    groups = forms.ModelMultipleChoiceField(
        Group.objects.none(), required=False, widget=forms.CheckboxSelectMultiple
    )

    def __init__(self, issuer: User, *args: Any, **kwargs: Any) -> None:
        super().__init__(issuer, *args, **kwargs)
        groups = granting.grantable_groups(issuer)
        cast("forms.ModelMultipleChoiceField[Group]", self.fields["groups"]).queryset = groups
        if not groups:
            self.fields["groups"].widget = forms.MultipleHiddenInput()

    def issue(self) -> tuple[Invitation, str]:
        invitation = Invitation(note=self.cleaned_data["note"])
        path = invitation.issue(self.issuer, timedelta(days=self.cleaned_data["days"]))
        invitation.groups.set(self.cleaned_data["groups"])
        return invitation, path


class ResetForm(LinkForm):
    username = forms.CharField(help_text="Their password works until they set a new one.")

    def clean_username(self) -> str:
        name: str = self.cleaned_data["username"]
        if not (user := User.objects.filter(username=name, is_active=True).first()):
            raise forms.ValidationError("No active user has that name. Capital letters matter.")
        if people.must_use_provider(user):
            raise forms.ValidationError(f"{name} signs in with {people.config().name}.")
        if not granting.may_reset(self.issuer, user):
            raise forms.ValidationError(
                f"{name} has access that you lack, or has no password. Ask a superuser."
            )
        self.user = user
        return name

    def issue(self) -> tuple[ResetLink, str]:
        ResetLink.unspent().filter(user=self.user).update(revoked_at=timezone.now())
        link = ResetLink(user=self.user, password_stamp=self.user.get_session_auth_hash())
        return link, link.issue(self.issuer, RESET_LIFETIME)


class LinkAdmin(admin.ModelAdmin[Link]):
    link_form: type[LinkForm]
    actions = ["revoke"]
    list_display_links = None
    ordering = ["-created_at"]

    def has_view_permission(self, request: HttpRequest, obj: Link | None = None) -> bool:
        return self.has_add_permission(request) or super().has_view_permission(request)

    def has_change_permission(self, request: HttpRequest, obj: Link | None = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Link | None = None) -> bool:
        return False

    def get_fields(self, request: HttpRequest, obj: Link | None = None) -> Any:
        return self.list_display

    def add_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        if not self.has_add_permission(request):
            raise PermissionDenied
        form = self.link_form(
            cast(User, request.user), request.POST or None, initial=request.GET.dict()
        )
        context = {"title": f"New {self.opts.verbose_name}", "form": form, "opts": self.opts}
        if form.is_valid():
            with transaction.atomic():
                link, path = form.issue()
                self.log_addition(request, cast(Link, link), "Issued.")
            # Shown in this response, since a message would keep the token in the session.
            context |= {"title": str(link), "link": link, "address": public_link(request, path)}
        context |= self.admin_site.each_context(request)
        return TemplateResponse(request, "admin/chatsite/link.html", context)

    @admin.display(description="State")
    def state(self, link: Link) -> str:
        if link.used_at:
            return badge("Used", "good")
        if link.revoked_at:
            return badge("Revoked", "bad")
        if link.expires_at <= timezone.now():
            return badge("Expired", "quiet")
        return badge("Open", "busy") if granting.still_holds(link) else badge("Void", "warning")

    @admin.action(description="Revoke the selected links", permissions=["add"])
    def revoke(self, request: HttpRequest, queryset: QuerySet[Link]) -> None:
        links = list(queryset.filter(used_at=None, revoked_at=None))
        queryset.filter(pk__in=[link.pk for link in links]).update(revoked_at=timezone.now())
        for link in links:
            self.log_change(request, link, "Revoked.")
        self.message_user(request, f"Links revoked: {len(links)}.")


@admin.register(Invitation)
class InvitationAdmin(LinkAdmin[Invitation]):
    link_form = InvitationForm
    list_display = ["note", "state", "group_names", "user", "created_by", "expires_at"]
    search_fields = ["note", "user__username"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Invitation]:
        invitations = super().get_queryset(request)
        return invitations.select_related("user", "created_by").prefetch_related("groups")

    @admin.display(description="Groups")
    def group_names(self, invitation: Invitation) -> str:
        return ", ".join(sorted(group.name for group in invitation.groups.all()))


@admin.register(ResetLink)
class ResetLinkAdmin(LinkAdmin[ResetLink]):
    link_form = ResetForm
    list_display = ["user", "state", "created_by", "expires_at"]
    list_select_related = ["user", "created_by"]
    search_fields = ["user__username"]
