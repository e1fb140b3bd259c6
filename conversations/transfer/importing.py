"""An import from start to end: the file is checked whole, then saved a chat at a time."""

import asyncio
import io
import threading
from functools import partial
from itertools import islice
from typing import Any

from django.contrib.auth.models import User
from django.db import IntegrityError, connection
from django.utils import translation
from django.utils.translation import gettext as _
from pydantic import ValidationError

from conversations import jobs
from conversations.jobs import JobError, Progress
from conversations.transfer import limits, records
from conversations.transfer.destination import Destination
from conversations.transfer.formats import chatgpt, open_webui
from conversations.transfer.json_stream import JsonStream, Oversized
from conversations.transfer.records import ChatRecord, Manifest, Unreadable
from conversations.transfer.report import Report
from conversations.transfer.saving_chats import save_chat
from conversations.transfer.saving_settings import save_settings
from conversations.transfer.upload import Upload

KIND = "import_data"
# How far into a file its first chat is looked for.
TRIED_VALUES = 20

# However many people import at once, chats keep most of the processor and of the database.
_one_at_a_time = threading.Lock()


class Cancelled(Exception):
    """Unwinds the import's thread."""


async def start(user: User, name: str, file: io.RawIOBase) -> bool:
    """Import the file in the background, and close it. False if the user has one under way."""
    work = partial(_on_own_thread, user, name, file, translation.get_language())
    _job, is_new = await jobs.launch(KIND, str(user.pk), work, user)
    if not is_new:
        file.close()
    return is_new


async def _on_own_thread(
    user: User, name: str, file: io.RawIOBase, language: str | None, progress: Progress
) -> None:
    stop = threading.Event()

    def run() -> None:
        try:
            with translation.override(language):
                Import(user, name, file, progress, stop).run()
        finally:
            connection.close()

    with file:
        progress.begin(_("Waiting for another import to end"))
        # Polled, so that a job which waits holds no thread and can be cancelled.
        while not _one_at_a_time.acquire(blocking=False):  # noqa: ASYNC110
            await asyncio.sleep(0.2)
        thread = asyncio.ensure_future(asyncio.to_thread(run))
        try:
            await asyncio.shield(thread)
        finally:
            stop.set()
            thread.add_done_callback(lambda _done: _one_at_a_time.release())
            await asyncio.gather(thread, return_exceptions=True)


class Import:
    def __init__(
        self, user: User, name: str, file: io.RawIOBase, progress: Progress, stop: threading.Event
    ) -> None:
        self.progress, self.stop, self.report = progress, stop, Report()
        self.upload = Upload(name, file)
        self.into = Destination(user, self.upload, self.report, self._check_in)

    def run(self) -> None:
        """Raises JobError, before anything is saved, if the file as a whole is unfit."""
        self.progress.begin(_("Checking the file"))
        counts = self._count_chats()
        manifest = self._manifest()
        if not counts and not manifest:
            raise JobError(self._why_nothing())
        self.progress.report = vars(self.report)
        self.progress.begin(_("Importing"), sum(counts.values()))
        if manifest:
            save_settings(manifest, self.into)
        if self.upload.has("group_chats.json"):
            self.report.omit("group_chats.json", _("Group chats, if there were any."))
        for name in counts:
            with self.upload.open(name) as file:
                for value in JsonStream(name, file, self._check_in).values():
                    self.progress.completed += 1
                    self._save(value, name)

    def _check_in(self) -> None:
        if self.stop.is_set():
            raise Cancelled

    def _count_chats(self) -> dict[str, int]:
        counts: dict[str, int] = {}
        for name in self.upload.json_files():
            if name == records.MANIFEST_FILE and self.upload.is_zip:
                continue
            if self._has_chats(name):
                with self.upload.open(name) as file:
                    counts[name] = JsonStream(name, file, self._check_in).count()
            if sum(counts.values()) > limits.CHATS:
                most = f"{limits.CHATS:,}"
                raise JobError(_("An import can have at most %(most)s chats.") % {"most": most})
        return counts

    def _has_chats(self, name: str) -> bool:
        tried = 0
        with self.upload.open(name) as file:
            for value in islice(JsonStream(name, file, self._check_in).values(), TRIED_VALUES):
                if _is_chat(value):
                    return True
                tried += 1
        if tried:
            self.report.omit(name, _("This file, which has no chats."))
        return False

    def _manifest(self) -> Manifest | None:
        if not self.upload.has(name := records.MANIFEST_FILE):
            return None
        with self.upload.open(name) as file:
            values = JsonStream(name, file, self._check_in).values()
            # Asking for a second value reads to the end, where damage shows.
            value, extra = next(values, None), next(values, None)
        if extra or not isinstance(value, dict) or value.get("format") != records.ARCHIVE_FORMAT:
            raise JobError(_("%(name)s does not describe a Callboard archive.") % {"name": name})
        _check_version(value)
        try:
            return Manifest.model_validate(value)
        except ValidationError as error:
            raise JobError(f"{name}: {records.first_fault(error)}") from None

    def _why_nothing(self) -> str:
        if inner := self.upload.inner_zips():
            return _(
                "This zip has no chats of its own, but holds other zips, such as %(name)s. "
                "Unpack it, and import the one with your conversations."
            ) % {"name": inner[0][:200]}
        return _("This file has no chats from ChatGPT, Open WebUI or Callboard.")

    def _save(self, value: object, file_name: str) -> None:
        title = value.get("title") if isinstance(value, dict) else getattr(value, "title", None)
        if not title or not isinstance(title, str):
            title = _("Chat %(number)d") % {"number": self.progress.completed}
        omit = partial(self.report.omit, title)
        notes: list[str] = []
        try:
            save_chat(self._convert(value, file_name, notes), self.into, omit, notes)
        except Unreadable as error:
            cause = str(error)
        except ValidationError as error:
            cause = records.first_fault(error)
        except IntegrityError:
            cause = _("It clashes with something that is stored here.")
        else:
            return
        omit(_("The chat was skipped. %(cause)s") % {"cause": cause})

    def _convert(self, value: object, file_name: str, notes: list[str]) -> ChatRecord:
        if isinstance(value, Oversized):
            raise Unreadable(_("It is larger than the limit for one chat."))
        if not isinstance(value, dict) or not _is_chat(value):
            raise Unreadable(_("It is not in the form of a chat."))
        if value.get("format") == records.CHAT_FORMAT:
            return _own_chat(value)
        if chatgpt.is_chat(value):
            return chatgpt.convert(value, notes.append, self.upload.path_of)
        return open_webui.convert(value, notes.append, file_name)


def _own_chat(value: dict[str, Any]) -> ChatRecord:
    """Other programs may write this format too, and what they misplace must not vanish."""
    chat = ChatRecord.model_validate(value)
    for message in chat.messages:
        if message.parts if message.role == "user" else message.text or message.files:
            raise Unreadable(_("Only a reply has parts, and only a user's message text and files."))
    return chat


def _is_chat(value: object) -> bool:
    if not isinstance(value, dict):
        return isinstance(value, Oversized)
    if value.get("format") == records.CHAT_FORMAT:
        _check_version(value)
        return True
    return chatgpt.is_chat(value) or open_webui.is_chat(value)


def _check_version(value: dict[str, Any]) -> None:
    if value.get("version") != records.VERSION:
        raise JobError(
            _(
                "This export is in version %(found)s of the format, and this Callboard reads "
                "version %(known)d. Update Callboard."
            )
            % {
                "found": records.stored_text(value.get("version", "?"))[:20],
                "known": records.VERSION,
            }
        )
