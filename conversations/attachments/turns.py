"""Files in a turn: joined to their message, then put before the model.

How a message's files are shown depends only on that message and the model, so that each prompt
starts as the last one did.
"""

from collections.abc import Sequence
from dataclasses import replace
from uuid import UUID

from django.contrib.auth.models import User
from django.utils.translation import gettext as _

from conversations.attachments import limits, notices, search, wording
from conversations.attachments.refusals import TOO_MANY, BadFile
from conversations.backends.protocol import PromptImage
from conversations.chats import StoredMessage
from conversations.models import Assistant, Attachment, ChatModel, Lookup, Message, Passage
from conversations.turn.choosing import chooser
from conversations.turn.prompting import budget, tokens
from conversations.turn.transcript import Exchange, Transcript

SEARCH_DOCUMENTS = "search_documents"
# Shares of the context that is left beside the tools and the reply.
MESSAGE_SHARE = 0.5
ASSISTANT_SHARE = 0.25
PASSAGE_SHARE = 0.25


def attach(user: User, question: Message, ids: Sequence[UUID], model: ChatModel) -> None:
    if not ids:
        return
    if len(set(ids)) > limits.FILES_PER_MESSAGE:
        raise BadFile(TOO_MANY % {"count": limits.FILES_PER_MESSAGE})
    files = list(Attachment.objects.select_for_update().filter(user=user.pk, pk__in=ids))
    if len(files) < len(set(ids)):
        raise BadFile(_("An attached file is no longer there. Remove it, and attach it again."))
    for file in files:
        if file.is_image and not model.supports_vision:
            raise BadFile(notices.needs_vision(file, model))
    question.attachments.add(*files)


def add_to(
    transcript: Transcript,
    stored: list[StoredMessage],
    assistant: Assistant | None,
    model: ChatModel,
) -> None:
    library = list(assistant.documents.all()) if assistant else []
    files_at = {each.message.depth: each.attachments for each in stored if each.attachments}
    attached = [file for files in files_at.values() for file in files]
    everything = dict.fromkeys([*library, *_before(stored), *attached])
    if not everything:
        return
    transcript.documents = [file for file in everything if not file.is_image]
    room = model.context_size - budget.reply_tokens(model) - chooser.token_budget(model)

    read = _read_whole(library, int(room * ASSISTANT_SHARE))
    transcript.files = "\n\n".join(_shown(file, file in read) for file in library)
    read_at: dict[int, list[Attachment]] = {}
    unused = model.context_size
    for exchange in reversed(transcript.exchanges):
        # What lies further back than a whole context is never sent, so it is not loaded.
        if unused > 0 and (files := files_at.get(exchange.depth)):
            read_at[exchange.depth] = _add_files(exchange, files, int(room * MESSAGE_SHARE), model)
        elif files_at.get(exchange.depth):
            exchange.files = "\n\n".join(_shown(file, False) for file in files_at[exchange.depth])
        unused -= budget.question_tokens(exchange)

    new = files_at.get(transcript.exchanges[-1].depth, [])
    transcript.notices += [file.warning for file in new if file.warning]
    images = [file for file in attached if file.is_image]
    if images and not model.supports_vision:
        transcript.notices.append(notices.images_left_out(images, model))

    # A document must be searched from the very turn that pushes its message out of the context.
    # Passages take room too, and may push out the next one.
    bare = [exchange.files for exchange in transcript.exchanges]
    shown: list[Passage] = []
    while True:
        whole = {*read, *(file for files in read_at.values() for file in files)}
        if searched := [document for document in transcript.documents if document not in whole]:
            places = _look_up(transcript, stored, searched, [f for f in new if f in searched])
            shown = _add_passages(transcript, places, searched, int(room * PASSAGE_SHARE))
        depths = [depth for depth, files in read_at.items() if not all(f.is_image for f in files)]
        if not depths or (start := _history_start(transcript, model)) <= min(depths):
            break
        transcript.history_start = start
        read_at = {depth: files for depth, files in read_at.items() if depth >= start}
        for exchange, text in zip(transcript.exchanges, bare, strict=True):
            exchange.files = text
    if searched:
        transcript.needed_helpers.append(SEARCH_DOCUMENTS)
        transcript.notices.append(notices.searched(searched, shown))


