"""Older versions of Open WebUI keep thinking and calls as `<details>` tags in a reply's text."""

import html
import json
import re

from conversations.transfer.records import PartRecord, stored_text

_OPENING = re.compile(
    r'<details\s+type="(tool_calls|reasoning|code_interpreter)"((?:\s+\w+="[^"]*")*)\s*>'
)
_CLOSING = "</details>"
_ATTRIBUTE = re.compile(r'(\w+)="([^"]*)"')
_QUOTE_MARK = re.compile(r"^> ?", re.MULTILINE)
_FENCE = re.compile(r"^ {0,3}```", re.MULTILINE)


def split(content: str) -> list[PartRecord]:
    parts = []
    text_start = searched = fences = 0
    while opening := _OPENING.search(content, searched):
        fences += len(_FENCE.findall(content, searched, opening.start()))
        searched = opening.end()
        # Inside a code block it is something that the model wrote about. The interpreter's own
        # tag follows a fence that was left open.
        if fences % 2 and opening[1] != "code_interpreter":
            continue
        end = content.find(_CLOSING, searched)
        end = len(content) if end < 0 else end
        parts += _text(content[text_start : opening.start()].strip())
        attributes = {key: html.unescape(value) for key, value in _ATTRIBUTE.findall(opening[2])}
        body = content[searched:end].split("</summary>", 1)[-1]
        parts += _block(opening[1], attributes, html.unescape(body).strip())
        text_start = searched = end + len(_CLOSING)
        fences = 0
    return parts + _text(content[text_start:].strip() if text_start else content)


def _text(text: str) -> list[PartRecord]:
    return [PartRecord(kind="text", text=text)] if text else []


def _block(kind: str, attributes: dict[str, str], body: str) -> list[PartRecord]:
    if kind == "reasoning":
        return [PartRecord(kind="thinking", text=_QUOTE_MARK.sub("", body))] if body else []
    if kind == "code_interpreter":
        name, arguments, result = kind, body, attributes.get("output", "")
    else:
        name = attributes.get("name", "tool")
        arguments = attributes.get("arguments") or attributes.get("content", "")
        result = attributes.get("result") or attributes.get("results") or body
    return [PartRecord(kind="call", name=name, arguments=_plain(arguments), result=_plain(result))]


def _plain(text: str) -> str:
    """A text is stored as a JSON string, even one that holds JSON itself."""
    try:
        return stored_text(json.loads(text)) if text.startswith('"') else text
    except ValueError:
        return text
