"""Files that users bring."""

import uuid

from django.contrib.auth.models import User
from django.db import models
from django.utils import timezone

from conversations.models.chats import Message
from conversations.models.personal import Assistant


class Attachment(models.Model):
    """A file of some messages (an edited message keeps its files), or of an assistant."""

    class Kind(models.TextChoices):
        IMAGE = "image"
        DOCUMENT = "document"

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    user = models.ForeignKey(User, models.CASCADE, related_name="+")
    messages = models.ManyToManyField(Message, related_name="attachments")
    assistant = models.ForeignKey(Assistant, models.CASCADE, null=True, related_name="documents")
    name = models.CharField(max_length=255)
    kind = models.CharField(max_length=16, choices=Kind)
    media_type = models.CharField(max_length=100)
    size = models.PositiveBigIntegerField()
    file = models.FileField()
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["created_at"]

    def __str__(self) -> str:
        return self.name
