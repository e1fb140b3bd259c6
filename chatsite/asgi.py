"""The ASGI application: Django for pages, Channels for sockets."""

import os

from channels.routing import ProtocolTypeRouter
from django.core.asgi import get_asgi_application

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "chatsite.settings")
pages = get_asgi_application()

# These import models, so Django goes first.
from chatsite.sockets import sockets  # noqa: E402
from conversations.api.application import in_front_of  # noqa: E402

application = ProtocolTypeRouter({"http": in_front_of(pages), "websocket": sockets})
