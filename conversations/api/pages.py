"""The page on which users make, change and revoke their keys."""

from typing import Any
from uuid import UUID

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods, require_POST

from conversations.api import keys
from conversations.models import ApiKey
from conversations.web.entry import Request, signed_in
from conversations.web.links import public_link
from tools.models import CatalogTool


class KeyForm(forms.ModelForm[ApiKey]):
    # By revision, so that a tool which changes while the page is open is not allowed unseen.
    tools = forms.MultipleChoiceField(required=False, widget=forms.CheckboxSelectMultiple)

    class Meta:
        model = ApiKey
        fields = ["name"]

    def __init__(self, data: Any, key: ApiKey, rows: list[CatalogTool]) -> None:
        held = [f"{pk}:{revision}" for pk, revision in key.allowed_tools.items()]
        auto_id = "%s" if key._state.adding else f"%s-{key.pk}"
        super().__init__(data, instance=key, initial={"tools": held}, auto_id=auto_id)
        self.rows = {f"{row.pk}:{row.revision}": row for row in rows}
        self.allowed = [row for value, row in self.rows.items() if value in held]
        self.lapsed = [r for r in rows if str(r.pk) in key.allowed_tools and r not in self.allowed]
        tools = self.fields["tools"]
        tools.choices = [(value, row.name) for value, row in self.rows.items()]  # type: ignore[attr-defined]
        tools.error_messages["invalid_choice"] = _("A tool has changed meanwhile. Choose again.")

    def changed_key(self) -> ApiKey:
        chosen = [self.rows[value] for value in self.cleaned_data["tools"]]
        self.instance.allowed_tools = keys.permissions(chosen)
        return self.instance


@never_cache  # Or the Back button would show a new key again.
@require_http_methods(["GET", "HEAD", "POST"])
@signed_in
def list_and_create(request: Request) -> HttpResponse:
    rows = keys.allowable_tools(request.user)
    form = KeyForm(request.POST or None, ApiKey(user_id=request.user.pk), rows)
    if not form.is_valid():
        return _page(request, rows, new=form)
    try:
        secret = keys.issue(form.changed_key())
    except keys.TooManyKeys as error:
        form.add_error("name", str(error))
        return _page(request, rows, new=form)
    # Not by way of a redirect, for which the session would have to store it.
    return _page(request, rows, secret=secret)


@require_POST
@signed_in
def change(request: Request, key_id: UUID) -> HttpResponse:
    rows = keys.allowable_tools(request.user)
    form = KeyForm(request.POST, _own(request, key_id), rows)
    if not form.is_valid():
        return _page(request, rows, edited=form)
    form.changed_key().save(update_fields=["name", "allowed_tools"])
    messages.success(request, _("Saved %s.") % form.instance.name)
    return redirect("api-keys")


@require_POST
@signed_in
def revoke(request: Request, key_id: UUID) -> HttpResponse:
    (key := _own(request, key_id)).delete()
    messages.success(request, _("Revoked %s.") % key.name)
    return redirect("api-keys")


def _own(request: Request, key_id: UUID) -> ApiKey:
    return get_object_or_404(ApiKey, user=request.user.pk, pk=key_id)


def _page(
    request: Request,
    rows: list[CatalogTool],
    *,
    new: KeyForm | None = None,
    edited: KeyForm | None = None,
    secret: str = "",
) -> HttpResponse:
    own = [
        edited if edited is not None and edited.instance == key else KeyForm(None, key, rows)
        for key in ApiKey.objects.filter(user=request.user.pk)
    ]
    context = {
        "forms": own,
        "new": KeyForm(None, ApiKey(), rows) if new is None else new,
        "secret": secret,
        "address": public_link(request, "/v1"),
    }
    return render(request, "api/keys.html", context)
