"""mcp.json in the data folder: the servers that Callboard starts as commands."""

import difflib
import json
import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pydantic
from django.conf import settings

from tools.mcp.data_guard import exposes_data_folder
from tools.mcp.targets import Target

MAX_BYTES = 1_000_000
MAX_NAME = 100
HAS_URL = "Add a server that has a URL in the admin, under MCP servers."
SECTIONS = ("mcpServers", "servers")  # The second is VS Code's.
TOKEN = re.compile(r'//.*|/\*(?s:.*?)\*/|("(?:\\.|[^"\\])*")|[{}\[\]:\n]')
VARIABLE = re.compile(r"\$\{(?:env:)?([^{}]*?)(?::-([^{}]*))?\}")
OWN_VARIABLE = re.compile("CALLBOARD_.*|DATABASE_URL|REDIS_URL", re.IGNORECASE)

Keys = tuple[str, ...]


@dataclass(frozen=True)
class Mistake:
    message: str
    line: int = 1

    def __str__(self) -> str:
        return f"mcp.json, line {self.line}: {self.message}"


@dataclass(frozen=True)
class Config:
    servers: dict[str, Target | Mistake] = field(default_factory=dict)
    """A mistake in one entry leaves the others working."""
    mistake: Mistake | None = None
    """One that keeps the whole file from being read."""

    @property
    def misplaced(self) -> dict[str, Mistake]:
        """Entries that belong in the admin, and so must leave their names free."""
        mistakes = {name: each for name, each in self.servers.items() if isinstance(each, Mistake)}
        return {name: each for name, each in mistakes.items() if each.message == HAS_URL}


class Misread(Exception):
    def __init__(self, message: str, *keys: str, line: int | None = None) -> None:
        self.message, self.keys, self.line = message, keys, line

    def placed(self, lines: dict[Keys, int], *above: str) -> Mistake:
        keys = (*above, *self.keys)
        nearest = (lines[keys[:n]] for n in range(len(keys), 0, -1) if keys[:n] in lines)
        return Mistake(self.message, self.line or next(nearest, 1))


class Entry(pydantic.BaseModel, coerce_numbers_to_str=True):
    command: str = pydantic.Field(min_length=1)
    args: list[str] = []
    env: dict[str, str | bool] = {}
    cwd: str | None = None
    disabled: bool = False


def path() -> Path:
    return Path(settings.DATA_DIR) / "mcp.json"


def read() -> Config:
    try:
        with path().open("rb") as file:
            return parse(file.read(MAX_BYTES + 1))
    except FileNotFoundError:
        return Config()
    except OSError as error:
        return Config(mistake=Mistake(f"The file can't be read: {error.strerror}."))


def parse(data: bytes) -> Config:
    lines: dict[Keys, int] = {}
    try:
        text = _decode(data)
        document = _load(text)
        lines = _key_lines(text)
        section = _section(document)
    except Misread as error:
        return Config(mistake=error.placed(lines))
    servers: dict[str, Target | Mistake] = {}
    for name, entry in document.get(section, {}).items():
        if not (0 < len(name) <= MAX_NAME and name.isprintable()):
            misnamed = Misread(f"A server's name must be 1 to {MAX_NAME} visible characters.")
            return Config(mistake=misnamed.placed(lines, section, name))
        try:
            if not (isinstance(entry, dict) and entry.get("disabled") is True):
                servers[name] = _target(entry)
        except Misread as error:
            servers[name] = error.placed(lines, section, name)
    return Config(servers)


def _decode(data: bytes) -> str:
    from tools import documents  # It loads YAML, which a site without this file may never need.

    if len(data) > MAX_BYTES:
        raise Misread(f"The file is larger than {MAX_BYTES:,} bytes.")
    try:
        return re.sub("\r\n?", "\n", documents.decode(data))
    except documents.NotText as error:
        raise Misread(
            "This is not Unicode text. Save the file as UTF-8.", line=error.line
        ) from None


