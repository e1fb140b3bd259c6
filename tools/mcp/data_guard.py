"""Keeps the data folder, with its chats and keys, out of what a stdio server is pointed at."""

import re
from pathlib import Path
from urllib.parse import unquote

from django.conf import settings

HOST = re.compile("//[^/]")


def exposes_data_folder(text: str, cwd: str | None) -> bool:
    """Whether the text is or holds such a path, as in --root=/srv, /srv:/mnt or file:///srv."""
    pieces = {text}
    for separators in ("[=,;]", "[=,;:]", r"""[=,;:\s"']"""):
        pieces.update(re.split(separators, text), re.split(separators, unquote(text)))
    folders = [Path(settings.DATA_DIR).resolve()]
    if (uploads := Path(settings.MEDIA_ROOT)).is_dir():  # It can be elsewhere.
        folders.append(uploads.resolve())
    paths = [piece for piece in pieces if piece and not HOST.match(piece)]
    return any(_overlaps(path, cwd, folder) for path in paths for folder in folders)


def _overlaps(piece: str, cwd: str | None, data: Path) -> bool:
    try:
        written = Path(piece).expanduser()
        path = Path(cwd or "", written).resolve()
        if not path.exists():
            return written.is_absolute() and path.is_relative_to(data)
        # By identity, since a file system can ignore letter case.
        contains = any(path.samefile(folder) for folder in (data, *data.parents))
        return contains or any(data.samefile(folder) for folder in path.parents)
    except (OSError, ValueError, RuntimeError):  # It is no path at all.
        return False
