from django.contrib.auth.views import LogoutView
from django.urls import path
from django.views.generic import RedirectView

from chatsite.accounts import leaving, links, password, preferences, views

urlpatterns = [
    path("sign-in/", views.SignIn.as_view(), name="sign-in"),
    path("sign-out/", LogoutView.as_view(), name="sign-out"),
    path("welcome/<token>/", views.create_first_admin, name="first-admin"),
    path("invitation/<token>/", links.accept_invitation, name="invitation"),
    path("reset/<token>/", links.reset_password, name="password-reset"),
    path("preferences/", preferences.edit_preferences, name="preferences"),
    path("password/", password.change_password, name="password-change"),
    path("your-data/delete-account/", leaving.delete_account, name="delete-account"),
    # The admin's own pages would check passwords without a limit.
    path("admin/login/", views.admin_sign_in),
    path("admin/password_change/", RedirectView.as_view(pattern_name="password-change")),
]