def _history_start(transcript: Transcript, model: ChatModel) -> int:
    """The oldest message that fits beside as many tools as the turn may be offered."""
    *history, current = transcript.exchanges
    asked = replace(transcript, exchanges=[*history, replace(current, parts=[])])
    reserved = chooser.token_budget(model)
    return budget.fit(asked, model, reserved, squeeze=1, can_read_on=True).history_start


def _before(stored: list[StoredMessage]) -> list[Attachment]:
    """The files of messages that have left the context. They can still be searched."""
    if not stored or not stored[0].message.depth:
        return []
    earlier = Attachment.objects.filter(
        messages__conversation=stored[0].message.conversation_id,
        messages__is_on_path=True,
        messages__depth__lt=stored[0].message.depth,
    )
    return list(earlier)


def _read_whole(files: Sequence[Attachment], room: int) -> list[Attachment]:
    """As many documents as fit, the shortest first."""
    chosen = []
    for document in sorted((f for f in files if not f.is_image), key=wording.whole_tokens):
        room -= wording.whole_tokens(document)
        if room >= 0:
            chosen.append(document)
    return chosen


def _add_files(
    exchange: Exchange, files: Sequence[Attachment], room: int, model: ChatModel
) -> list[Attachment]:
    """Gives back the files that the model gets whole."""
    images = [
        file
        for file in files
        if file.is_image
        and model.supports_vision
        and file.picture.storage.exists(file.picture.name)
    ]
    exchange.images = tuple(map(_picture, images))
    room -= tokens.estimate(exchange.question) + tokens.PER_IMAGE * len(images)
    given = [*images, *_read_whole(files, room)]
    exchange.files = "\n\n".join(_shown(file, file in given) for file in files)
    return given


def _picture(image: Attachment) -> PromptImage:
    with image.picture.open("rb") as stored:
        return PromptImage(image.picture_type, stored.read())


def _shown(file: Attachment, is_given: bool) -> str:
    if file.is_image:
        return (wording.IMAGE if is_given else wording.IMAGE_LEFT_OUT).format(name=file.name)
    return wording.whole(file) if is_given else wording.searched(file)


def _look_up(
    transcript: Transcript,
    stored: list[StoredMessage],
    searched: Sequence[Attachment],
    new: Sequence[Attachment],
) -> dict[int, list[search.Place]]:
    """Each message's passages, by its depth. Small models seldom think of searching."""
    *history, current = transcript.exchanges
    # "And in March?" means little without the question before it.
    query = {exchange.question: chooser.EARLIER_WEIGHT for exchange in history[-1:]}
    query.pop(current.question, None)
    found = search.find(searched, query | {current.question: 1})
    # "Sum this up" matches nothing, and is best served by how a document starts.
    starts = [(str(file.pk), n) for n in range(search.MOST) for file in new]
    found = list(dict.fromkeys([*found, *([] if found else starts)]))[: search.MOST]

    depths = {each.message.pk: each.message.depth for each in stored}
    kept = Lookup.objects.filter(message__in=depths)
    places = {depths[each.message_id]: [(a, b) for a, b in each.passages] for each in kept}
    if stored and places.get(current.depth) != found:
        Lookup.objects.update_or_create({"passages": found}, message=stored[-2].message)
    return places | {current.depth: found}


def _add_passages(
    transcript: Transcript,
    places: dict[int, list[search.Place]],
    searched: Sequence[Attachment],
    room: int,
) -> list[Passage]:
    """Gives back those that go with the last message."""
    passages = search.passages_at(searched, [p for each in places.values() for p in each])
    shown: list[Passage] = []
    for exchange in transcript.exchanges:
        found = [passages[place] for place in places.get(exchange.depth, []) if place in passages]
        shown = wording.fitting(found, room)
        exchange.files = "\n\n".join(filter(None, [exchange.files, wording.quoted(shown)]))
    return shown
