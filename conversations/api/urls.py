from django.urls import path

from conversations.api import pages

urlpatterns = [
    path("api-keys/", pages.list_and_create, name="api-keys"),
    path("api-keys/<uuid:key_id>/", pages.change, name="change-api-key"),
    path("api-keys/<uuid:key_id>/revoke/", pages.revoke, name="revoke-api-key"),
]
