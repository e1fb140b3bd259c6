"""Queues on several workers, with messages that arrive in one order but at any time."""

import asyncio
import json
import random
import time
from collections import Counter

import pytest

from conversations.backends.protocol import QueueFull, Waiter
from conversations.backends.queue import ModelQueue


class Worker:
    state = "up"

    def __init__(self, name, channel):
        self.worker, self.channel, self.outbox, self.read = name, channel, [], 0
        self.queue = ModelQueue("server", self)

    def publish(self, _channel, message):
        self.outbox.append(json.dumps(message))

    def send_one(self):
        if self.outbox:
            self.channel.append((self.worker, json.loads(self.outbox.pop(0))))

    def hear_one(self):
        if self.read < len(self.channel):
            self.read += 1
            self.queue.hear(*self.channel[self.read - 1])


@pytest.mark.parametrize("seed", range(20))
async def test_the_limit_holds_and_everyone_is_served_however_messages_are_delayed(seed):
    chance, channel, at_the_model, most = random.Random(seed), [], set(), 0
    workers = [Worker(name, channel) for name in "abc"]
    limit = chance.randint(1, 3)

    async def request(number):
        nonlocal most
        for _ in range(chance.randrange(200)):
            await asyncio.sleep(0)
        waiter = Waiter(chance.randrange(4), time.monotonic())
        async with chance.choice(workers).queue.slot(waiter, limit):
            at_the_model.add(number)
            most = max(most, len(at_the_model))
            try:
                for _ in range(chance.randrange(100)):
                    await asyncio.sleep(0)
            finally:
                at_the_model.remove(number)

    requests = [asyncio.create_task(request(number)) for number in range(20)]
    for step in range(20_000):
        if step in (50, 150, 250):
            chance.choice(requests).cancel()
        chance.choice(workers).send_one()
        chance.choice(workers).hear_one()
        chance.choice(workers).hear_one()
        await asyncio.sleep(0)
        if all(each.done() for each in requests):
            break
    assert all(each.cancelled() or each.result() is None for each in requests)
    assert most == limit


class Line:
    """One worker with no Redis."""

    def __init__(self):
        (worker := Worker("alone", [])).state = "off"
        self.queue, self.served, self.tasks = worker.queue, [], []
        self.ends = asyncio.Semaphore(0)

    async def join(self, user):
        async def request():
            async with self.queue.slot(Waiter(user, time.monotonic()), 1):
                self.served.append(user)
                await self.ends.acquire()

        self.tasks.append(asyncio.create_task(request()))
        await asyncio.sleep(0)

    async def serve(self, count):
        for _ in range(count):
            before = len(self.served)
            self.ends.release()
            async with asyncio.timeout(30):
                while len(self.served) == before:  # noqa: ASYNC110
                    await asyncio.sleep(0)


@pytest.fixture
async def line():
    yield (line := Line())
    for task in line.tasks:
        task.cancel()
    await asyncio.gather(*line.tasks, return_exceptions=True)


async def test_a_newcomer_does_not_wait_for_the_backlogs_of_two_busy_users(line):
    for user in [1] * 10 + [2] * 10 + [3]:
        await line.join(user)
    await line.serve(5)
    assert line.served == [1, 2, 3, 1, 2, 1]


async def test_nobody_gets_more_places_than_are_left_for_others(line, settings):
    settings.QUEUE_LIMIT = 8
    for user in [1] * 20 + [2] * 20 + [3, 4, 5]:
        await line.join(user)
    assert Counter(ticket.waiter.user for ticket in line.queue.waiting) == {1: 4, 2: 2, 3: 1, 4: 1}
    with pytest.raises(QueueFull, match="The model's queue is full"):
        line.tasks[-1].result()
