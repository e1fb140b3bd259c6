"""One row's HTTP tool: its schema, its request, and the part of the reply to keep."""

import json
from dataclasses import replace
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import jmespath
from jmespath.exceptions import JMESPathError

from tools import documents, outbound
from tools.builtin.http.template import SECRETS, Template
from tools.definition import Arguments, Image, InvalidArguments, Tool, ToolError
from tools.executor import UNKNOWN_OUTCOME
from tools.secrets import redact
from tools.validation import schema_binder

if TYPE_CHECKING:
    from tools.builtin.http import HttpSettings

SERVICE = "The service"
ERROR_CHARACTERS = 100_000


def template_of(settings: "HttpSettings") -> Template:
    """Raises ValueError."""
    return _template(settings.method, settings.url, settings.headers, settings.parameters)


@lru_cache(maxsize=4096)
def _template(method: str, url: str, headers: str, parameters: str) -> Template:
    try:
        return Template(method, url, headers, documents.read(parameters))
    except documents.DocumentError as error:
        raise ValueError(f"Parameters: {error}") from None


def row_tool(tool: Tool, settings: "HttpSettings") -> Tool:
    template = template_of(settings)
    validate = schema_binder(template.schema)

    def bind(arguments: Arguments) -> dict[str, Any]:
        template.fill(validate(arguments), dict.fromkeys(SECRETS, "secret"))
        return {"arguments": arguments}

    return replace(
        tool,
        description=f"{settings.method} {template.path}",
        parameters=template.schema,
        read_only=settings.only_reads,
        bind=bind,
        uses_personal_secrets="personal_secret" in template.gaps,
    )


async def call(settings: "HttpSettings", arguments: Arguments) -> Any:
    template = template_of(settings)
    secrets = {name: getattr(settings, name).get_secret_value() for name in SECRETS}
    if "secret" in template.gaps and not secrets["secret"]:
        raise ToolError("An admin must enter this tool's secret.")
    try:
        request = template.fill(arguments, secrets)
    except InvalidArguments:
        raise ToolError("A secret that goes in a header must be one line of ASCII.") from None
    try:
        # The row's own timeout applies.
        reply = await outbound.send(
            settings.method,
            request.url,
            service=SERVICE,
            headers=request.headers,
            body=request.body,
            seconds=None,
        )
    except ToolError as error:
        if settings.only_reads or isinstance(error, outbound.NotSent):
            raise
        raise ToolError(f"{error} {UNKNOWN_OUTCOME}") from None
    if reply.status >= 300:
        raise ToolError(_failure(reply, settings))
    if reply.media_type.startswith("image/"):
        return Image(reply.body, reply.media_type)
    # Wiped first, since an expression could spell a secret in a way that is not recognised.
    text = redact(reply.text, secrets.values())
    return _kept(text, settings.keep) if reply.body else f"Done (HTTP {reply.status})."


def _failure(reply: outbound.Reply, settings: "HttpSettings") -> str:
    may_have_acted = not settings.only_reads and not 400 <= reply.status < 500
    said = "Redirects are not followed." if reply.redirect else reply.text[:ERROR_CHARACTERS]
    warning = f" {UNKNOWN_OUTCOME}" if may_have_acted else ""
    return f"{SERVICE} answered HTTP {reply.status}.{warning} {said}".strip()


def _kept(text: str, expression: str) -> Any:
    if not expression:
        return text
    try:
        kept = jmespath.search(expression, json.loads(text))
    except (ValueError, RecursionError, JMESPathError):
        raise ToolError(
            f"The request was made, but its reply is not JSON with {expression}."
        ) from None
    return "The request was made, and its reply has nothing there." if kept is None else kept
