"""Files that users bring, and the text that was read from them."""

import uuid
from functools import partial

from django.contrib.auth.models import User
from django.db import models, transaction
from django.db.models.signals import post_delete
from django.dispatch import receiver
from django.template.defaultfilters import filesizeformat
from django.utils import timezone
from django.utils.translation import gettext, ngettext

from conversations.models.chats import Message
from conversations.models.personal import Assistant


class AttachmentQuerySet(models.QuerySet["Attachment"]):
    def unused(self) -> "AttachmentQuerySet":
        return self.filter(messages=None, assistant=None)


class Attachment(models.Model):
    """A file of some messages (an edited message keeps its files), or of an assistant."""

    class Kind(models.TextChoices):
        IMAGE = "image"
        DOCUMENT = "document"

    class Unit(models.TextChoices):
        PAGE = "page"
        LINE = "line"
        PARAGRAPH = "paragraph"  # A Word file has no pages until a program lays it out.

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    user = models.ForeignKey(User, models.CASCADE, related_name="+")
    messages: "models.ManyToManyField[Message, MessageFile]" = models.ManyToManyField(
        Message, through="MessageFile", related_name="attachments"
    )
    assistant = models.ForeignKey(Assistant, models.CASCADE, null=True, related_name="documents")
    name = models.CharField(max_length=255)
    kind = models.CharField(max_length=16, choices=Kind)
    media_type = models.CharField(max_length=100)
    size = models.PositiveBigIntegerField()
    file = models.FileField()
    picture = models.FileField(blank=True, help_text="An image, drawn anew for pages and models.")
    unit = models.CharField(max_length=16, choices=Unit, blank=True)
    length = models.PositiveIntegerField(default=0, help_text="In its unit.")
    tokens = models.PositiveIntegerField(default=0)
    passage_count = models.PositiveIntegerField(default=0)
    scanned_pages = models.PositiveIntegerField(default=0)
    heading = models.TextField(blank=True, help_text="A table's top, which names its columns.")
    guessed_encoding = models.CharField(max_length=32, blank=True)
    is_draft = models.BooleanField(default=True, help_text="Not yet known to be in use.")
    created_at = models.DateTimeField(default=timezone.now)

    objects = AttachmentQuerySet.as_manager()

    class Meta:
        ordering = ["created_at"]
        indexes = [
            models.Index(fields=["created_at"], condition=models.Q(is_draft=True), name="drafts")
        ]

    def __str__(self) -> str:
        return self.name

    @property
    def is_image(self) -> bool:
        return self.kind == self.Kind.IMAGE

    @property
    def picture_type(self) -> str:
        return f"image/{str(self.picture.name).rpartition('.')[2]}"

    @property
    def extent(self) -> str:
        """Its size, as people think of it."""
        if self.unit == self.Unit.PAGE:
            return ngettext("%d page", "%d pages", self.length) % self.length
        if self.unit == self.Unit.LINE:
            return ngettext("%d line", "%d lines", self.length) % self.length
        return filesizeformat(self.size)

    @property
    def warning(self) -> str:
        if self.guessed_encoding:
            return gettext(
                "%(name)s is not Unicode, and was read as %(encoding)s. "
                "If letters come out wrong, save it as UTF-8."
            ) % {"name": self.name, "encoding": self.guessed_encoding}
        if not self.scanned_pages:
            return ""
        return ngettext(
            "%(count)d page of %(name)s is a scan or a picture, which the model can't read.",
            "%(count)d pages of %(name)s are scans or pictures, which the model can't read.",
            self.scanned_pages,
        ) % {"count": self.scanned_pages, "name": self.name}


class MessageFile(models.Model):
    """Django sends no signal for the rows of a link table that it makes itself."""

    attachment = models.ForeignKey(Attachment, models.CASCADE, related_name="+", db_index=False)
    message = models.ForeignKey(Message, models.CASCADE, related_name="+")

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["attachment", "message"], name="attached_once")
        ]

    def __str__(self) -> str:
        return f"{self.attachment} in {self.message}"


class Passage(models.Model):
    """A piece of a document. In order, its passages are its whole text."""

    attachment = models.ForeignKey(
        Attachment, models.CASCADE, related_name="passages", db_index=False
    )
    position = models.PositiveIntegerField()
    first = models.PositiveIntegerField(help_text="The page, line or paragraph where it starts.")
    last = models.PositiveIntegerField()
    text = models.TextField()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["attachment", "position"], name="one_passage_per_place")
        ]

    def __str__(self) -> str:
        return f"Passage {self.position}"


class IndexShard(models.Model):
    """A share of a document's index, so that a search reads only what its words need."""

    attachment = models.ForeignKey(Attachment, models.CASCADE, related_name="+", db_index=False)
    number = models.PositiveSmallIntegerField()
    postings = models.TextField(help_text="JSON: for each term, a passage's position for each use.")

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["attachment", "number"], name="one_shard_per_number")
        ]

    def __str__(self) -> str:
        return f"Shard {self.number}"


class Lookup(models.Model):
    """The passages found for a message. They are kept, since later prompts must start the same."""

    message = models.OneToOneField(Message, models.CASCADE, primary_key=True, related_name="+")
    passages = models.JSONField(help_text="Pairs of a document's id and a position, best first.")

    def __str__(self) -> str:
        return f"Passages for {self.message}"


@receiver(post_delete, sender=MessageFile)
def delete_with_last_message(instance: MessageFile, **_: object) -> None:
    Attachment.objects.unused().filter(pk=instance.attachment_id).delete()


@receiver(post_delete, sender=Attachment)
def delete_stored_files(instance: Attachment, **_: object) -> None:
    for stored in (instance.file, instance.picture):
        if stored.name:
            transaction.on_commit(partial(stored.storage.delete, stored.name), robust=True)
