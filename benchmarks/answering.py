"""Time to the final answer with 40 tools on a real model: `python -m benchmarks.answering MODEL`.

The catalog is the built-in tools, filled up with BFCL's. Each loop starts with the model loaded
and its cache empty, and plays the same chats at temperature 0.
"""

import asyncio
import re
import sys
import time
from zoneinfo import ZoneInfo

from benchmarks.scratch import empty_site

TOOLS = 40
# Each question, and what a right answer holds.
CHATS = [
    [("How many kilometres is 26 miles?", r"41[.,]8"), ("What is 4871 times 362?", "1,?763,?302")],
    [("What is 9120 divided by 48?", "190"), ("Convert 180 pounds to kilograms.", r"81[.,]6")],
    [("Convert 75 Fahrenheit to Celsius.", r"23[.,][89]"), ("What is 837 squared?", "700,?569")],
]


async def measure(name: str) -> None:
    from django.contrib.auth.models import User

    from conversations.backends import ollama
    from conversations.backends.routing import backend_for
    from conversations.database import in_database
    from conversations.evaluation import bfcl, loops, suites, talk
    from conversations.evaluation.metering import MeteredBackend
    from conversations.provisioning import model_list
    from tools.executor import Caller

    await model_list.refresh_models()
    model = await in_database(model_list.find_model, User(is_superuser=True), name)
    if model is None:
        sys.exit(f"There is no model {name}.")
    shipped = suites.as_shipped(helpers=False)
    [case] = bfcl.in_catalog(TOOLS - len(shipped), "report", 1, suites.as_shipped(helpers=True))
    caller = Caller(User(pk=0), model.name, "evaluation", ZoneInfo("UTC"), can_ask=False)
    store = loops.DryStore(caller, [*shipped, *case.tools], talk.OFFLINE)
    print("| Loop | Chat | Turn | Seconds | Requests | Right |\n|---|--:|--:|--:|--:|---|")
    for loop in (callboard, plain):
        await ollama.client().generate(model.served_name, keep_alive=0)
        await ollama.client().load(model)
        for number, chat in enumerate(CHATS, 1):
            meter = MeteredBackend(backend_for(model, None), cache=None)
            answers = loop([question for question, _ in chat], model, meter, store)
            for turn, (_question, right) in enumerate(chat, 1):
                began, meter.requests = time.monotonic(), 0
                answer = await anext(answers)
                took, is_right = time.monotonic() - began, bool(re.search(right, answer))
                row = [loop.__name__, number, turn, f"{took:.1f}", meter.requests, is_right]
                print(f"| {' | '.join(map(str, row))} |", flush=True)
                print(f"  {answer!r}", file=sys.stderr)


async def callboard(questions, model, backend, store):
    from conversations.chats import text_of
    from conversations.evaluation.cases import DAY
    from conversations.turn.loop import TurnLoop
    from conversations.turn.reply import Reply
    from conversations.turn.transcript import Exchange, Transcript

    transcript = Transcript([])
    for question in questions:
        exchange = Exchange(question, DAY, depth=2 * len(transcript.exchanges))
        transcript.exchanges.append(exchange)
        reply = Reply(None, exchange.parts, lambda event: None)
        await TurnLoop(transcript, model, backend, store, reply).run()
        yield text_of(reply.parts)


async def plain(questions, model, backend, store):
    from conversations.backends.protocol import PromptMessage
    from conversations.evaluation import loops

    messages = []
    for question in questions:
        messages.append(PromptMessage("user", question))
        yield (await loops.plain_turn(messages, model, backend, store)).text


if __name__ == "__main__":
    with empty_site():
        asyncio.run(measure(sys.argv[1]))
