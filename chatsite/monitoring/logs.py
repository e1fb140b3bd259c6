"""Log lines that say what failed and where, and never what anyone wrote.

Any exception's message can quote a chat or a secret, as a KeyError or a constraint's detail does.
So nothing is searched for: only what is known to be harmless is let through.
"""

import json
import logging
import os
import re
import sys
import threading
import traceback
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

WITHHELD = "[withheld]"
DROP_IN = "callboard_drop_in_"
# A drop-in tool's own lines are its author's choice.
OWN_LOGGER = re.compile(rf"(chatsite|conversations|tools)\.|{DROP_IN}")
SECRET_VARIABLE = re.compile(r"KEY|SECRET|TOKEN|PASSWORD")
PLACEHOLDER = re.compile(r"%(\(\w+\))?[-#0+]*[\d.]*[a-z]")
HARMLESS_MESSAGES = {
    "OperationalError": re.compile(
        r"no such table: \w+|connection timeout expired|connection failed: .*", re.DOTALL
    ),
    "ConnectionError": re.compile(r"Error -?\d+ connecting to [\w.:/-]+\. .*"),  # To Redis.
    "ImportError": re.compile(r"cannot import name '\w+' from '[\w.]+' \(.*\)"),
    "ModuleNotFoundError": re.compile(r"No module named '[\w.]+'"),
    "NameError": re.compile(r"name '\w+' is not defined"),
}

logger = logging.getLogger(__name__)


class TextFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        fields = _fields(record)
        line = f"{self.formatTime(record)} {record.levelname} {record.name}: {fields['message']}"
        if "route" in fields:
            line += f" ({fields['route']})"
        return f"{line}\n{fields.get('traceback', '')}".rstrip()


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return json.dumps(_fields(record))


def capture_the_rest() -> None:
    """Python itself prints these, messages and all."""

    def log_failure(failure: Any) -> None:
        if not isinstance(failure.exc_value, SystemExit):
            logger.error("Nothing caught this error", exc_info=failure.exc_value)

    threading.excepthook = sys.unraisablehook = log_failure


def _fields(record: logging.LogRecord) -> dict[str, Any]:
    fields = {
        "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
        "level": record.levelname,
        "logger": record.name,
        "message": _without_credentials(_message(record)),
        "place": f"{record.pathname}:{record.lineno}",
        "process": record.process,
    }
    # The pattern, since a path can hold a one-time link's token.
    if match := getattr(getattr(record, "request", None), "resolver_match", None):
        fields["route"] = f"/{match.route}"
    if record.exc_info and (error := record.exc_info[1]):
        fields["error"] = _summary(error)
        fields["traceback"] = "\n".join(_traceback(error, set()))
    return fields


def _message(record: logging.LogRecord) -> str:
    if not isinstance(record.msg, str):
        return _summary(record.msg) if isinstance(record.msg, BaseException) else WITHHELD
    if OWN_LOGGER.match(record.name):
        values: Any = record.args
        if isinstance(values, tuple):
            values = tuple(_Summary(v) if isinstance(v, BaseException) else v for v in values)
        try:
            return record.msg % values if values else record.msg
        except (TypeError, ValueError, KeyError):  # Logging would print the values to explain.
            return record.msg
    if record.name == "django.request" and (status := getattr(record, "status_code", None)):
        return f"A request ended with status {status}"
    if record.args:
        return PLACEHOLDER.sub(WITHHELD, record.msg)
    # A library may have put values into the text itself.
    return f"{WITHHELD} from {record.pathname}:{record.lineno}"


class _Summary:
    def __init__(self, error: BaseException) -> None:
        self.error = error

    def __repr__(self) -> str:
        """With the line of a drop-in tool that is at fault, since no traceback follows."""
        error = self.error
        places: list[tuple[str | None, int | None]] = [
            (frame.f_code.co_filename, line)
            for frame, line in traceback.walk_tb(error.__traceback__)
            if str(frame.f_globals.get("__name__")).startswith(DROP_IN)
        ]
        if isinstance(error, SyntaxError) and error.filename:
            places.append((error.filename, error.lineno))
        return _summary(error) + "".join(f" ({file}, line {line})" for file, line in places[-1:])


def _summary(error: BaseException) -> str:
    """Its type, and its code if it has one."""
    kind = type(error)
    name = f"{kind.__module__}.{kind.__qualname__}".removeprefix("builtins.")
    if (harmless := HARMLESS_MESSAGES.get(kind.__name__)) and harmless.fullmatch(str(error)):
        return f"{name}: {' '.join(str(error).split())}"
    if isinstance(error, OSError) and isinstance(error.errno, int) and 0 < error.errno < 2**16:
        return f"{name}: {os.strerror(error.errno)}"
    code = getattr(error, "sqlite_errorname", None) or getattr(error, "sqlstate", None)
    return f"{name}: {code}" if code else name


def _traceback(error: BaseException, seen: set[int]) -> Iterator[str]:
    """Without lines of source, in which a tool may hold its key."""
    seen.add(id(error))
    earlier = [error.__cause__ or (None if error.__suppress_context__ else error.__context__)]
    if isinstance(error, BaseExceptionGroup):
        earlier += error.exceptions
    for cause in earlier:
        if cause is not None and id(cause) not in seen and len(seen) < 20:
            yield from _traceback(cause, seen)
            yield "That led to this:"
    yield "Traceback (most recent call last):"
    for frame, line in traceback.walk_tb(error.__traceback__):
        yield f'  File "{frame.f_code.co_filename}", line {line}, in {frame.f_code.co_name}'
    yield _summary(error)


def _without_credentials(message: str) -> str:
    """Callboard's own lines can name an address, or quote what a server said."""
    for name, value in os.environ.items():
        if SECRET_VARIABLE.search(name) and len(value.strip()) >= 8:
            message = message.replace(value.strip(), WITHHELD)
    return re.sub(r"(?<=://)[^/\s]+(?=@)", WITHHELD, message)
