"""What a reply says of files that the model was not given whole."""

from collections.abc import Sequence

from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from conversations.models import Attachment, ChatModel, Passage

MOST_NAMES = 5


def searched(documents: Sequence[Attachment], shown: Sequence[Passage]) -> str:
    opening = ngettext(
        "%(names)s does not fit the model's context, so it is searched, not read whole.",
        "%(names)s do not fit the model's context, so they are searched, not read whole.",
        len(documents),
    ) % {"names": _names(documents)}
    if not shown:
        return f"{opening} {_('No passage matched this message.')}"
    sources = []
    for document in dict.fromkeys(passage.attachment for passage in shown):
        places = _places([passage for passage in shown if passage.attachment == document])
        sources.append(f"{places} ({document.name})" if len(documents) > 1 else places)
    return f"{opening} {_('The model was given passages from %s.') % '; '.join(sources)}"


def images_left_out(images: Sequence[Attachment], model: ChatModel) -> str:
    return ngettext(
        "%(model)s can't see images, so %(names)s was left out.",
        "%(model)s can't see images, so %(names)s were left out.",
        len(images),
    ) % {"model": model.name, "names": _names(images)}


def needs_vision(image: Attachment, model: ChatModel) -> str:
    text = _("%(model)s can't see images. Pick a model that can, or remove %(name)s.")
    return text % {"model": model.name, "name": image.name}


def _names(files: Sequence[Attachment]) -> str:
    names = ", ".join(file.name for file in files[:MOST_NAMES])
    if len(files) <= MOST_NAMES:
        return names
    return _("%(names)s and %(count)d more") % {"names": names, "count": len(files) - MOST_NAMES}


def _places(passages: Sequence[Passage]) -> str:
    runs: list[tuple[int, int]] = []
    for first, last in sorted((passage.first, passage.last) for passage in passages):
        if runs and first <= runs[-1][1] + 1:
            first = runs.pop()[0]
        runs.append((first, last))
    count = sum(last - first + 1 for first, last in runs)
    wording = {
        "page": ngettext("page %s", "pages %s", count),
        "line": ngettext("line %s", "lines %s", count),
        "paragraph": ngettext("paragraph %s", "paragraphs %s", count),
    }
    numbers = ", ".join(str(a) if a == b else f"{a}–{b}" for a, b in runs)
    return wording[passages[0].attachment.unit] % numbers
