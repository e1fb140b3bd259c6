"""What a search found, or the page that was read, as links."""

import re
from dataclasses import dataclass
from typing import Any

from django.template.loader import render_to_string

from conversations.web.renderers.table import SHOWN_ROWS, brief, rows_of
from tools.models import ToolCall

ORDER = 50
WEB_ADDRESS = re.compile(r"https?://([^\s/?#@\\]+)([/?#]\S*)?", re.IGNORECASE)


@dataclass(frozen=True)
class Source:
    title: str
    url: str
    host: str
    excerpt: str


def draw(call: ToolCall, value: Any) -> str | None:
    sources = sources_of(value)
    return render_to_string("chat/card_sources.html", {"sources": sources}) if sources else None


def sources_of(value: Any) -> list[Source]:
    """Objects with a title, a web address and perhaps content."""
    rows = rows_of(value) or rows_of([value])
    if rows is None or not {"title", "url"} <= {*rows.columns} <= {"title", "url", "content"}:
        return []
    sources = []
    for record in rows.records[:SHOWN_ROWS]:
        if not (url := WEB_ADDRESS.fullmatch(str(record.get("url")))):
            return []
        title, excerpt = brief(record.get("title")), brief(record.get("content"))
        sources.append(Source(title or url[1], url[0], url[1], excerpt))
    return sources
