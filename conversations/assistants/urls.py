from django.urls import path

from conversations.assistants import views

urlpatterns = [
    path("assistants/", views.index, name="assistants"),
    path("assistants/new/", views.create, name="new-assistant"),
    path("assistants/<uuid:assistant_id>/", views.detail, name="assistant"),
    path("assistants/<uuid:assistant_id>/edit/", views.edit, name="edit-assistant"),
    path("assistants/<uuid:assistant_id>/delete/", views.delete, name="delete-assistant"),
]
