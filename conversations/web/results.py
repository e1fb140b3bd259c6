"""A result as people want to read it, drawn by the first renderer that knows its shape."""

import importlib
import json
import logging
import pkgutil
from functools import cache
from typing import Any, Protocol

from django.utils.html import conditional_escape
from django.utils.safestring import SafeString

from conversations.web import renderers
from tools.models import ToolCall
from tools.storable import storable

logger = logging.getLogger(__name__)

# Past this, reading a result again for each drawing of its card would hold up other chats.
MAX_CHARACTERS = 300_000


class Number(str):
    """As it was written, so that 9.10 stays 9.10."""


class Renderer(Protocol):
    """A module in `renderers/`. They are asked in order of their `ORDER`, by default 0."""

    def draw(self, call: ToolCall, value: Any) -> str | None:
        """HTML from a template or `format_html`, or None. `value` is what `parse` gave."""


def draw(call: ToolCall) -> str:
    if len(call.result) > MAX_CHARACTERS:
        return ""
    value = parse(call.result)
    for renderer in _renderers():
        try:
            html = renderer.draw(call, value)
        except Exception:  # One stored result must not keep its chat from opening.
            logger.exception("A card renderer failed on call %s", call.pk)
            continue
        if html:
            # JSON can escape half of a surrogate pair, which no page can hold.
            return SafeString(storable(conditional_escape(html)))
    return ""


def parse(text: str) -> Any:
    """None unless the result is a JSON object or list."""
    try:
        is_json = text.lstrip()[:1] in ("{", "[")
        return json.loads(text, parse_int=Number, parse_float=Number) if is_json else None
    except (ValueError, RecursionError):
        return None


@cache
def _renderers() -> list[Renderer]:
    found = pkgutil.iter_modules(renderers.__path__, f"{renderers.__name__}.")
    modules = [importlib.import_module(each.name) for each in found]
    return sorted(modules, key=lambda module: getattr(module, "ORDER", 0))
