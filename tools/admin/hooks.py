"""Where an app above this one adds what only it knows."""

from collections.abc import Callable, Collection, Iterable
from uuid import UUID

from django.http import HttpRequest

from tools.definition import Offer
from tools.models import ToolCall

link_finders: list[Callable[[HttpRequest, ToolCall], dict[str, str]]] = []
"""Each gives links, as label and URL, for a call's page."""

rating_finders: list[Callable[[Collection[UUID]], dict[UUID, str]]] = []
"""Each gives, for those of the turns that their users rated, the rating in words."""

private_permissions: list[str] = []
"""Each lets its holder read what came by way of other people's credentials."""

token_estimators: list[Callable[[Iterable[Offer]], int]] = []
"""The first says what tools cost in a prompt."""


def ratings_of(calls: Iterable[ToolCall]) -> dict[UUID | None, str]:
    turns = {call.turn_id for call in calls if call.turn_id}
    return {turn: rating for find in rating_finders for turn, rating in find(turns).items()}
