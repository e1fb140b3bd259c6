"""Who may read the outcome of a call that used a person's own credentials."""

from django.db.models import Q
from django.http import HttpRequest

from tools.admin import hooks
from tools.models import ToolCall

PRIVATE_COLUMNS = ("result", "error", "traceback")


def readable_outcomes(request: HttpRequest) -> Q:
    """Empty for someone who may read them all."""
    if any(map(request.user.has_perm, hooks.private_permissions)):
        return Q()
    return Q(is_private=False) | Q(user=request.user.pk)


def may_read_outcome(request: HttpRequest, call: ToolCall) -> bool:
    return not (call.is_private and call.user_id != request.user.pk and readable_outcomes(request))
