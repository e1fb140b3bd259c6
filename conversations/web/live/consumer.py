"""A chat's socket: it checks what the browser asks for and hands it on. See frames.py."""

import asyncio
import logging
from typing import Any
from uuid import UUID

from channels.consumer import get_handler_name
from channels.generic.websocket import AsyncWebsocketConsumer
from django.contrib.auth.models import User
from django.http import QueryDict
from django.utils.translation import gettext as _
from pydantic import ValidationError

from conversations.database import in_database
from conversations.turn import service
from conversations.web.live import actions, frames, open_sockets, rates
from conversations.web.live.feed import Feed
from conversations.web.live.frames import Closed
from conversations.web.live.screen import Screen
from conversations.web.live.sign_ins import SignIn

logger = logging.getLogger(__name__)


class ChatConsumer(AsyncWebsocketConsumer):
    sending: asyncio.Task[None] | None = None

    async def dispatch(self, message: dict[str, Any]) -> None:
        # Channels would first visit its database thread, which nothing here uses.
        await getattr(self, get_handler_name(message))(message)

    async def connect(self) -> None:
        scope: Any = self.scope
        self.chat_id: UUID = scope["url_route"]["kwargs"]["chat_id"]
        # Accepted even to refuse, since a browser can't tell a failed handshake from an outage.
        await self.accept()
        if not isinstance(user := scope["user"], User):
            await self.close(frames.SIGNED_OUT)
            return
        self.sign_in = SignIn(user.pk, user.password, scope["session"].session_key)
        try:
            shown = actions.Shown.model_validate(QueryDict(scope["query_string"]).dict())
            screen = Screen(shown.depth, shown.last, shown.version)
        except ValidationError:
            screen = Screen()
        self.feed = Feed(self.chat_id, self.sign_in, screen)
        self.sending = asyncio.create_task(self._send_frames())
        await asyncio.wait([self.sending, self.feed.admitted], return_when=asyncio.FIRST_COMPLETED)

    async def disconnect(self, code: int) -> None:
        if self.sending:
            self.sending.cancel()

    async def receive(self, text_data: str | None = None, bytes_data: bytes | None = None) -> None:
        if self.sending is None or self.sending.done():
            return
        try:
            message = actions.parse(text_data)
        except actions.Unreadable as error:
            self.feed.answer(["refused", error.action_id, str(error)])
            return
        if isinstance(message, actions.Receipt):
            self.feed.mark_read(message.token)
            return
        action_id = str(message.id) if isinstance(message, actions.Action) else None
        try:
            user = await in_database(self._admit, message)
            if user is None:
                self.feed.close(frames.SIGNED_OUT)
                return
            await self._act(user, message)
        except service.Refused as refusal:
            self.feed.answer(["refused", action_id, str(refusal)])
        except Exception:
            logger.exception("A browser's action failed")
            reason = _("Something went wrong on the server. Its log has the details.")
            self.feed.answer(["refused", action_id, reason])
        else:
            if action_id:
                self.feed.answer(["ok", action_id])

    def _admit(self, message: actions.Action | actions.Typing) -> User | None:
        if user := self.sign_in.user():
            rates.admit(user.pk, message)
        return user

    async def _act(self, user: User, message: actions.Action | actions.Typing) -> None:
        if isinstance(message, actions.Typing):
            await service.warm_up(user, self.chat_id, message.model)
            return
        sender = service.Sender(user, "web", time_zone=message.time_zone)
        match message:
            case actions.Send():
                await service.send(sender, self.chat_id, message.as_draft())
            case actions.Regenerate(id=new_id, reply=reply, model=model):
                await service.regenerate(sender, self.chat_id, new_id, reply, model)
            case actions.Show():
                await service.show_branch(user, self.chat_id, message.message)
            case actions.Decide():
                await service.decide(sender, self.chat_id, message.call, message.choice)
            case actions.Resume():
                await service.resume(sender, self.chat_id, message.model, message.version)
            case actions.Stop():
                await service.stop(user, self.chat_id, message.reply)

    async def _send_frames(self) -> None:
        try:
            with open_sockets.watched(self.sign_in, self.feed.close):
                await self.feed.run(self.send)
        except Closed as closed:
            await self.close(closed.code)
        except Exception:
            logger.exception("A chat could not be sent to a browser")
            await self.close(frames.SERVER_ERROR)