def _load(text: str) -> Any:
    import rapidjson

    if not text.strip():
        return {}
    try:
        return rapidjson.loads(
            text, parse_mode=rapidjson.PM_COMMENTS | rapidjson.PM_TRAILING_COMMAS
        )
    except (ValueError, RecursionError) as error:
        found = re.search(r"offset (\d+): (.*)", str(error))
        offset, message = (int(found[1]), found[2]) if found else (0, "This is not JSON.")
        if "escape" in message:
            message += r" Write each \ of a path as \\."
        raise Misread(message, line=text.encode().count(b"\n", 0, offset) + 1) from None


def _key_lines(text: str) -> dict[Keys, int]:
    """The line of each key in a document that is known to be well formed."""
    lines: dict[Keys, int] = {}
    keys: list[str] = []
    line, last_string = 1, '""'
    for token in TOKEN.finditer(text):
        line += token[0].count("\n")
        last_string = token[1] or last_string
        if token[0] in "{[":
            keys.append(f"element at {token.start()}")
        elif token[0] in "}]":
            keys.pop()
        elif token[0] == ":":
            keys[-1] = json.loads(last_string)
            # Deeper levels and other sections are not read.
            if len(keys) <= 4 and keys[0] in SECTIONS and tuple(keys) in lines:
                raise Misread(f"“{keys[-1]}” is given twice.", line=line)
            lines[tuple(keys[:5])] = line
    return lines


def _section(document: Any) -> str:
    found = [key for key in SECTIONS if key in document] if isinstance(document, dict) else []
    if len(found) > 1:
        raise Misread("Put all the servers under “mcpServers”.", found[1])
    if document != {} and not (found and isinstance(document[found[0]], dict)):
        raise Misread('It should read {"mcpServers": {"NAME": {"command": …}}}.', *found)
    return found[0] if found else SECTIONS[0]


def _target(written: Any) -> Target:
    if not isinstance(written, dict):
        raise Misread('A server should read {"command": …, "args": […]}.')
    # Other programs keep settings of their own here, so only a likely slip is refused.
    for key in written:
        if key in ("url", "serverUrl", "httpUrl"):
            raise Misread(HAS_URL, key)
        if key == "envFile":
            raise Misread("“envFile” is not read. Give the variables under “env”.", key)
        meant = difflib.get_close_matches(key.lower(), Entry.model_fields, 1, 0.8)
        if meant and key not in Entry.model_fields:
            raise Misread(f"“{key}” is not known. Did you mean “{meant[0]}”?", key)
    try:
        entry = Entry.model_validate(written)
    except pydantic.ValidationError as error:
        first = error.errors()[0]
        keys = [str(key) for key in first["loc"][:2]]
        raise Misread(f"{'.'.join(keys)}: {first['msg']}.", *keys) from None

    expanded: dict[str, str] = {}
    cwd = entry.cwd and _given(entry.cwd, None, expanded, "cwd")
    env = {
        name: _given(
            value if isinstance(value, str) else json.dumps(value), cwd, expanded, "env", name
        )
        for name, value in entry.env.items()
    }
    args = tuple(_given(argument, cwd, expanded, "args") for argument in entry.args)
    command = os.path.expanduser(_expand(entry.command, expanded, "command"))  # noqa: PTH111
    return Target(command=command, args=args, cwd=cwd or None, values=env, expanded=expanded)


def _given(text: str, cwd: str | None, expanded: dict[str, str], *keys: str) -> str:
    text = _expand(text, expanded, *keys)
    # Every server is given these two in any case.
    if keys not in (("env", "HOME"), ("env", "PATH")) and exposes_data_folder(text, cwd):
        raise Misread(
            f"“{keys[-1]}” has a path that contains Callboard's data folder, or lies inside it. "
            "The server could read every chat and secret there. Give it another folder.",
            *keys,
        )
    return text


def _expand(text: str, expanded: dict[str, str], *keys: str) -> str:
    def value_of(found: re.Match[str]) -> str:
        name, default = found.groups()
        if OWN_VARIABLE.fullmatch(name):
            raise Misread(f"{name} is Callboard's own, and is not passed to a server.", *keys)
        value = os.environ.get(name, default)
        if value is None:
            raise Misread(f"{name} is not a variable in Callboard's environment.", *keys)
        return expanded.setdefault(name, value)

    return VARIABLE.sub(value_of, text)
