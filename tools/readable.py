"""Values as text to be read, the same on a card and in the admin."""

import json
import re

DEEPEST_INDENT = 20
JSON_START = re.compile(r'\[*\{"[^"]*":|\[+("[^"]*"|[\d.-]+),')
# The last string of a value that was cut may have no end.
JSON_TOKEN = re.compile(r'"(?:[^"\\]|\\.?)*+"?|\{\s*\}|\[\s*\]|[][{},:]|[^][{},:"\s]+')


def as_text(value: object) -> str:
    """Text as it is, and any other value as JSON."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def cut(text: str, length: int) -> str:
    return text if len(text) <= length else f"{text[:length]}…"


def duration_text(milliseconds: float) -> str:
    if milliseconds < 1:
        return "<1 ms"
    return f"{milliseconds:.0f} ms" if milliseconds < 999.5 else f"{milliseconds / 1000:.1f} s"


def indented(text: str, *, is_cut: bool = False) -> str:
    """JSON indented, and other text as it is.

    Only white space changes: parsing and writing it again would turn 9.10 into 9.1, and drop a
    repeated key.
    """
    if not (_is_start_of_json(text) if is_cut else _is_json(text)):
        return text
    pieces, depth = [], 0
    for token in JSON_TOKEN.findall(text):
        depth += (token in ("{", "[")) - (token in ("}", "]"))
        new_line = "\n" + "  " * min(depth, DEEPEST_INDENT)
        if token in ("{", "[", ","):
            pieces.append(token + new_line)
        elif token in ("}", "]"):
            pieces.append(new_line + token)
        else:
            pieces.append(": " if token == ":" else token)
    return "".join(pieces)


def _is_json(text: str) -> bool:
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return False
    return True


def _is_start_of_json(text: str) -> bool:
    """Without its last token, which may be half of one, all that it lacks is an end."""
    if not JSON_START.match(text):
        return False
    *_, last = JSON_TOKEN.finditer(text)
    try:
        json.loads(text[: last.start()])
    except (ValueError, RecursionError) as error:
        return isinstance(error, json.JSONDecodeError) and error.pos == last.start()
    return False
