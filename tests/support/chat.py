"""Fixtures that drive a chat through the turn service, on a few example tools."""

import asyncio
import sys
import uuid
from dataclasses import dataclass, field

import pytest

from conversations import chats
from conversations.database import in_database
from conversations.turn import hub, runner, service

TOOLS = '''
import asyncio, sys, threading, time
runs = []

@tool(read_only=True)
def add(a: int, b: int) -> int:
    """Add two integers."""
    return a + b

@tool(read_only=True)
def find_parcel(postcode: str, express: bool = False) -> list:
    """Find a parcel."""
    return [postcode, express]

@tool
def pay(amount: int) -> str:
    """Pay an amount."""
    runs.append(amount)
    return f"paid {amount}"
'''


@dataclass
class Chat:
    """Drives one chat as an interface would, and reads back what was stored."""

    sender: service.Sender
    id: uuid.UUID = field(default_factory=uuid.uuid4)
    events: list = field(default_factory=list)

    async def start(self, text="Hello", **options):
        return await service.send(
            self.sender, self.id, service.Draft(uuid.uuid4(), text, **options)
        )

    async def say(self, text="Hello", **options):
        await self.start(text, **options)
        return await self.settled()

    async def decide(self, call, choice):
        await service.decide(self.sender, self.id, call.pk, choice)
        return await self.settled()

    async def resume(self):
        await service.resume(self.sender, self.id)
        return await self.settled()

    async def regenerate(self, reply_id, model_name=None):
        await service.regenerate(self.sender, self.id, uuid.uuid4(), reply_id, model_name)
        return await self.settled()

    async def settled(self):
        async with asyncio.timeout(30):
            while self.id in runner.active:
                await asyncio.wait([runner.active[self.id].task])
        return await self.stored()

    async def stored(self):
        [last] = await in_database(chats.read_messages, self.id, limit=1)
        return Stored(last.turn, last.parts)

    async def until(self, condition):
        async with asyncio.timeout(30):
            while not condition():  # noqa: ASYNC110
                await asyncio.sleep(0.005)

    def heard(self, kind):
        return [event for event in self.events if isinstance(event, kind)]


@dataclass
class Stored:
    turn: object
    parts: list

    def __getattr__(self, name):
        return getattr(self.turn, name)

    @property
    def text(self):
        return "".join(part.text for part in self.parts if part.kind == "text")

    @property
    def notices(self):
        return " ".join(part.text for part in self.parts if part.kind == "notice")

    @property
    def calls(self):
        return [part.call for part in self.parts if part.call]

    @property
    def statuses(self):
        return [call.status for call in self.calls]


@pytest.fixture
def runs(model, drop_in):
    """Loads the example tools, and gives the amounts that `pay` has paid."""
    drop_in(TOOLS, "examples.py")
    return sys.modules["callboard_drop_in_examples"].runs


@pytest.fixture
async def chat(runs, ada):
    chat = Chat(service.Sender(ada, "browser"))
    with hub.listening(chat.id, chat.events.append):
        yield chat
        await runner.interrupt_all()
