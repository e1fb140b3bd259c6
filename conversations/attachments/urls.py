from django.urls import path

from conversations.attachments import views

urlpatterns = [
    path("attachments/", views.upload, name="upload"),
    path("attachments/<uuid:attachment_id>/", views.original, name="attachment"),
    path("attachments/<uuid:attachment_id>/picture/", views.picture, name="attachment-picture"),
]
