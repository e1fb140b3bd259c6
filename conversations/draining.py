"""Whether this process is on its way out: it finishes its turns, and takes no new ones."""

from django.utils.translation import gettext_lazy

REFUSAL = gettext_lazy("The server is restarting. Retry in a moment.")

_has_begun = False


def begin() -> None:
    global _has_begun
    _has_begun = True


def is_draining() -> bool:
    return _has_begun
