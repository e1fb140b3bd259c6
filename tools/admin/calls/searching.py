"""Searching the call log, in one pass over it."""

from contextlib import suppress
from uuid import UUID

from django.db import connection
from django.db.models import F, Q, QuerySet
from django.db.models.functions import Collate
from django.db.models.lookups import IContains
from django.utils.text import smart_split, unescape_string_literal

from tools.admin.calls.names import COLUMNS, logged_names
from tools.models import ToolCall

MAX_CHARACTERS = 500


def search(calls: QuerySet[ToolCall], text: str, readable: Q) -> QuerySet[ToolCall]:
    """Those with every word or quoted phrase. Only `readable` calls match by their outcome."""
    names = {column: logged_names(column) for column in COLUMNS}
    for term in smart_split(text):
        with suppress(ValueError):
            term = unescape_string_literal(term)
        in_outcome = _contains("result", term) | _contains("error", term)
        found = _contains("sent_arguments", term) | (in_outcome & readable)
        for column, known in names.items():
            found |= Q(**{f"{column}__in": [n for n in known if term.casefold() in n.casefold()]})
        with suppress(ValueError):
            found |= Q(pk=UUID(term))
        calls = calls.filter(found)
    return calls


def _contains(column: str, term: str) -> Q:
    # PostgreSQL changes case several times faster when it need know no language.
    is_plain = connection.vendor == "postgresql" and term.isascii()
    return Q(IContains(Collate(column, "C") if is_plain else F(column), term))
