"""What the chat's templates need beyond Django's own tags."""

import json
import re

from django import template
from django.utils.html import escape, format_html
from django.utils.safestring import SafeString

from conversations.markdown import render_markdown
from conversations.web.cards import Card

register = template.Library()
register.filter("markdown", render_markdown)
register.filter("card", lambda call: Card(call))
register.filter("from_json", lambda text: json.loads(text))

_UNUSUAL = re.compile(r"[^\t\n -~]")
# Printable as far as Python knows, yet drawn as nothing: fillers and variation selectors.
_BLANK = re.compile(
    "[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2800\u3164\ufe00-\ufe0f\uffa0"
    "\U000e0100-\U000e01ef]"
)


@register.simple_tag
def icon(name: str) -> SafeString:
    return format_html('<svg class="icon" aria-hidden="true"><use href="#i-{}"/></svg>', name)


@register.simple_tag
def action(name: str, label: str, sign: str = "", pressed: bool | None = None) -> SafeString:
    """A button under a message. static/js/actions.js says what each name does."""
    state = "" if pressed is None else format_html(' aria-pressed="{}"', json.dumps(pressed))
    button = '<button class="icon-button" data-action="{}" title="{}" aria-label="{}"{}>{}</button>'
    return format_html(button, name, label, label, state, icon(sign or name))


@register.filter
def reveal(text: str) -> SafeString:
    """Escape text, and name each character that is invisible or changes the direction."""
    return SafeString(_UNUSUAL.sub(_named_if_hidden, escape(text)))


def _named_if_hidden(match: re.Match[str]) -> str:
    character = match[0]
    if character.isprintable() and not _BLANK.match(character):
        return character
    return f"<mark>U+{ord(character):04X}</mark>"
