from django.urls import path

from conversations.transfer import downloads, sharing, your_data

urlpatterns = [
    path("your-data/", your_data.page, name="your-data"),
    path("your-data/import/", your_data.progress, name="import-progress"),
    path("your-data/import/end/", your_data.end_import, name="end-import"),
    path("your-data/import/left-out/", your_data.omissions, name="import-omissions"),
    path("your-data/archive/", downloads.export_everything, name="export-everything"),
    path("chats/<uuid:chat_id>/export/<str:kind>/", downloads.export_chat, name="export-chat"),
    path("chats/<uuid:chat_id>/share/", sharing.share, name="share-chat"),
    path("snapshots/<uuid:snapshot_id>/", sharing.read, name="snapshot"),
    path("snapshots/<uuid:snapshot_id>/revoke/", sharing.revoke, name="revoke-snapshot"),
]
