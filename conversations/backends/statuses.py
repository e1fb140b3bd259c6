"""The HTTP statuses that mean the same from every model server."""

import contextlib
import math
import time
from email.utils import parsedate_to_datetime

import httpx
from django.utils.translation import gettext as _

from conversations.backends.protocol import BackendError, ServerBusy
from conversations.models import ModelServer

KEY_REFUSED = (401, 403)


def explain_status(
    server: ModelServer, status: int, said: str, headers: httpx.Headers
) -> BackendError:
    if status == 401:  # Its own words may quote a part of the key.
        return BackendError(
            _("%s did not accept the key. An admin can enter another.") % server.title
        )
    if 300 <= status < 400:
        return BackendError(_("%s has moved. An admin can correct its URL.") % server.title)
    if (status in (408, 429) or status >= 500) and headers.get("x-should-retry") != "false":
        busy, failed = (
            _("%(server)s is busy. It said: %(said)s"),
            _("%(server)s failed. It said: %(said)s"),
        )
        message = (busy if status in (429, 503) else failed) % {
            "server": server.title,
            "said": said,
        }
        return ServerBusy(message, retry_after(headers))
    return BackendError(reported(server, said))


def reported(server: ModelServer, said: str) -> str:
    return _("%(server)s reported an error: %(said)s") % {"server": server.title, "said": said}


def retry_after(headers: httpx.Headers) -> float | None:
    """The seconds that a server asks to be left alone."""
    for name, per_second in (("retry-after-ms", 1000), ("retry-after", 1)):
        with contextlib.suppress(ValueError):
            if math.isfinite(value := float(headers.get(name, ""))):
                return max(0, value / per_second)
    with contextlib.suppress(ValueError, OverflowError):
        return max(0, parsedate_to_datetime(headers.get("retry-after")).timestamp() - time.time())
    return None
