"""Why a file was not taken, in words for its user."""

from django.conf import settings
from django.utils.translation import gettext_lazy as _

from conversations.attachments import limits

CAUSES = {
    "empty": _("%(name)s has nothing in it."),
    "too big": _("%(name)s is larger than %(megabytes)s MB, the most that can be attached."),
    "no room": _(
        "%(name)s would take your files past %(gigabytes)s GB. Delete chats that have files."
    ),
    "too long": _("%(name)s has more than %(characters)s characters. Attach a part of it."),
    "too many pages": _("%(name)s has more than %(pages)s pages. Attach a part of it."),
    "too many pixels": _("%(name)s has more than %(megapixels)s megapixels. Scale it down."),
    "unpacks too far": _("%(name)s unpacks to more than Callboard reads. Attach a part of it."),
    "too slow": _("%(name)s took more than %(seconds)s seconds to read. Attach a part of it."),
    "out of memory": _("%(name)s takes too much memory to read. Attach a part of it."),
    "reader died": _("%(name)s could not be read. %(detail)s"),
    "damaged": _("%(name)s is damaged, or is not what its name says. Save it again."),
    "locked": _("%(name)s is locked with a password. Attach a copy without one."),
    "scanned": _(
        "%(name)s has no text: it looks like a scan. Run text recognition (OCR) on it, "
        "or attach its pages as images."
    ),
    "old word": _("%(name)s is in an old Word format. Save it as .docx or PDF."),
    "other office": _("%(name)s is in a format that Callboard can't read. Save it as PDF."),
    "spreadsheet": _("%(name)s is a spreadsheet. Save the sheet as CSV, and attach that."),
    "archive": _("%(name)s is an archive. Unpack it, and attach the files in it."),
    "other image": _("%(name)s is a kind of image that Callboard can't read. Save it as JPEG."),
    "unknown": _("%(name)s is not text, a PDF, a Word file or an image."),
    "image for assistant": _("%(name)s is an image. An assistant can search only documents."),
}
TOO_MANY = _("A message can have at most %(count)d files.")


class BadFile(Exception):
    """Nothing was kept. The message tells the user why."""


def refusal(name: str, cause: str, *, detail: str = "") -> BadFile:
    facts = {
        "name": name,
        "detail": detail,
        "megabytes": limits.FILE_BYTES // 1_000_000,
        "gigabytes": f"{settings.USER_STORAGE_BYTES / 10**9:g}",
        "characters": f"{limits.CHARACTERS:,}",
        "pages": f"{limits.PAGES:,}",
        "megapixels": limits.PIXELS // 1_000_000,
        "seconds": limits.SECONDS,
    }
    return BadFile(CAUSES[cause] % facts)
