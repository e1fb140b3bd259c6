from typing import Any

from django.urls import path

from conversations.web.live.consumer import ChatConsumer

chat_socket: Any = ChatConsumer.as_asgi()
websocket_urlpatterns = [path("ws/chats/<uuid:chat_id>/", chat_socket)]
