"""The pages that an invitation and a reset link lead to."""

from typing import TypeVar

from django.contrib import messages
from django.contrib.auth import login, logout
from django.contrib.auth.forms import SetPasswordForm, UserCreationForm
from django.contrib.auth.models import User
from django.db import IntegrityError, transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.debug import sensitive_post_parameters

from chatsite.accounts import attempts, first_admin, granting
from chatsite.models import Invitation, ResetLink
from chatsite.models.links import hashed

Link = TypeVar("Link", Invitation, ResetLink)


@never_cache
@sensitive_post_parameters()
def accept_invitation(request: HttpRequest, token: str) -> HttpResponse:
    if not (invitation := find(Invitation, token)):
        return link_is_spent(request)
    form: UserCreationForm[User] = UserCreationForm(request.POST or None)
    if form.is_valid():
        user = form.save(commit=False)  # Hashing is slow, and the transaction holds a lock.
        try:
            with transaction.atomic():
                if not invitation.use_up():
                    return link_is_spent(request)
                user.save()
                user.groups.set(invitation.groups.all())
                invitation.user = user
                invitation.save(update_fields=["user"])
        except IntegrityError:
            form.add_error("username", _("A user with that username already exists."))
        else:
            login(request, user)
            return attempts.remember_browser(redirect("/"), user)
    return render(request, "accounts/invitation.html", {"form": form, "invitation": invitation})


@never_cache
@sensitive_post_parameters()
def reset_password(request: HttpRequest, token: str) -> HttpResponse:
    if not (link := find(ResetLink, token)):
        return link_is_spent(request)
    form: SetPasswordForm[User] = SetPasswordForm(link.user, request.POST or None)
    if not form.is_valid():
        return render(request, "accounts/reset.html", {"form": form})
    user = form.save(commit=False)
    with transaction.atomic():
        if not link.use_up():
            return link_is_spent(request)
        user.save(update_fields=["password"])
    logout(request)
    messages.success(request, _("Your password is set. Sign in with it."))
    return attempts.remember_browser(redirect("sign-in"), user)


def find(model: type[Link], token: str) -> Link | None:
    link = model.unspent().filter(token_hash=hashed(token)).first()
    return link if link and granting.still_holds(link) else None


def link_is_spent(request: HttpRequest) -> HttpResponse:
    context = {"has_no_users": first_admin.is_needed()}
    return render(request, "accounts/link_spent.html", context, status=404)
