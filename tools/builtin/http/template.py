"""An HTTP request with gaps for arguments, which can fill their own gap and nothing else."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote, unquote, urlencode

from tools.definition import Arguments, InvalidArguments, Schema
from tools.readable import as_text
from tools.schema import inline_references

GAP = re.compile(r"\{([^{}\s]+)\}")
URL = re.compile(r"(https?://[^/?#{}\s@\\]+)(/[^?#\s]*)?(?:\?([^#\s]*))?", re.IGNORECASE)
HEADER = re.compile(r"([\w!#$%&'*+.^`|~-]+):[ \t]*([ -~]*)", re.ASCII)
SECRETS = ("secret", "personal_secret")
PLACES = ("query", "body", "whole_body", "form")


@dataclass(frozen=True)
class Request:
    url: str
    headers: dict[str, str]
    body: bytes | None


class Template:
    """Raises ValueError, in words for an admin."""

    def __init__(self, method: str, url: str, headers: str, parameters: Any) -> None:
        if not (parts := URL.fullmatch(url.strip())):
            raise ValueError(
                "The URL must start with http:// or https:// and a host, with no spaces, "
                "no password, and no {gap} before its path."
            )
        self.origin, self.path, self.query = parts[1], parts[2] or "/", parts[3] or ""
        self.headers = dict(map(_header, filter(str.strip, headers.splitlines())))
        self.gaps = set(GAP.findall(" ".join([self.path, self.query, *self.headers.values()])))
        if not isinstance(parameters := parameters or {}, dict):
            raise ValueError("Write the parameters one a line, as name: description.")
        if set(SECRETS) & parameters.keys():
            raise ValueError("A parameter can't be named secret or personal_secret.")

        self.places: dict[str, str] = {}
        self.schema: Schema = {
            "type": "object",
            "properties": {},
            "required": [],
            "additionalProperties": False,
        }
        undeclared = sorted(self.gaps - {*SECRETS, *parameters})
        for name, declared in (parameters | dict.fromkeys(undeclared)).items():
            self._declare(name, declared, "query" if method in ("GET", "DELETE") else "body")
        self._check_schema()

    def fill(self, arguments: Arguments, secrets: Mapping[str, str]) -> Request:
        """Raises InvalidArguments."""
        values = {name: _text(value) for name, value in arguments.items()} | dict(secrets)
        path = "/".join(_segment(segment, values) for segment in self.path.split("/"))
        # A pair or a header whose optional argument was not given is left out.
        pairs = [_encoded(pair, values) for pair in self.query.split("&") if _has(pair, values)]
        query = "&".join(filter(None, [*pairs, _form(self._placed("query", arguments))]))
        headers = {}
        for name, text in self.headers.items():
            if _has(text, values):
                headers[name] = GAP.sub(lambda gap: values[gap[1]], text).strip()
                if not re.fullmatch("[ -~]*", headers[name]):
                    raise InvalidArguments(f"the header {name} takes one line of ASCII")
        media_type, body = self._body(arguments)
        if body is not None and "content-type" not in map(str.lower, headers):
            headers["Content-Type"] = media_type
        return Request(f"{self.origin}{path}{'?' if query else ''}{query}", headers, body)

    def _declare(self, name: str, declared: Any, usual_place: str) -> None:
        schema = dict(declared) if isinstance(declared, dict) else {"description": declared or ""}
        place = schema.pop("in", usual_place)
        if place not in PLACES:
            raise ValueError(f"{name}: `in` must be one of {', '.join(PLACES)}.")
        is_optional = schema.pop("optional", False) and name not in GAP.findall(self.path)
        if not schema.keys() & {"type", "anyOf", "oneOf", "allOf", "enum"}:
            schema["type"] = "string"
        self.schema["properties"][name] = schema
        self.schema["required"] += [] if is_optional else [name]
        self.places[name] = "gap" if name in self.gaps else place

    def _check_schema(self) -> None:
        import jsonschema

        if len({*self.places.values()} & {"body", "whole_body", "form"}) > 1:
            raise ValueError("Parameters can be in only one of body, whole_body and form.")
        try:
            jsonschema.Draft202012Validator.check_schema(self.schema)
            self.schema = inline_references(self.schema)
        except jsonschema.SchemaError as error:
            place = ".".join(map(str, list(error.path)[1:]))
            raise ValueError(f"Parameter {place}: {error.message[:200]}.") from None
        except TypeError as error:
            raise ValueError(f"Parameters: {error}.") from None

    def _placed(self, place: str, arguments: Arguments) -> Arguments:
        return {name: value for name, value in arguments.items() if self.places.get(name) == place}

    def _body(self, arguments: Arguments) -> tuple[str, bytes | None]:
        if "form" in self.places.values():
            form = _form(self._placed("form", arguments))
            return "application/x-www-form-urlencoded", form.encode()
        values = list(self._placed("whole_body", arguments).values())
        values += [self._placed("body", arguments)] if "body" in self.places.values() else []
        return "application/json", json.dumps(values[0]).encode() if values else None


def _header(line: str) -> tuple[str, str]:
    header = HEADER.fullmatch(line.strip())
    if header is None:
        raise ValueError("Write the headers one a line, as Name: value, in ASCII.")
    if header[1].lower() in ("host", "content-length", "transfer-encoding"):
        raise ValueError(f"The header {header[1]} is set by Callboard.")
    return header[1], header[2]


def _segment(segment: str, values: Mapping[str, str]) -> str:
    filled = _encoded(segment, values)
    # Some servers decode "%2F", even twice, or drop ";…", before they resolve dots.
    steps = re.split(r"[/\\;]", unquote(unquote(filled)))
    if GAP.search(segment) and (filled.strip(".") == "" or ".." in steps):
        raise InvalidArguments(f"{segment} can't be empty, or a step such as ..")
    return filled


def _encoded(text: str, values: Mapping[str, str]) -> str:
    return GAP.sub(lambda gap: quote(values[gap[1]], safe=""), text)


def _has(text: str, values: Mapping[str, str]) -> bool:
    return set(GAP.findall(text)) <= values.keys()


def _form(arguments: Arguments) -> str:
    listed = {k: v if isinstance(v, list) else [v] for k, v in arguments.items() if v is not None}
    return urlencode(
        [(k, _text(v)) for k, values in listed.items() for v in values], quote_via=quote
    )


def _text(value: Any) -> str:
    return ",".join(map(_text, value)) if isinstance(value, list) else as_text(value)
