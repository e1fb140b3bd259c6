"""The ASGI application: Django for pages, Channels for sockets."""

import os
from typing import Any

from channels.routing import ProtocolTypeRouter
from django.conf import settings
from django.core.asgi import get_asgi_application

from chatsite.crowding import a_few_at_a_time

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "chatsite.settings")
pages = get_asgi_application()
if settings.DATABASES["default"]["ENGINE"].endswith("postgresql"):
    pages = a_few_at_a_time(pages)

# These import models, so Django goes first.
from chatsite.sockets import sockets  # noqa: E402
from conversations.api.application import in_front_of  # noqa: E402

application: Any = ProtocolTypeRouter({"http": in_front_of(pages), "websocket": sockets})
if settings.METRICS_TOKEN:
    from chatsite.monitoring.metrics import counting

    application = counting(application)
