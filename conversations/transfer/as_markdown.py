"""The branch that a chat shows, as a Markdown document."""

import re
from collections.abc import Iterator

from django.utils import timezone
from django.utils.translation import gettext as _

from conversations.models import Conversation
from conversations.transfer import exporting
from conversations.transfer.inert_markdown import fenced, inert
from conversations.transfer.records import PartRecord

_MARKUP = re.compile(r"[\\`*_\[\]<>#&~|$]")


def chat_markdown(chat: Conversation) -> Iterator[str]:
    yield f"# {_plain(chat.title)}\n\n{timezone.localdate(chat.created_at).isoformat()}\n"
    for message, parts in exporting.read(exporting.path_ids(chat)):
        record = exporting.message_record(message, parts, exporting.Files())
        if record.role == "user":
            attached = [_("Attached: %(name)s") % {"name": _plain(f.name)} for f in record.files]
            blocks = [f"## {_('You')}", _quoted(record.text), *attached]
        else:
            blocks = [f"## {_plain(record.model) or _('Assistant')}", *map(_part, record.parts)]
        yield "".join(f"\n{block}\n" for block in blocks if block)


def _part(part: PartRecord) -> str:
    match part.kind:
        case "call":
            called = _("Called %(name)s") % {"name": _plain(part.name)}
            blocks = [f"**{called}**", fenced(part.arguments), _("Result"), fenced(part.result)]
            return "\n\n".join(blocks)
        case "thinking":
            return _quoted(f"**{_('Thinking')}**\n\n{part.text}")
        case "notice":
            return f"*{_plain(part.text)}*"
    # Indented, it would belong to a list that the part before it ends in.
    return inert(part.text.lstrip())


def _plain(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", " ".join(text.split()))


def _quoted(text: str) -> str:
    """Whatever markup the text leaves open ends with the quote."""
    return inert("\n".join(f"> {line}" if line else ">" for line in text.splitlines()))
