"""Chats, their messages, and the turns that write replies."""

import uuid

from django.contrib.auth.models import User
from django.db import models
from django.db.models import Q
from django.utils import timezone

from conversations.models.lease import LIVE, Lease
from conversations.models.personal import Assistant, Folder
from tools.models import CatalogTool, ToolCall


def _list(name: str, condition: Q, *within: str) -> models.Index:
    return models.Index(
        name=name, condition=condition, fields=["user", *within, "-updated_at", "-id"]
    )


class Conversation(models.Model):
    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    user = models.ForeignKey(User, models.CASCADE, related_name="conversations", db_index=False)
    title = models.CharField(max_length=200)
    model_name = models.CharField(max_length=255)
    assistant = models.ForeignKey(Assistant, models.SET_NULL, null=True, related_name="+")
    instructions = models.TextField(blank=True)
    options = models.JSONField(default=dict, blank=True, help_text="Fields of protocol.Options.")
    folder = models.ForeignKey(Folder, models.SET_NULL, null=True, related_name="chats")
    is_pinned = models.BooleanField(default=False)
    is_archived = models.BooleanField(default=False)
    import_key = models.CharField(max_length=200, blank=True, help_text="Its id where it began.")
    created_at = models.DateTimeField(default=timezone.now)
    updated_at = models.DateTimeField(default=timezone.now)

    class Meta:
        verbose_name = "chat"
        indexes = [
            models.Index(fields=["user", "-updated_at"]),
            # One for each list of the sidebar, so that none reads past another's chats.
            _list("chats_dated", Q(is_archived=False, is_pinned=False, folder=None)),
            _list(
                "chats_in_folder",
                Q(is_archived=False, is_pinned=False, folder__isnull=False),
                "folder",
            ),
            _list("chats_pinned", Q(is_archived=False, is_pinned=True)),
            _list("chats_archived", Q(is_archived=True)),
        ]
        constraints = [
            models.UniqueConstraint(
                fields=["user", "import_key"], condition=~Q(import_key=""), name="imported_once"
            )
        ]

    def __str__(self) -> str:
        return self.title


class Message(models.Model):
    """A user's text, or a reply, whose content is its parts."""

    class Role(models.TextChoices):
        USER = "user"
        ASSISTANT = "assistant"

    # The browser names a user's message, so that one sent twice is stored once.
    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    conversation = models.ForeignKey(
        Conversation, models.CASCADE, related_name="messages", db_index=False
    )
    # Messages go with their chat; a cascade would walk the whole chain, one query a message.
    parent = models.ForeignKey("self", models.DO_NOTHING, null=True, related_name="children")
    depth = models.PositiveIntegerField(help_text="How many messages come before it.")
    is_on_path = models.BooleanField(default=True, help_text="On the branch that the chat shows.")
    role = models.CharField(max_length=16, choices=Role)
    text = models.TextField(blank=True)
    time_zone = models.CharField(max_length=64, default="UTC")
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        indexes = [models.Index(fields=["conversation", "depth"])]

    def __str__(self) -> str:
        return f"{self.role} message {self.depth}"


class Part(models.Model):
    """A piece of a reply."""

    class Kind(models.TextChoices):
        TEXT = "text"
        THINKING = "thinking"
        CALL = "call"
        NOTICE = "notice"  # Callboard's own words to the user, which the model never sees.
        IMPORTED_CALL = "imported_call"  # JSON of name, arguments and result. It is only shown.

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    message = models.ForeignKey(Message, models.CASCADE, related_name="parts", db_index=False)
    position = models.PositiveIntegerField()
    round = models.PositiveIntegerField(help_text="Which of the turn's rounds made it.")
    kind = models.CharField(max_length=16, choices=Kind)
    text = models.TextField(blank=True)
    call = models.OneToOneField(ToolCall, models.PROTECT, null=True, related_name="part")

    class Meta:
        ordering = ["position"]
        constraints = [
            models.UniqueConstraint(fields=["message", "position"], name="one_part_per_position")
        ]

    def __str__(self) -> str:
        return f"{self.kind} part {self.position}"


class Turn(Lease):
    """The writing of one reply."""

    class Rating(models.IntegerChoices):
        BAD = -1
        NONE = 0
        GOOD = 1

    conversation = models.ForeignKey(Conversation, models.CASCADE, related_name="turns")
    reply = models.OneToOneField(Message, models.CASCADE, related_name="turn")
    model_name = models.CharField(max_length=255)
    interface = models.CharField(max_length=16)
    picked_tools = models.JSONField(default=list, help_text="Names that the user chose by hand.")
    offered_tools = models.JSONField(default=list, help_text="Names, in the order sent.")
    hint = models.TextField(blank=True, help_text="What was added to the message for the model.")
    history_start = models.PositiveIntegerField(
        default=0, help_text="The depth of the oldest message that still fits the context."
    )
    prompt_tokens = models.PositiveIntegerField(default=0)
    reply_tokens = models.PositiveIntegerField(default=0)
    usage = models.JSONField(default=dict, help_text="Fields of usage.Usage, for its last request.")
    is_cut_off = models.BooleanField(default=False)
    is_regenerated = models.BooleanField(default=False)
    rating = models.SmallIntegerField(choices=Rating, default=Rating.NONE)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["conversation"], condition=Q(status__in=LIVE), name="one_live_turn_per_chat"
            )
        ]
        indexes = [models.Index(fields=["heartbeat"])]

    def __str__(self) -> str:
        return f"{self.status} turn"


class Consent(models.Model):
    """A user's "always in this chat", for a tool as it was when they said so."""

    conversation = models.ForeignKey(Conversation, models.CASCADE, related_name="consents")
    tool = models.ForeignKey(CatalogTool, models.CASCADE, related_name="+")
    tool_revision = models.UUIDField()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["conversation", "tool"], name="one_consent_per_tool")
        ]

    def __str__(self) -> str:
        return f"Always {self.tool}"
