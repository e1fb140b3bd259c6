"""What the people of a run did and saw, and what the database holds."""

import json
import time
from collections import Counter, defaultdict
from dataclasses import dataclass, field

from conversations.markdown import render_markdown
from tests.conversations.markdown.client import parse
from tests.faults.page import Seen, outline

PATH = """
    SELECT message.id, message.text, turn.status, part.kind, part.text, call.id, call.status
    FROM conversations_message message
    LEFT JOIN conversations_turn turn ON turn.reply_id = message.id
    LEFT JOIN conversations_part part ON part.message_id = message.id
    LEFT JOIN tools_toolcall call ON call.id = part.call_id
    WHERE message.conversation_id = ? AND message.is_on_path
    ORDER BY message.depth, part.position
"""
TEXT = (
    "SELECT text FROM conversations_part WHERE message_id = ? AND kind = 'text' ORDER BY position"
)


@dataclass(frozen=True)
class Ending:
    """A reply that ended early, and how much of it was stored before anyone went on with it."""

    reply_id: str
    sent: list
    """When the model sent each token, and the reply's length by then."""
    stored_length: int
    noticed_at: float = field(default_factory=time.monotonic)


@dataclass
class Journal:
    slack: float = 0
    """Seconds by which a starved machine may be late in saving a reply."""
    accepted: dict = field(default_factory=dict)
    """The text of each message that got an `ok`, by id."""
    approved: set = field(default_factory=set)
    """The calls whose approval got an `ok`."""
    finished: dict = field(default_factory=dict)
    """What the model meant each reply that a page showed as done to say, by id."""
    endings: list = field(default_factory=list)
    last_views: list = field(default_factory=list)
    """For each tab as it was closed: what it showed, and what the database held."""
    kills: list = field(default_factory=list)
    outages: list = field(default_factory=list)
    """When the database began and ceased to refuse writes."""
    refusals: Counter = field(default_factory=Counter)
    errors: list = field(default_factory=list)
    counts: Counter = field(default_factory=Counter)
    tabs: list = field(default_factory=list)
    """Those that are open."""
    answers_to_lose: list = field(default_factory=list)
    """An event for each, which is set by the tab that sends an action and then drops."""


@dataclass(frozen=True)
class Call:
    id: str
    key: str
    tool: str
    status: str
    approval: str
    error: str


@dataclass
class Stored:
    """What is left once a run has ended."""

    messages: dict
    replies: dict
    turns: dict
    calls: list
    ledger: list

    @classmethod
    async def read(cls, cluster):
        sql, replies = cluster.sql, defaultdict(str)
        messages = await sql("SELECT id, text FROM conversations_message WHERE role = 'user'")
        parts = "SELECT message_id, text FROM conversations_part WHERE kind = 'text'"
        for reply_id, text in await sql(f"{parts} ORDER BY position"):
            replies[reply_id] += text
        turns = await sql("SELECT reply_id, status FROM conversations_turn")
        calls = await sql(
            "SELECT id, sent_arguments, tool_name, status, approval, error FROM tools_toolcall"
        )
        calls = [Call(pk, json.loads(sent)["key"], *rest) for pk, sent, *rest in calls]
        return cls(dict(messages), replies, dict(turns), calls, cluster.ledger)


async def stored_text(cluster, reply_id):
    return "".join(text for (text,) in await cluster.sql(TEXT, reply_id))


async def stored_view(cluster, chat_id):
    """What a page should show."""
    parts, statuses = defaultdict(list), {}
    for pk, asked, status, kind, text, call_id, call_status in await cluster.sql(PATH, chat_id):
        statuses[pk] = "running" if status == "queued" else status or ""
        if call_id:
            parts[pk].append((call_id, call_status))
        elif kind == "text":
            parts[pk].append(outline(parse(render_markdown(text))))
        elif asked or text:
            parts[pk].append(asked or text)
    return [Seen(pk, status, tuple(parts[pk])) for pk, status in statuses.items()]
