"""The operations of an OpenAPI 3 or Swagger 2 document, as the settings of HTTP tools."""

import contextlib
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from tools import documents
from tools.definition import Schema
from tools.documents import DocumentError
from tools.schema import inline_references, look_up, map_children, merge_all_of

MAX_BYTES = 20_000_000
METHODS = ("get", "post", "put", "patch", "delete")
FORM = "application/x-www-form-urlencoded"
LANDMARK = re.compile(
    r"""(?:^\s*|["'])(paths|/[^"'\s]*)["']?\s*:(?=\s|\{|$)|\$ref["']?\s*:\s*["']?([^"'\s]+)"""
)
# What describes a value. Examples and vendors' extensions would only cost tokens.
KEYWORDS = {
    *("type", "description", "enum", "const", "default", "format", "pattern", "items"),
    *("properties", "required", "additionalProperties", "anyOf", "oneOf"),
    *("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"),
    *("minLength", "maxLength", "minItems", "maxItems"),
}


@dataclass
class Operation:
    method: str
    path: str
    """With any query that its parameters need. It follows the base URL."""
    name: str
    description: str = ""
    parameters: dict[str, Schema] = field(default_factory=dict)
    headers: list[str] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)
    """Optional parameters whose style is not supported."""
    place: str = field(default="", compare=False)
    """Its line in the document, to go before a problem."""
    problem: str = ""


class Document:
    def __init__(self, data: bytes) -> None:
        if len(data) > MAX_BYTES:
            raise DocumentError(f"It is larger than {MAX_BYTES // 1_000_000} MB.")
        self.text = documents.decode(data)
        self.root = root = documents.read(self.text)
        if not isinstance(root, dict) or not root.keys() & {"openapi", "swagger"}:
            raise DocumentError("It is not an OpenAPI document: it has no `openapi` field.")
        if not isinstance(root.get("paths"), dict):
            raise DocumentError(f"{self._place('paths')}`paths` must list the API's paths.")

    @property
    def base_url(self) -> str:
        match self.root:
            case {"servers": [{"url": str(url)} as server, *_]}:
                variables = server.get("variables")
                for name, variable in variables.items() if isinstance(variables, dict) else ():
                    default = variable.get("default") if isinstance(variable, dict) else ""
                    url = url.replace(f"{{{name}}}", str(default))
                return url
            case {"host": str(host)}:
                scheme = "http" if self.root.get("schemes") == ["http"] else "https"
                return f"{scheme}://{host}{self.root.get('basePath', '')}"
        return ""

    def operations(self) -> Iterator[Operation]:
        """One that can't be a tool comes with the reason, and the rest are not held up."""
        for path, item in self.root["paths"].items():
            if path.startswith("x-"):
                continue
            operation = Operation("", path, "")
            with self._noting_problems(operation):
                item = self._resolved(item)
                methods = [method for method in METHODS if method in item]
            if operation.problem:
                yield operation
                continue
            for method in methods:
                operation = Operation(method.upper(), path, tool_name(f"{method} {path}"))
                operation.place = self._place(path)
                with self._noting_problems(operation):
                    self._describe(operation, item, item[method])
                yield operation

    @contextlib.contextmanager
    def _noting_problems(self, operation: Operation) -> Iterator[None]:
        path = operation.path
        try:
            yield
        except (AttributeError, KeyError, TypeError, ValueError, RecursionError) as error:
            reference = re.search(r"refers to (\S+),", str(error))
            is_ours = reference or type(error) is ValueError or "expands" in str(error)
            cause = str(error) if is_ours else "it is not laid out as OpenAPI requires"
            cause = f"it lacks the field {error}" if isinstance(error, KeyError) else cause
            operation.problem = f"{self._place(reference[1] if reference else path)}{cause}."

    def _describe(self, operation: Operation, item: dict[str, Any], spec: dict[str, Any]) -> None:
        operation.name = tool_name(str(spec.get("operationId", ""))) or operation.name
        words = str(spec.get("summary") or spec.get("description") or "")
        operation.description = " ".join(words.split())[:1000]
        if (spec.get("servers") or item.get("servers")) not in (None, [], self.root.get("servers")):
            raise ValueError("it has a server of its own; add it by hand")
        self._add_authorization(operation, spec.get("security", self.root.get("security")))
        given = map(self._resolved, [*item.get("parameters", ()), *spec.get("parameters", ())])
        for each in {(each["in"], each["name"]): each for each in given}.values():
            self._add_parameter(operation, each)
        if operation.method != "GET" and (body := self._resolved(spec.get("requestBody", {}))):
            kinds = body["content"]
            kind = next((k for k in kinds if "json" in k or k == "*/*"), FORM)
            if kind not in kinds:
                raise ValueError(f"its body is {', '.join(kinds)}, and not JSON or a form")
            schema = kinds[kind].get("schema", {"type": "object"})
            self._add_body(operation, schema, "form" if kind == FORM else "body")
            if kind.endswith("+json") and "*" not in kind:
                operation.headers.append(f"Content-Type: {kind}")

    def _add_parameter(self, operation: Operation, spec: dict[str, Any]) -> None:
        name, place = str(spec["name"]), spec["in"]
        if place == "body":
            return self._add_body(operation, spec["schema"], "body")
        if spec.get("type") == "file" or (place == "cookie" and spec.get("required")):
            raise ValueError(f"its parameter {name} is a file or a cookie")
        keys = f"{operation.path} {operation.headers}".lower()
        is_key = re.search(rf"[?&']{re.escape(name.lower())}(=|: )\{{secret\}}", keys)
        if place == "cookie" or is_key or (place == "header" and name.lower() == "authorization"):
            return None
        style = spec.get("style", spec.get("collectionFormat"))
        is_object = (
            place == "query" and self._schema(spec.get("schema", {})).get("type") == "object"
        )
        if is_object or style not in (None, "form", "simple", "csv", "multi"):
            if spec.get("required"):
                raise ValueError(
                    f"its parameter {name} is written in a style that is not supported"
                )
            operation.left_out.append(name)
            return None
        own = spec.get("schema", {key: spec[key] for key in spec if key != "required"})
        schema = self._schema(own | {"description": spec.get("description", "")})
        is_joined = spec.get("explode") is False or (
            "swagger" in self.root and spec.get("collectionFormat", "csv") == "csv"
        )
        if place == "header":
            operation.headers.append(f"{name}: {{{name}}}")
        elif place == "query" and is_joined and schema.get("type") == "array":
            operation.path += f"{'&' if '?' in operation.path else '?'}{name}={{{name}}}"
        elif place != "path":
            schema["in"] = "form" if place == "formData" else "query"
        return _add(operation, name, schema, required=spec.get("required", place == "path"))

    def _add_body(self, operation: Operation, spec: Schema, place: str) -> None:
        schema = self._schema(spec)
        fields = schema.get("properties", {})
        if fields and not fields.keys() & operation.parameters.keys():
            for name, child in fields.items():
                required = name in schema.get("required", ())
                _add(operation, name, child | {"in": place}, required=required)
        elif place == "form":
            raise ValueError("its form has no fields, or one named as another parameter is")
        else:
            _add(
                operation, "body", {"type": "object"} | schema | {"in": "whole_body"}, required=True
            )

    def _add_authorization(self, operation: Operation, needs: Any) -> None:
        components = self.root.get("components", {})
        schemes = components.get("securitySchemes") or self.root.get("securityDefinitions", {})
        choices = sorted(filter(None, needs or ()), key=len)
        if choices and len(choices[0]) > 1:
            raise ValueError("it needs several keys at once")
        for name in choices[0] if choices else ():
            match self._resolved(schemes[name]):
                case {"type": "apiKey", "in": "query", "name": key}:
                    operation.path += f"{'&' if '?' in operation.path else '?'}{key}={{secret}}"
                case {"type": "apiKey", "in": "cookie", "name": key}:
                    operation.headers.append(f"Cookie: {key}={{secret}}")
                case {"type": "apiKey", "name": key}:
                    operation.headers.append(f"{key}: {{secret}}")
                case {"type": "basic"} | {"scheme": "basic" | "Basic"}:
                    operation.headers.append("Authorization: Basic {secret}")
                case _:
                    operation.headers.append("Authorization: Bearer {secret}")

    def _schema(self, spec: Schema) -> Schema:
        return _as_json_schema(inline_references(spec, within=self.root))

    def _resolved(self, spec: Any) -> Any:
        return self._resolved(look_up(self.root, spec["$ref"])) if "$ref" in spec else spec

    def _place(self, words: str) -> str:
        return f"Line {self._lines[words]}: " if words in self._lines else ""

    @cached_property
    def _lines(self) -> dict[str, int]:
        """The first line of `paths`, of each path and of each reference."""
        lines: dict[str, int] = {}
        for number, line in enumerate(re.split(r"\r\n?|\n", self.text), 1):
            for key, reference in LANDMARK.findall(line):
                lines.setdefault(key or reference, number)
        return lines


