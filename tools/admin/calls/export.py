"""The call log as a download, in flat memory."""

import io
import json
from collections.abc import AsyncIterator, Iterable
from datetime import datetime
from itertools import islice
from typing import Any

from asgiref.sync import sync_to_async
from django.db.models import Case, Q, QuerySet, TextField, Value, When
from django.http import StreamingHttpResponse
from django.utils import timezone

from tools import spreadsheet
from tools.admin.calls.privacy import PRIVATE_COLUMNS
from tools.models import ToolCall

COLUMNS = [
    *("created_at", "id", "username", "tool_name", "model", "interface", "status", "approval"),
    *("duration_ms", "prompt_tokens", "reply_tokens", "sent_name", "sent_arguments", "arguments"),
    *("repairs", "result", "error", "traceback", "image_count", "is_private"),
    *("chat_id", "turn_id", "replay_of", "api_key"),
]
MEDIA_TYPES = {"csv": "text/csv; charset=utf-8", "jsonl": "application/jsonl; charset=utf-8"}
WITHHELD = "[private]"
BATCH_ROWS = 2000
BATCH_CHARACTERS = 2_000_000
# Few, since one result can be a million characters.
FETCHED_ROWS = 50


def download(
    calls: QuerySet[ToolCall], latest: datetime | None, readable: Q, kind: str
) -> StreamingHttpResponse:
    """Newest first, from `latest` on.

    That bound comes apart from `calls` because each batch replaces it. Given two, SQLite may
    start every batch from the wrong one.
    """
    columns = [
        Case(When(readable, then=name), default=Value(WITHHELD), output_field=TextField())
        if readable and name in PRIVATE_COLUMNS
        else name
        for name in COLUMNS
    ]
    rows = calls.order_by("-created_at", "-pk").values_list(*columns)

    # Django would read a plain iterator to its end before sending any of it.
    async def chunks() -> AsyncIterator[str]:
        if kind == "csv":
            yield spreadsheet.START + spreadsheet.lines([COLUMNS])
        rest: Q | None = Q(created_at__lte=latest) if latest else Q()
        while rest is not None:
            text, rest = await sync_to_async(_batch)(rows.filter(rest), kind)
            yield text

    headers = {
        "Content-Disposition": f'attachment; filename="calls-{timezone.localdate()}.{kind}"',
        # Django's middleware would gzip each chunk by itself, and browsers stop after the first.
        "Content-Encoding": "identity",
        "X-Accel-Buffering": "no",
    }
    return StreamingHttpResponse(chunks(), MEDIA_TYPES[kind], headers=headers)


def _batch(rows: QuerySet[Any, Any], kind: str) -> tuple[str, Q | None]:
    """The first rows as text, and what selects those after them."""
    write = spreadsheet.lines if kind == "csv" else _json_lines
    found, text, count = rows[:BATCH_ROWS].iterator(FETCHED_ROWS), io.StringIO(), 0
    while fetched := list(islice(found, FETCHED_ROWS)):
        text.write(write((time.isoformat(), *rest) for time, *rest in fetched))
        count += len(fetched)
        if count == BATCH_ROWS or text.tell() >= BATCH_CHARACTERS:
            time, pk, *_ = fetched[-1]
            return text.getvalue(), Q(created_at__lte=time) & ~Q(created_at=time, pk__gte=pk)
    return text.getvalue(), None


def _json_lines(rows: Iterable[Iterable[object]]) -> str:
    encode = json.JSONEncoder(default=str).encode
    return "".join(encode(dict(zip(COLUMNS, row, strict=True))) + "\n" for row in rows)
