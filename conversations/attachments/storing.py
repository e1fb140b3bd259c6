"""Taking a file in: it is read and checked before anything is kept."""

import base64
import re
import threading
from pathlib import Path, PureWindowsPath
from typing import IO, Any

from django.conf import settings
from django.contrib.auth.models import User
from django.core.files.base import ContentFile, File
from django.db import transaction
from django.db.models import Sum
from django.utils import timezone

from conversations.attachments import limits
from conversations.attachments.refusals import BadFile, refusal
from conversations.models import Assistant, Attachment, IndexShard, Passage
from tools import ToolError, isolated
from tools.storable import storable

__all__ = ["BadFile", "store", "sweep"]

READER = Path(__file__).parent / "reading" / "script.py"
SWEEP_BATCH = 50
# Controls, and the marks with which "exe.txt" can pose as "txt.exe".
UNFIT_FOR_A_NAME = re.compile("[\0-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")

_readers = threading.Semaphore(limits.READERS)


def store(
    user: User, name: str, file: "IO[bytes] | File[bytes]", *, assistant: Assistant | None = None
) -> Attachment:
    """Reading can take a while, so call this outside transactions and the database thread."""
    name = _tidy(name)
    with _readers:
        data = file.read(limits.FILE_BYTES + 1)
        kept = Attachment.objects.filter(user=user.pk).aggregate(size=Sum("size", default=0))
        if kept["size"] + len(data) > settings.USER_STORAGE_BYTES:
            raise refusal(name, "no room")
        found = _read(name, data)
    passages, shards = found.pop("passages", []), found.pop("shards", {})
    picture, picture_format = found.pop("picture", ""), found.pop("picture_format", "")
    if picture and assistant:
        raise refusal(name, "image for assistant")
    attachment = Attachment(
        user_id=user.pk,
        assistant=assistant,
        name=name,
        size=len(data),
        kind=Attachment.Kind.IMAGE if picture else Attachment.Kind.DOCUMENT,
        passage_count=len(passages),
        **found,
    )
    # No part of a path comes from the user.
    path = f"attachments/{attachment.pk.hex[:2]}/{attachment.pk.hex}"
    try:
        attachment.file.save(path, ContentFile(data), save=False)
        if picture:
            drawn = ContentFile(base64.b64decode(picture))
            attachment.picture.save(f"{path}.{picture_format}", drawn, save=False)
        # An outer transaction could roll back the row and leave the files.
        with transaction.atomic(durable=True):
            attachment.save(force_insert=True)
            Passage.objects.bulk_create(
                (
                    Passage(attachment=attachment, position=n, first=first, last=last, text=text)
                    for n, (first, last, text) in enumerate(passages)
                ),
                batch_size=500,
            )
            IndexShard.objects.bulk_create(
                IndexShard(attachment=attachment, number=int(number), postings=postings)
                for number, postings in shards.items()
            )
    except BaseException:
        attachment.file.delete(save=False)
        attachment.picture.delete(save=False)
        raise
    return attachment


def sweep() -> None:
    """Delete uploads that were never sent. Each file is looked at once, when it comes of age."""
    due = Attachment.objects.filter(is_draft=True, created_at__lt=timezone.now() - limits.DRAFT_AGE)
    if ids := list(due.values_list("pk", flat=True)[:SWEEP_BATCH]):
        with transaction.atomic():
            Attachment.objects.filter(pk__in=ids).update(is_draft=False)
            Attachment.objects.filter(pk__in=ids).unused().delete()


def _read(name: str, data: bytes) -> dict[str, Any]:
    if len(data) > limits.FILE_BYTES:
        raise refusal(name, "too big")
    try:
        found: dict[str, Any] = isolated.run_script(READER, name, data, seconds=limits.SECONDS)
    except TimeoutError:
        raise refusal(name, "too slow") from None
    except ToolError as error:
        raise refusal(name, "reader died", detail=str(error)) from None
    if "refusal" in found:
        raise refusal(name, found["refusal"])
    return found


def _tidy(name: str) -> str:
    name = UNFIT_FOR_A_NAME.sub("", storable(PureWindowsPath(name).name)).strip() or "file"
    return name if len(name) <= 255 else f"{name[:234]}…{name[-20:]}"
