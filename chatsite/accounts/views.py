from typing import Any

from django.conf import settings
from django.contrib.auth import login
from django.contrib.auth.forms import AuthenticationForm, UserCreationForm
from django.contrib.auth.models import User
from django.contrib.auth.views import LoginView, redirect_to_login
from django.core.exceptions import NON_FIELD_ERRORS, PermissionDenied, ValidationError
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from django.views.decorators.cache import never_cache
from django.views.decorators.debug import sensitive_post_parameters

from chatsite.accounts import attempts, first_admin
from chatsite.accounts.links import link_is_spent
from chatsite.oidc import people
from conversations.web.links import public_link


class SignInForm(AuthenticationForm):
    error_messages = {
        **AuthenticationForm.error_messages,
        "invalid_login": gettext_lazy(
            "That username and password don't match. Capital letters matter in both."
        ),
    }
    request: HttpRequest

    def clean(self) -> dict[str, Any]:
        if self.errors:
            return self.cleaned_data
        with attempts.limited(self.request, self.cleaned_data["username"]):
            return super().clean()

    def confirm_login_allowed(self, user: User) -> None:
        super().confirm_login_allowed(user)
        if people.must_use_provider(user):
            message = _("This account signs in with %(provider)s.")
            raise ValidationError(message, params={"provider": people.config().name})


class SignIn(LoginView):
    form_class = SignInForm
    template_name = "accounts/sign_in.html"

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        context = super().get_context_data(**kwargs) | {"has_no_users": first_admin.is_needed()}
        if settings.OIDC:
            context["provider"] = people.config().name
            # The provider returns to the public address, where the session must have begun.
            context["provider_link"] = public_link(self.request, reverse("oidc-start"))
        return context

    def form_valid(self, form: AuthenticationForm) -> HttpResponse:
        return attempts.remember_browser(super().form_valid(form), form.get_user())

    def form_invalid(self, form: AuthenticationForm) -> HttpResponse:
        status = 429 if form.has_error(NON_FIELD_ERRORS, attempts.TOO_MANY) else 200
        return self.render_to_response(self.get_context_data(form=form), status=status)


def admin_sign_in(request: HttpRequest) -> HttpResponse:
    """Where the admin sends whoever it does not let in."""
    if not request.user.is_authenticated:
        return redirect_to_login(request.GET.get("next") or reverse("admin:index"))
    if not request.user.is_staff:
        raise PermissionDenied
    return redirect("admin:index")


@never_cache
@sensitive_post_parameters()
def create_first_admin(request: HttpRequest, token: str) -> HttpResponse:
    if not first_admin.is_valid(token):
        return link_is_spent(request)
    form: UserCreationForm[User] = UserCreationForm(
        request.POST if request.method == "POST" else None,
        instance=User(is_staff=True, is_superuser=True),
    )
    if not form.is_valid():
        return render(request, "accounts/first_admin.html", {"form": form})
    if not first_admin.use_up():
        return link_is_spent(request)
    login(request, user := form.save())
    return attempts.remember_browser(redirect("/setup/"), user)
