"""The account that an import fills, and what the names in an export mean there."""

import base64
import binascii
import io
from collections.abc import Callable
from functools import cache
from typing import Any
from uuid import UUID

from django.contrib.auth.models import User
from django.utils.translation import gettext as _

from conversations.assistants.forms import OptionsForm
from conversations.attachments.storing import BadFile, store
from conversations.models import Assistant, Attachment, ChatModel, Folder
from conversations.models.personal import MAX_INSTRUCTION_CHARACTERS
from conversations.transfer.records import FileRecord
from conversations.transfer.report import Report
from conversations.transfer.upload import Damaged, Upload

Omit = Callable[[str], None]


class Destination:
    def __init__(
        self, user: User, upload: Upload, report: Report, check_in: Callable[[], None]
    ) -> None:
        self.user, self.upload, self.report, self.check_in = user, upload, report, check_in
        self.models = set(ChatModel.objects.visible_to(user).values_list("name", flat=True))
        self.assistants: dict[str, UUID] = {
            str(pk): pk for pk in Assistant.objects.usable_by(user).values_list("pk", flat=True)
        }
        self.folder = cache(self._folder)
        self._stored: dict[str, UUID] = {}

    def model(self, name: str) -> str:
        return name if name in self.models else ""

    def attach(
        self, file: FileRecord, omit: Omit, assistant: Assistant | None = None
    ) -> UUID | None:
        """Store the file, once however many messages have it, or say why not."""
        self.check_in()
        known = self._stored.get(file.path)
        if known and not assistant and Attachment.objects.filter(pk=known).exists():
            return known
        try:
            if file.data:
                data = io.BytesIO(base64.b64decode(file.data))
                return store(self.user, file.name, data, assistant=assistant).pk
            if self.upload.has(file.path):
                with self.upload.open(file.path) as packed:
                    stored = store(self.user, file.name, packed, assistant=assistant).pk
                if not assistant:
                    self._stored[file.path] = stored
                return stored
            omit(_("The file %(name)s, which is not in the export.") % {"name": file.name})
        except (BadFile, Damaged) as error:
            omit(str(error))
        except (binascii.Error, ValueError):
            omit(_("The file %(name)s, which is damaged.") % {"name": file.name})
        return None

    def _folder(self, name: str) -> UUID | None:
        if name := name.strip()[:100]:
            return Folder.objects.get_or_create(user_id=self.user.pk, name=name)[0].pk
        return None


def valid_instructions(text: str, omit: Omit) -> str:
    """Whole or not at all, since a part could say something else."""
    if len(text) <= MAX_INSTRUCTION_CHARACTERS:
        return text
    omit(_("Instructions of more than %s characters.") % f"{MAX_INSTRUCTION_CHARACTERS:,}")
    return ""


def valid_options(options: dict[str, Any], omit: Omit) -> dict[str, float | bool]:
    """Those that a user could have entered here."""
    if not options:
        return {}
    form = OptionsForm({name: str(value) for name, value in options.items()})
    form.is_valid()
    valid = form.options()
    if others := options.keys() - valid.keys():
        names = ", ".join(sorted(others))
        omit(_("Settings that are unknown here or out of range: %(names)s.") % {"names": names})
    return valid
