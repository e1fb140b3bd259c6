"""Fitting a transcript into the model's context. What gives way is always reported."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, replace

from django.utils.translation import gettext as _

from conversations.backends.protocol import PromptMessage
from conversations.models import ChatModel
from conversations.turn.prompting import prompt, tokens
from conversations.turn.transcript import Exchange, Transcript

PER_MESSAGE = 8
# Dropping history restarts the server's cache, so it is dropped seldom and in large steps.
ROOM_USED_AFTER_DROPPING = 0.6
START_LEFT_OUT = "[The start is left out.] "


@dataclass(frozen=True)
class Fitted:
    messages: list[PromptMessage]
    history_start: int
    notices: list[str]

    @property
    def has_shortened_result(self) -> bool:
        return any(message.is_shortened for message in self.messages)


def result_tokens(model: ChatModel) -> int:
    """What the results of one round may take."""
    return model.context_size // 4


def reply_tokens(model: ChatModel) -> int:
    return min(model.context_size // 4, 2048)


def question_tokens(exchange: Exchange) -> int:
    """With its files, but not its hint, which must not change what else fits."""
    text = exchange.files + exchange.question
    return tokens.estimate(text) + tokens.PER_IMAGE * len(exchange.images)


def fit(
    transcript: Transcript, model: ChatModel, reserved: int, *, squeeze: float, can_read_on: bool
) -> Fitted:
    """`reserved` tokens go to tools. A `squeeze` below 1 makes up for an estimate that was low."""
    *history, current = [e for e in transcript.exchanges if e.depth >= transcript.history_start]
    for_reply = reply_tokens(model)
    opening = _cost(prompt.opening(transcript.instructions, current.day, transcript.files))
    room = int((model.context_size - for_reply) * squeeze) - reserved - opening
    limit = result_tokens(model)

    room -= question_tokens(current)
    own = _current_rounds(current, room, limit, can_read_on)
    free = room - _cost(own)
    kept: list[tuple[Exchange, list[PromptMessage], int]] = []
    used = 0
    for exchange in reversed(history):
        messages = [_old_question(exchange, model.context_size - for_reply)]
        for round_ in prompt.rounds(exchange):
            messages += prompt.round_messages(round_, limit, can_read_on)
        used += _cost(messages)
        if used > free:
            # The latest exchange is spared if it fits at all, as a follow-up is lost without it.
            kept[1:] = [each for each in kept[1:] if each[2] <= free * ROOM_USED_AFTER_DROPPING]
            break
        kept.append((exchange, messages, used))

    sent = [(exchange, messages) for exchange, messages, _used in reversed(kept)]
    sent.append((current, [_question(current), *own]))
    first = sent[0][0]
    result, day = prompt.opening(transcript.instructions, first.day, transcript.files), first.day
    for exchange, (question, *reply) in sent:
        if exchange.day != day:
            day = exchange.day
            question = replace(question, content=f"{question.content}\n\n({prompt.today(day)})")
        result += [question, *reply]
    return Fitted(result, first.depth, [*transcript.notices, *_notices(first.depth, own)])


def _current_rounds(
    exchange: Exchange, room: int, limit: int, can_read_on: bool
) -> list[PromptMessage]:
    """The oldest results shrink first, and the newest only as far as they must."""
    rounds = list(prompt.rounds(exchange))
    built = [prompt.round_messages(round_, limit, can_read_on) for round_ in rounds]
    for index, round_ in enumerate(rounds):
        over = sum(map(_cost, built)) - room
        if over <= 0:
            break
        smaller = _cost(built[index][1:]) - over - 50 * len(round_.calls)
        built[index] = prompt.round_messages(round_, min(limit, smaller), can_read_on)
    # A reply that has filled the context can go on only without its start.
    over = sum(map(_cost, built)) - room
    if over > 0 and rounds and not rounds[-1].calls:
        text = rounds[-1].text
        end = tokens.head(text[::-1], max(tokens.estimate(text) - over - 20, 40))[::-1]
        if end != text:
            built[-1] = [PromptMessage("assistant", START_LEFT_OUT + end)]
    return [message for messages in built for message in messages]


def _question(exchange: Exchange) -> PromptMessage:
    return PromptMessage("user", exchange.asked, images=exchange.images)


def _old_question(exchange: Exchange, most: int) -> PromptMessage:
    # One message that was too long to answer must not push out everything before it.
    if exchange.parts or question_tokens(exchange) <= most:
        return _question(exchange)
    return PromptMessage("user", "[A message that was too long to read.]")


def _notices(history_start: int, own: list[PromptMessage]) -> list[str]:
    notices = [
        _("The model was shown only the start of a long result from %s.") % message.answers.name
        for message in own
        if message.is_shortened and message.answers
    ]
    if history_start:
        left_out = _(
            "The first %s messages of this chat no longer fit the model's context, and were left"
            " out."
        )
        notices.append(left_out % f"{history_start:,}")
    if own and own[-1].content.startswith(START_LEFT_OUT):
        notices.append(_("To go on, the model was shown only the end of this long reply."))
    return notices


def _cost(messages: Iterable[PromptMessage]) -> int:
    return sum(
        PER_MESSAGE
        + tokens.estimate(message.content)
        + tokens.PER_IMAGE * len(message.images)
        + sum(
            PER_MESSAGE + tokens.estimate(c.name + json.dumps(c.arguments)) for c in message.calls
        )
        for message in messages
    )
