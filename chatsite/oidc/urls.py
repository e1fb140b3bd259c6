from django.urls import path

from chatsite.oidc import views

urlpatterns = [
    path("start/", views.start, name="oidc-start"),
    path("link/", views.link, name="oidc-link"),
    path("callback/", views.callback, name="oidc-callback"),
]
