"""Staff edit and grant only the tools that they have, or they could give themselves any."""

from collections.abc import Iterable
from typing import cast

from django.contrib.auth.models import User
from django.http import HttpRequest

from tools.access import Access
from tools.models import CatalogTool


def lacking(request: HttpRequest, rows: Iterable[CatalogTool]) -> list[CatalogTool]:
    if request.user.is_superuser:
        return []
    access = Access.of(cast(User, request.user))
    return [row for row in rows if not access.holds(row)]


def refusal(rows: list[CatalogTool]) -> str:
    others = f" and {len(rows) - 1:,} more" if len(rows) > 1 else ""
    return f"You can change only tools that you may use yourself, so not {rows[0]}{others}."
