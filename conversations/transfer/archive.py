"""Everything of a user's as a zip, written while it is being downloaded."""

import io
import json
import logging
import re
import time
import zipfile
from collections.abc import Iterable, Iterator
from uuid import UUID

from django.contrib.auth.models import User

from conversations.chats import chats_of
from conversations.models import Assistant, Attachment, Folder, Preferences
from conversations.transfer import exporting, records
from conversations.transfer.archive_parts import Span
from conversations.transfer.records import AssistantRecord, FileRecord, Manifest
from tools.models import CallImage, OwnSwitch, ToolCall

logger = logging.getLogger(__name__)

# What Windows can't have in a file's name.
_UNFIT = re.compile(r'[<>:"/\\|?*\0-\x1f]|[. ]$')


class _Pipe(io.RawIOBase):
    """Holds what `zipfile` wrote until it is sent."""

    def __init__(self) -> None:
        self.written = bytearray()

    def write(self, data: bytes) -> int:  # type: ignore[override]
        self.written += data
        return len(data)

    def drain(self) -> bytes:
        data, self.written = bytes(self.written), bytearray()
        return data


class _PackedFiles(exporting.Files):
    """Notes each file that the chats name, to be packed after them."""

    def __init__(self) -> None:
        self.attachments: dict[UUID, str] = {}
        self.call_images: dict[int, str] = {}

    def attachment(self, attachment: Attachment) -> FileRecord:
        path = f"files/{attachment.pk}/{_UNFIT.sub('_', attachment.name[-60:])}"
        self.attachments[attachment.pk] = path
        return FileRecord(name=attachment.name, path=path)

    def images(self, call: ToolCall) -> list[str]:
        if not call.image_count:
            return []
        paths = {
            pk: f"files/{call.pk}/{position + 1}.{media_type.rpartition('/')[2]}"
            for pk, position, media_type in call.images.values_list("pk", "position", "media_type")
        }
        self.call_images |= paths
        return list(paths.values())


def archive(user: User, span: Span) -> Iterator[bytes]:
    pipe = _Pipe()
    with zipfile.ZipFile(pipe, "w") as packed:
        for name, pieces in _members(user, span):
            entry = zipfile.ZipInfo(name, time.localtime()[:6])
            # Uploads are mostly packed already, and the others must not trip an import's ratio.
            if not name.startswith("files/"):
                entry.compress_type = zipfile.ZIP_DEFLATED
            with packed.open(entry, "w", force_zip64=name == records.CHATS_FILE) as member:
                for piece in pieces:
                    member.write(piece)
                    yield pipe.drain()
    yield pipe.drain()


def _members(user: User, span: Span) -> Iterator[tuple[str, Iterable[bytes]]]:
    files = _PackedFiles()
    manifest = exporting.labelled(_manifest(user, span, files), records.ARCHIVE_FORMAT)
    yield records.MANIFEST_FILE, [json.dumps(manifest, ensure_ascii=False, indent=2).encode()]
    yield records.CHATS_FILE, _chats(user, span, files)
    for attachment_id, path in files.attachments.items():
        for attachment in Attachment.objects.filter(pk=attachment_id):
            try:
                stored = attachment.file.open("rb")
            except FileNotFoundError:
                logger.warning("The stored file %s is missing", attachment.file.name)
                continue
            with stored:
                yield path, stored.chunks()
    for image_id, path in files.call_images.items():
        for image in CallImage.objects.filter(pk=image_id):
            yield path, [bytes(image.data)]


def _chats(user: User, span: Span, files: _PackedFiles) -> Iterator[bytes]:
    chats = chats_of(user).order_by("created_at")
    if span.since:
        chats = chats.filter(created_at__gte=span.since)
    if span.before:
        chats = chats.filter(created_at__lt=span.before)
    for chat_id in list(chats.values_list("pk", flat=True)):
        for chat in chats_of(user).filter(pk=chat_id).select_related("folder"):
            yield from map(str.encode, exporting.chat_json(chat, files))


def _manifest(user: User, span: Span, files: _PackedFiles) -> Manifest:
    preferences = Preferences.of(user)
    switches = OwnSwitch.objects.filter(user=user.pk).values_list("tool__name", flat=True)
    return Manifest(
        preferences=records.PreferencesRecord.model_validate(
            {
                "model": preferences.model_name,
                "instructions": preferences.instructions,
                "time_zone": preferences.time_zone,
                "theme": str(preferences.theme),
                "tools_off": sorted(switches),
            }
        ),
        folders=[folder.name for folder in Folder.objects.filter(user=user.pk)],
        assistants=[
            AssistantRecord(
                id=str(assistant.pk),
                name=assistant.name,
                created_at=assistant.created_at,
                instructions=assistant.instructions,
                model=assistant.model_name,
                options=assistant.options,
                tools=sorted(t.name for t in assistant.tools.all())
                if assistant.limits_tools
                else None,
                groups=[group.name for group in assistant.groups.all()],
                documents=[] if span.since else [*map(files.attachment, assistant.documents.all())],
            )
            for assistant in Assistant.objects.filter(owner=user.pk)
        ],
    )
