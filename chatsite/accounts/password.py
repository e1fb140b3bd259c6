"""Changing one's own password."""

from django.conf import settings
from django.contrib import messages
from django.contrib.auth import update_session_auth_hash
from django.contrib.auth.forms import PasswordChangeForm
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.debug import sensitive_post_parameters

from chatsite.accounts import attempts
from chatsite.oidc import people
from conversations.web.entry import Request, signed_in


class LimitedPasswordChangeForm(PasswordChangeForm):
    """A browser that was left signed in must not be a way to guess without limit."""

    def __init__(self, request: Request) -> None:
        super().__init__(request.user, request.POST or None)
        self.request = request
        # Focus would jump past the tabs and the message above the form.
        self.fields["old_password"].widget.attrs.pop("autofocus")

    def clean_old_password(self) -> str:
        with attempts.limited(self.request, self.request.user.username):
            return super().clean_old_password()


@sensitive_post_parameters()
@signed_in
def change_password(request: Request) -> HttpResponse:
    user = request.user
    form = LimitedPasswordChangeForm(request)
    has_password = people.has_password(user)
    if has_password and form.is_valid():
        form.save(commit=False).save(update_fields=["password"])
        update_session_auth_hash(request, user)
        messages.success(
            request, _("Your password is changed. You are signed out everywhere else.")
        )
        return attempts.remember_browser(redirect("password-change"), user)
    context = {
        "form": form if has_password else None,
        "provider": settings.OIDC and settings.OIDC.name,
        "is_linked": people.is_linked(user),
    }
    return render(request, "accounts/password.html", context)
