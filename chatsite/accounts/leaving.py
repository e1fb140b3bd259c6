"""Deleting one's own account."""

import contextlib
import time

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

from chatsite.accounts import attempts
from chatsite.oidc import people
from conversations import jobs
from conversations.chats import chats_of
from conversations.models import Turn
from conversations.turn import service
from conversations.web.entry import Request, signed_in

BATCH_CHATS = 10


class ConfirmForm(forms.Form):
    proof = forms.CharField(strip=False)

    def __init__(self, request: Request) -> None:
        super().__init__(request.POST if request.method == "POST" else None)
        self.request, field = request, self.fields["proof"]
        self.has_password = people.has_password(request.user)
        if self.has_password:
            field.label = _("Your password")
            field.widget = forms.PasswordInput({"autocomplete": "current-password"})
        else:
            field.label = _("Type your username, %(name)s") % {"name": request.user.username}

    def clean_proof(self) -> None:
        proof = self.cleaned_data["proof"]
        if self.has_password:
            attempts.confirm_password(self.request, proof)
        elif proof.strip() != self.request.user.username:
            raise forms.ValidationError(_("That is not your username."))


@sensitive_post_parameters()
@signed_in
def delete_account(request: Request) -> HttpResponse:
    user, form = request.user, ConfirmForm(request)
    if form.is_valid() and _close(user):
        auth.logout(request)
        _erase(user)
        messages.success(request, _("Your account is deleted."))
        return redirect("sign-in")
    context = {"form": form, "is_needed": _is_last_admin(user), "days": settings.LOG_RETENTION_DAYS}
    return render(request, "accounts/delete_account.html", context)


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
