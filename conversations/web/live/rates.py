"""How often a user may act over their sockets, all of them together."""

from django.conf import settings
from django.core.cache import BaseCache, cache
from django.core.cache.backends.locmem import LocMemCache
from django.utils.translation import gettext as _

from conversations.turn.service import Refused
from conversations.web.live import actions

MESSAGES_PER_MINUTE = 3000
ACTIONS_PER_MINUTE = 12_000
ASKS_THE_MODEL = (actions.Send, actions.Regenerate, actions.Resume)

# A server of one process has no need of the shared cache, whose every count is a write.
_in_process = LocMemCache(__name__, {"OPTIONS": {"MAX_ENTRIES": 50_000}})


def admit(user_id: int, action: actions.Action | actions.Typing) -> None:
    """Count it, or raise Refused. Messages are counted apart, so Stop works past their limit."""
    if isinstance(action, ASKS_THE_MODEL):
        kind, most = "messages", MESSAGES_PER_MINUTE
        refusal = _("You can send at most %s messages a minute. Wait, then try again.")
    else:
        kind, most = "actions", ACTIONS_PER_MINUTE
        refusal = _("You can take at most %s actions a minute. Wait, then try again.")
    if count(f"{kind}:{user_id}", 60, cache if settings.REDIS_URL else _in_process) > most:
        raise Refused(refusal % f"{most:,}")


def count(key: str, seconds: int, counts: BaseCache = cache) -> int:
    """Add one to a count that starts again some seconds after its first."""
    try:
        return counts.incr(key)
    except ValueError:
        return 1 if counts.add(key, 1, seconds) else counts.incr(key)
