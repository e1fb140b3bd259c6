"""Reading a JSON list, or JSON Lines, of any length, one value at a time."""

import codecs
import json
import re
import string
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from decimal import Decimal
from typing import IO, Any

from django.utils.translation import gettext as _

from conversations.jobs import JobError
from conversations.transfer import limits

CHUNK_CHARACTERS = 128 * 1024
OPENING = frozenset({"start_map", "start_array"})
CLOSING = frozenset({"end_map", "end_array"})

# Browsers write half of a surrogate pair wherever they cut a title inside an emoji. The parser
# would stop at one, and PostgreSQL refuses NUL.
_SUSPECT = re.compile(r"\\u(?:0000|[dD][89a-fA-F])")
_ESCAPE = re.compile(r"\\(?:\\|ud[89ab]\w\w\\ud[c-f]\w\w|(ud[89a-f]\w\w|u0000))", re.IGNORECASE)
_ESCAPE_CHARACTERS = "\\u" + string.hexdigits
# The parser's C code fails badly on a number too long for Python.
_LONG_DIGITS = re.compile(rb"(?<![0-9])([0-9]{599})([0-9])")
_DIGITS_TO_ZERO = bytes.maketrans(string.digits.encode(), b"0" * 10)

Event = tuple[str, Any]


@dataclass(frozen=True)
class Oversized:
    """Stands for a value that was too large to build."""

    title: object


class JsonStream:
    def __init__(self, name: str, file: IO[bytes], check_in: Callable[[], None]) -> None:
        """`check_in` is called often, and raises to end the reading."""
        self.name, self.file, self.check_in = name, file, check_in
        self.characters = 0

    def count(self) -> int:
        """Read to the end, keeping nothing. Raises JobError if any of it is damaged."""
        depth = top = count = 0
        for events in self._batches():
            for event, _value in events:
                if event in CLOSING:
                    depth -= 1
                    continue
                if not depth:
                    top = event == "start_array"
                count += depth == top
                if event in OPENING:
                    depth += 1
                    self._check_depth(depth)
            if count > limits.CHATS:
                break
        return count

    def values(self) -> Iterator[object]:
        events = (event for batch in self._batches() for event in batch)
        for event in events:
            if event[0] != "start_array":
                yield self._build(event, events)
                continue
            while (event := next(events))[0] != "end_array":
                yield self._build(event, events)

    def _build(self, first: Event, events: Iterator[Event]) -> object:
        if first[0] not in OPENING:
            return first[1]
        root: Any = {} if first[0] == "start_map" else []
        stack, key = [root], None
        room, end = limits.CHAT_VALUES, self.characters + limits.CHAT_CHARACTERS
        for event, value in events:
            if event == "map_key":
                key = value
                continue
            if event in CLOSING:
                stack.pop()
                if not stack:
                    break
                continue
            inside = stack[-1]
            if event in OPENING:
                stack.append(value := {} if event == "start_map" else [])
                self._check_depth(len(stack))
            elif type(value) is Decimal:
                value = float(value)
            room -= 1
            if room < 0 or self.characters > end:
                room = -1
            elif type(inside) is dict:
                inside[key] = value
            else:
                inside.append(value)
        if room < 0:
            return Oversized(root.get("title") if isinstance(root, dict) else None)
        return root

    def _batches(self) -> Iterator[list[Event]]:
        import ijson  # type: ignore[import-untyped]

        text = codecs.getreader(json.detect_encoding(self.file.read(4)))(self.file)
        self.file.seek(0)
        events = ijson.sendable_list()
        parser = ijson.basic_parse_coro(events, multiple_values=True)
        held, unparsed = "", 0
        try:
            # The parser starts an unfinished string again with each chunk, so chunks grow with it.
            while chunk := text.read(max(CHUNK_CHARACTERS, unparsed // 8)):
                self.check_in()
                self.characters += len(chunk)
                whole = (held + chunk).rstrip(_ESCAPE_CHARACTERS)
                held = (held + chunk)[len(whole) :]
                if whole:
                    parser.send(_for_parser(whole))
                unparsed = 0 if events else unparsed + len(chunk)
                if unparsed > limits.CHAT_CHARACTERS:
                    raise self._damaged(_("It has a single text that is longer than any chat."))
                yield events
                events.clear()
            if self.characters:
                parser.send(_for_parser(f"{held} "))
                parser.close()
            yield events
        except UnicodeError:
            raise JobError(
                _("%(name)s is not UTF-8 text. Choose the export itself, a .zip or .json file.")
                % {"name": self.name}
            ) from None
        except (ijson.JSONError, ArithmeticError) as error:
            said = error.args[0]
            said = said.decode(errors="replace") if isinstance(said, bytes) else str(said)
            cut_off = _("It ends early, as an unfinished download does.")
            cause = cut_off if "EOF" in said else f"({said.splitlines()[0].rstrip('.')})"
            raise self._damaged(cause) from None

    def _check_depth(self, depth: int) -> None:
        if depth > limits.NESTING:
            raise self._damaged(_("It is nested too deeply."))

    def _damaged(self, cause: str) -> JobError:
        return JobError(
            _("%(name)s is damaged, or is not a JSON export. %(cause)s")
            % {"name": self.name, "cause": cause}
        )


def _for_parser(text: str) -> bytes:
    if _SUSPECT.search(text):
        text = _ESCAPE.sub(lambda escape: r"\ufffd" if escape[1] else escape[0], text)
    data = text.encode()
    if b"0" * 600 in data.translate(_DIGITS_TO_ZERO):
        # In a string an escaped digit means the same. In a number it is an ordinary error.
        data = _LONG_DIGITS.sub(rb"\1\\u003\2", data)
    return data
