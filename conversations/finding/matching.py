"""Asking the database's full-text index."""

from collections.abc import Collection
from typing import NamedTuple
from uuid import UUID

from django.db import connection, transaction

from conversations.finding.terms import owned

_SQLITE = (
    # CROSS JOIN makes the index lead; otherwise it may be asked again for each entry of a chat.
    "conversations_search CROSS JOIN conversations_searchentry ON id = conversations_search.rowid"
    " WHERE conversations_search MATCH %s"
)
_POSTGRES = "conversations_searchentry WHERE terms @@ %s::tsquery"


class Candidate(NamedTuple):
    chat_id: UUID
    message_id: UUID | None  # None: the chat's title.


def candidates(
    user_id: int, prefixes: Collection[str], *, chat_id: UUID | None, offset: int, limit: int
) -> list[Candidate]:
    """Entries with a term for each prefix: titles first, then messages, the newest first."""
    # Terms hold no quotes, backslashes or spaces, so quoting them is enough.
    terms = [owned(prefix, user_id) for prefix in prefixes]
    is_postgres = connection.vendor == "postgresql"
    if is_postgres:
        source, values = _POSTGRES, [" & ".join(f"'{term}':*" for term in terms)]
    else:
        source, values = _SQLITE, [" AND ".join(f'"{term}"*' for term in terms)]
    if chat_id:
        source += " AND conversation_id = %s"
        values.append(chat_id.hex)
    statement = (
        f"SELECT conversation_id, message_id FROM {source}"
        " ORDER BY message_id IS NULL DESC, written_at DESC, id DESC LIMIT %s OFFSET %s"
    )
    with connection.cursor() as cursor:
        if is_postgres:
            with transaction.atomic():
                # For a common word the planner would unpack every entry's terms, which is slower.
                cursor.execute("SET LOCAL enable_seqscan = off")
                cursor.execute(statement, [*values, limit, offset])
        else:
            cursor.execute(statement, [*values, limit, offset])
        rows = cursor.fetchall()
    return [Candidate(UUID(str(chat)), message and UUID(str(message))) for chat, message in rows]
