from django.urls import path

from conversations.finding import folders, search_views
from conversations.web import sidebar

urlpatterns = [
    path("search/", search_views.dialog, name="search-chats"),
    path("search/results/", search_views.results, name="search-results"),
    path("chats/<uuid:chat_id>/menu/", sidebar.menu, name="chat-menu"),
    path("chats/<uuid:chat_id>/pin/", sidebar.pin, name="pin-chat"),
    path("chats/<uuid:chat_id>/archive/", sidebar.archive, name="archive-chat"),
    path("chats/<uuid:chat_id>/move/", folders.move, name="move-chat"),
    path("folders/new/", folders.name, name="new-folder"),
    path("folders/<uuid:folder_id>/menu/", folders.menu, name="folder-menu"),
    path("folders/<uuid:folder_id>/rename/", folders.name, name="rename-folder"),
    path("folders/<uuid:folder_id>/delete/", folders.delete, name="delete-folder"),
]