def _add(operation: Operation, name: str, schema: Schema, *, required: bool) -> None:
    if name in operation.parameters:
        raise ValueError(f"it has two parameters named {name}")
    operation.parameters[name] = schema if required else schema | {"optional": True}


def _as_json_schema(schema: Schema) -> Schema:
    """OpenAPI's dialect as plain JSON Schema, less the fields that only a server sets."""
    schema = merge_all_of(schema)
    fields = schema.get("properties", {})
    writable = {name: child for name, child in fields.items() if not child.get("readOnly")}
    if fields:
        required = [
            name for name in schema.get("required", ()) if name in writable or name not in fields
        ]
        schema = {"type": "object"} | schema | {"properties": writable, "required": required}
    schema = map_children(schema, _as_json_schema)
    for bound in ("Minimum", "Maximum"):
        if isinstance(is_exclusive := schema.get(f"exclusive{bound}"), bool):
            schema[f"exclusive{bound}"] = schema.pop(bound.lower(), None) if is_exclusive else None
    try:
        re.compile(schema.get("pattern", ""))
    except re.error:  # Such as \p{L}. The service checks it in any case.
        del schema["pattern"]
    if schema.get("nullable") and isinstance(schema.get("type"), str):
        schema["type"] = [schema["type"], "null"]
    return {k: v for k, v in schema.items() if k in KEYWORDS and v not in (None, "", [])}


def tool_name(words: str) -> str:
    return re.sub(r"^[^A-Za-z]+|_+$", "", re.sub(r"[^A-Za-z0-9]+", "_", words))[:64]
