"""A chat's messages as a browser holds them. It does what static/js/thread.js does."""

from dataclasses import dataclass
from uuid import UUID

from tests.conversations.markdown.client import Element, parse


@dataclass(frozen=True)
class Seen:
    """What a reader can tell of a message, whether from a page or from the database."""

    id: str
    status: str = ""
    parts: tuple = ()
    """Each is a text as HTML would show it, or a call's id and status."""


def outline(element):
    """An element's content, as something to compare and to read in a report."""
    inner = (
        f"<{unit.tag}>{outline(unit)}</>" if isinstance(unit, Element) else unit.decode("utf-16-le")
        for unit in element.units
    )
    return "".join(inner)


def plain_id(text):
    return UUID(text.removeprefix("m-")).hex


class Page:
    def __init__(self):
        self._messages = Element("div", {"id": "messages"})

    def apply(self, kind, *arguments):
        match kind, arguments:
            case "put", (parent_id, html):
                [element] = parse(html).children()
                if place := self._place_of(element.attributes["id"]):
                    place[0].units[place[1]] = element
                else:
                    self._by_id(parent_id).units.append(element)
            case "remove", (element_id,):
                if place := self._place_of(element_id):
                    del place[0].units[place[1]]
            case "cut", (depth,):
                kept = self._messages.children()
                self._messages.units = [m for m in kept if int(m.attributes["data-depth"]) < depth]
            case "text", (patches,):
                self._last_parts[-1].apply(patches)
            case "chat", _:
                pass
            case _:
                raise AssertionError(f"The scripted chats call for no {kind!r}.")

    @property
    def query(self):
        if not (reply := self._last_reply):
            return ""
        last, depth = reply.attributes["id"][2:], reply.attributes["data-depth"]
        return f"?last={last}&depth={depth}&version={self.version}"

    @property
    def ids(self):
        return [plain_id(message.attributes["id"]) for message in self._messages.children()]

    @property
    def status(self):
        return self._footer.get("data-status")

    @property
    def version(self):
        return self._footer.get("data-version")

    @property
    def undecided(self):
        """The calls that have an Approve button."""
        return [
            plain_id(part.attributes["data-call"])
            for part in self._last_parts
            if any("data-choice" in button.attributes for button in part.find("button"))
        ]

    @property
    def seen(self):
        return list(map(_seen, self._messages.children()))

    @property
    def _last_reply(self):
        last = self._messages.children()[-1:]
        return last[0] if last and "reply" in last[0].attributes["class"] else None

    @property
    def _footer(self):
        return reply.children()[-1].attributes if (reply := self._last_reply) else {}

    @property
    def _last_parts(self):
        return reply.children()[-2].children() if (reply := self._last_reply) else []

    def _by_id(self, element_id):
        if element_id == "messages":
            return self._messages
        parent, index = self._place_of(element_id)
        return parent.units[index]

    def _place_of(self, element_id):
        """Only a message, its header, parts and footer have ids that the server uses."""
        for parent in self._holders():
            for index, unit in enumerate(parent.units):
                if isinstance(unit, Element) and unit.attributes.get("id") == element_id:
                    return parent, index
        return None

    def _holders(self):
        yield self._messages
        for message in reversed(self._messages.children()):
            yield message
            yield from (c for c in message.children() if c.attributes.get("class") == "parts")


def _seen(message):
    message_id = plain_id(message.attributes["id"])
    if "reply" not in message.attributes["class"]:
        [text] = (c.text for c in message.children() if c.attributes.get("class") == "question")
        return Seen(message_id, parts=(text,))
    *_, parts, footer = message.children()
    return Seen(message_id, footer.attributes["data-status"], tuple(map(_part, parts.children())))


def _part(part):
    if call_id := part.attributes.get("data-call"):
        return plain_id(call_id), part.attributes["data-call-status"]
    return outline(part)
