from django.urls import include, path

from conversations.web import (
    call_files,
    chat_settings,
    message_actions,
    own_secrets,
    pages,
    sidebar,
    tool_panel,
)

urlpatterns = [
    path("", pages.new_chat, name="new-chat"),
    path("chats/", sidebar.older_chats, name="older-chats"),
    path("chats/<uuid:chat_id>/", pages.chat, name="chat"),
    path("chats/<uuid:chat_id>/gap/<int:start>/<int:before>/<slug:end>/", pages.fill_gap),
    path("chats/<uuid:chat_id>/settings/", chat_settings.edit, name="chat-settings"),
    path("replies/<uuid:reply_id>/source/", message_actions.source),
    path("replies/<uuid:reply_id>/rating/", message_actions.rate),
    path("replies/<uuid:reply_id>/cost/", message_actions.cost),
    path("replies/<uuid:reply_id>/models/", message_actions.other_models),
    path("chats/<uuid:chat_id>/rename/", sidebar.rename, name="rename-chat"),
    path("chats/<uuid:chat_id>/delete/", sidebar.delete, name="delete-chat"),
    path("chats/<uuid:chat_id>/tools/", tool_panel.panel, name="tool-panel"),
    path("chats/<uuid:chat_id>/tools/<int:tool_id>/revoke/", tool_panel.revoke, name="revoke"),
    path("tools/<int:tool_id>/switch/", tool_panel.switch, name="switch-tool"),
    path("tools/<int:tool_id>/secrets/<str:name>/", own_secrets.save, name="own-secret"),
    path("calls/<uuid:call_id>/images/<int:position>/", call_files.image, name="call-image"),
    path("calls/<uuid:call_id>/rows/", call_files.as_csv, name="call-rows"),
    path("calls/<uuid:call_id>/arguments/", call_files.arguments, name="call-arguments"),
    path("calls/<uuid:call_id>/outcome/", call_files.outcome, name="call-outcome"),
    path("", include("conversations.finding.urls")),
    path("", include("conversations.attachments.urls")),
    path("", include("conversations.assistants.urls")),
    path("", include("conversations.transfer.urls")),
    path("", include("conversations.api.urls")),
]
