"""Searching the web, and reading a page."""

import asyncio
import json
import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic import BaseModel, Field

from tools import ToolContext, ToolError, tool
from tools.definition import Arguments
from tools.signature import with_options

if TYPE_CHECKING:
    from tools.executor import Caller

PAGE_TEXT = Path(__file__).with_name("page_text.py")
PAGE_SECONDS = 10
SEARCH = "The search service"
SCHEME = re.compile(r"\Ahttps?://", re.IGNORECASE)
TEXT_TYPES = re.compile(r"text/.*|application/(.*\+)?(json|xml)")


class SearchSettings(BaseModel):
    searxng_url: str = Field(
        pattern=r"^https?://[^\s?#]+$",
        description="Your own SearXNG, with json among its search.formats.",
    )
    results: int = Field(5, ge=1, le=20, description="How many to give the model.")


@tool(read_only=True, settings=SearchSettings)
async def web_search(context: ToolContext, query: str) -> dict[str, Any] | str:
    """Search the web."""
    from tools import outbound

    settings: SearchSettings = context.settings
    # To SearXNG, a word that starts with "!" picks another engine or redirects to it.
    words = " ".join(filter(None, (word.lstrip("!") for word in query.split())))
    if not words:
        raise ToolError("Say what to search for.")
    url = f"{settings.searxng_url.rstrip('/').removesuffix('/search')}/search"
    reply = await outbound.get(url, service=SEARCH, query={"q": words, "format": "json"})
    if reply.status == 403:
        raise ToolError(f"{SEARCH} refuses JSON. An admin must add it to its search.formats.")
    if reply.status != 200:
        raise ToolError(f"{SEARCH} answered HTTP {reply.status}.")
    try:
        found = json.loads(reply.body)
        results = [
            {
                "title": r.get("title", ""),
                "url": r["url"],
                "content": (r.get("content") or "")[:500],
            }
            for r in found["results"]
            if r.get("url")
        ]
    except (ValueError, KeyError, TypeError, AttributeError):
        raise ToolError(f"{SEARCH} did not answer as SearXNG does.") from None
    if not results and found.get("unresponsive_engines"):
        raise ToolError(f"{SEARCH} got no answer from its engines. Try again later.")
    return {"results": results[: settings.results]} if results else "Nothing was found."


def is_made_up(arguments: Arguments, caller: "Caller") -> bool:
    """A URL that a model composed can carry the chat's content away, so the user must see it."""
    from tools.models import ToolCall

    wanted = _comparable(arguments["url"])
    words = (word for message in caller.messages for word in re.split(r"[\s<>\"`]+|\]\(", message))
    for word in words:
        word = word.lstrip("([*'")
        if wanted in map(_comparable, (word, word.rstrip(".,;:!?"), word.rstrip(".,;:!?)]*'"))):
            return False
    searches = ToolCall.objects.filter(
        chat_id=caller.chat_id, tool__callable_name="web_search", result__startswith="{"
    )
    return caller.chat_id is None or not any(
        _comparable(result["url"]) == wanted
        for text in searches.values_list("result", flat=True)
        for result in json.loads(text)["results"]
    )


def _comparable(url: str) -> str:
    """Apart from its scheme and a last slash, the URL must be the same to the letter."""
    return SCHEME.sub("", url.strip()).removesuffix("/")


@with_options(needs_approval_for=is_made_up)
@tool(read_only=True)
async def fetch_url(url: str) -> dict[str, str]:
    """Read the text of a web page."""
    from tools import isolated, outbound

    url = url.strip() if "://" in url.partition("?")[0] else f"https://{url.strip()}"
    reply = await outbound.get_public(url, max_bytes=4_000_000)
    if reply.status != 200:
        raise ToolError(f"The site answered HTTP {reply.status}.")
    if "html" in reply.media_type or not reply.media_type:
        try:
            title, text = await asyncio.to_thread(
                isolated.run_script, PAGE_TEXT, reply.charset, reply.body, seconds=PAGE_SECONDS
            )
        except TimeoutError:
            raise ToolError("The page is too tangled to read.") from None
    elif TEXT_TYPES.fullmatch(reply.media_type):
        title, text = "", reply.text
    else:
        raise ToolError(f"That is not a page of text, but {reply.media_type[:100]}.")
    if not text.strip():
        raise ToolError("The page has no text. It may need a browser to show any.")
    return {"title": title, "url": url, "content": text}
