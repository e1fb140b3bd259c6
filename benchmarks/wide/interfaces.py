"""Cases for the ways in that are not the browser: the terminal and the API."""

import json
import os
import time

from benchmarks.peers.api_path import CallboardApi
from benchmarks.peers.script import MODEL, markdown_tokens
from benchmarks.wide.costs import Cost, median_of, metered, require
from benchmarks.wide.site import REPEATS, SHORT_REPLY, read_reply


def ended_children_cpu_ms():
    return (os.times().children_user + os.times().children_system) * 1e3


async def cold_terminal(bench, tools):
    """The CPU time is the command's own."""
    costs = []
    async with bench.site(tools=tools) as site:
        for _ in range(3):
            bench.model.reply(*SHORT_REPLY)
            began, cpu_before = time.monotonic(), ended_children_cpu_ms()
            printed = await site.command("chat", "--json", "Hello.")
            wall_ms, asked_ms = (
                (at - began) * 1e3 for at in (time.monotonic(), bench.model.last_asked)
            )
            cpu_ms = ended_children_cpu_ms() - cpu_before
            costs.append(Cost(wall_ms, cpu_ms, {"ms to the model": asked_ms}))
            require(json.loads(printed)["text"] == "".join(SHORT_REPLY), "The reply is wrong.")
    return {"`callboard chat` from a cold start": median_of(costs)}


async def whole_reply(api, messages):
    url, body = f"{api.server.url}/v1/chat/completions", {"model": MODEL, "messages": messages}
    headers = {"Authorization": f"Bearer {api.key}"}
    async with api.http.post(url, json=body, headers=headers, raise_for_status=True) as response:
        yield (await response.json())["choices"][0]["message"]["content"]


async def api_replies(bench, count):
    async with bench.site() as site:
        api = CallboardApi(site, (await site.command("apikey", "user0")).strip())

        async def cost_of(pieces, tokens):
            bench.model.reply(*tokens)
            async with metered(site.server) as cost:
                await read_reply(pieces, tokens)
            return cost

        question, tokens = {"role": "user", "content": "Where is it?"}, markdown_tokens(count)
        exchange = [question, {"role": "assistant", "content": "".join(markdown_tokens(15))}]
        history = [*exchange * (count // 20), question]
        asking = [await cost_of(whole_reply(api, history), SHORT_REPLY) for _ in range(REPEATS)]
        require(exchange[1] in bench.model.requests[-1]["messages"], "The history was not sent on.")
        async with api.chat(0) as chat:
            return {
                "The API, a streamed reply": await cost_of(chat.send("Hello."), tokens),
                "The API, a whole reply": await cost_of(whole_reply(api, [question]), tokens),
                "The API, a request's history": median_of(asking),
            }
