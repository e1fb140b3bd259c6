"""The rows of the search index."""

from django.db import models
from django.db.backends.base.base import BaseDatabaseWrapper

from conversations.models.chats import Conversation, Message


class TermsField(models.TextField[str, str]):
    """Terms parted by spaces, which PostgreSQL takes as a `tsvector` without parsing them again."""

    def db_type(self, connection: BaseDatabaseWrapper) -> str:
        return "tsvector" if connection.vendor == "postgresql" else "text"


class SearchEntry(models.Model):
    """The terms of a message, or without one, of a chat's title.

    On SQLite, triggers copy these rows to an FTS5 table. A migration that alters this model
    drops the triggers with the old table, and must create them again.
    """

    conversation = models.ForeignKey(Conversation, models.CASCADE, related_name="+", db_index=False)
    message = models.ForeignKey(Message, models.CASCADE, null=True, related_name="+")
    written_at = models.DateTimeField()
    terms = TermsField()

    class Meta:
        indexes = [models.Index(fields=["conversation", "message"])]

    def __str__(self) -> str:
        return f"Search entry {self.pk}"
