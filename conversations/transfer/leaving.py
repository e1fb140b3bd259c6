"""Deleting one's own account."""

import contextlib
import time
from typing import Any

from asgiref.sync import async_to_sync
from django import forms
from django.conf import settings
from django.contrib import auth, messages
from django.contrib.auth.models import User
from django.db import transaction
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.debug import sensitive_post_parameters

from conversations.chats import chats_of
from conversations.models import Turn
from conversations.provisioning import jobs
from conversations.turn import service
from conversations.web import rates
from conversations.web.entry import Request, signed_in

BATCH_CHATS = 10
MOST_TRIES = 5
TRIES_MINUTES = 15


class ConfirmForm(forms.Form):
    proof = forms.CharField(strip=False)

    def __init__(self, user: User, *args: Any) -> None:
        super().__init__(*args)
        self.user, field = user, self.fields["proof"]
        if user.has_usable_password():
            field.label = _("Your password")
            field.widget = forms.PasswordInput({"autocomplete": "current-password"})
        else:
            field.label = _("Type your username, %(name)s") % {"name": user.get_username()}

    def clean_proof(self) -> None:
        proof = self.cleaned_data["proof"]
        if not self.user.has_usable_password():
            if proof.strip() != self.user.get_username():
                raise forms.ValidationError(_("That is not your username."))
        elif not self.user.check_password(proof):
            raise forms.ValidationError(_("That is not your password."))


@sensitive_post_parameters()
@signed_in
def delete_account(request: Request) -> HttpResponse:
    user = request.user
    form = ConfirmForm(user, request.POST if request.method == "POST" else None)
    if form.is_bound and _count_try(user) > MOST_TRIES:
        auth.logout(request)
        too_many = _("Too many tries to delete your account. Try again in %(minutes)d minutes.")
        messages.error(request, too_many % {"minutes": TRIES_MINUTES})
        return redirect("sign-in")
    if form.is_valid() and _close(user):
        auth.logout(request)
        _erase(user)
        messages.success(request, _("Your account is deleted."))
        return redirect("sign-in")
    context = {"form": form, "is_needed": _is_last_admin(user), "days": settings.LOG_RETENTION_DAYS}
    return render(request, "transfer/delete_account.html", context)


def _count_try(user: User) -> int:
    """Before the check, and not in the session, so that guesses made at once all count."""
    return rates.count(f"leaving:{user.pk}", TRIES_MINUTES * 60)


@transaction.atomic
def _is_last_admin(user: User) -> bool:
    """Locks the superusers, so that two who leave at once can't each count on the other."""
    admins = User.objects.filter(is_superuser=True, is_active=True).order_by("pk")
    return list(admins.select_for_update().values_list("pk", flat=True)) == [user.pk]


@transaction.atomic
def _close(user: User) -> bool:
    """From here on none of the account's sessions can start anything."""
    if _is_last_admin(user):
        return False
    User.objects.filter(pk=user.pk).update(is_active=False)
    return True


def _erase(user: User) -> None:
    for job in jobs.current(user):
        jobs.cancel(job.pk, user)
    live = Turn.objects.live().filter(conversation__user=user.pk)
    for chat_id in list(live.values_list("conversation", flat=True)):
        with contextlib.suppress(service.Refused):
            async_to_sync(service.delete)(user, chat_id)
    # An import ends within a heartbeat or two, and its lease expires if its process is gone.
    while any(job.is_live for job in jobs.current(user)):
        time.sleep(0.1)
    # A few at a time, so that other people's chats get the write lock in between.
    while ids := list(chats_of(user).values_list("pk", flat=True)[:BATCH_CHATS]):
        chats_of(user).filter(pk__in=ids).delete()
    User.objects.filter(pk=user.pk).delete()
