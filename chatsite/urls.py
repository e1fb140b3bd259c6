from django.conf import settings
from django.contrib import admin
from django.urls import include, path

from chatsite.installable import manifest
from chatsite.monitoring.probes import healthz, metrics

urlpatterns = [
    path("healthz", healthz, name="health"),
    path("metrics", metrics, name="metrics"),
    path("manifest.webmanifest", manifest, name="manifest"),
    # Ahead of the admin, whose own sign-in page it replaces.
    path("", include("chatsite.accounts.urls")),
    path("admin/", admin.site.urls),
    path("setup/", include("chatsite.setup.urls")),
    path("", include("conversations.urls")),
]
if settings.OIDC:
    urlpatterns.append(path("oidc/", include("chatsite.oidc.urls")))
