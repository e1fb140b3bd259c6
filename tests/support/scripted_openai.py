"""A stand-in for an OpenAI-compatible server, on loopback, that plays back queued replies.

openai.reply("Hello", " there")                 # text, then the finish, the usage and [DONE]
openai.reply(*call("add", a=1, b=2))            # a call, in fragments
openai.reply("Hel", gate := Gate(), BREAK)      # waits, then ends without a finish
openai.reply(Refusal(429, "slow down", headers={"Retry-After": "1"}))

As OpenAI does, it refuses a parameter that it does not know and a call without its result.
"""

import json
import re
from dataclasses import dataclass, field

from conversations.models import ModelServer, ServerKey
from tests.support import scripted_ollama
from tests.support.scripted_ollama import BREAK, Gate
from tools import secrets

MODEL = "gpt-scripted"
PARAMETERS = {
    *("model", "messages", "stream", "stream_options", "tools", "response_format", "logprobs"),
    *("temperature", "top_p", "presence_penalty", "frequency_penalty", "seed", "stop"),
    *("max_completion_tokens", "reasoning_effort", "top_logprobs"),
}
USAGE = {"choices": [], "usage": {"prompt_tokens": 20, "completion_tokens": 5, "total_tokens": 25}}


def delta(finish_reason=None, logprobs=None, **fields):
    choice = {"index": 0, "delta": fields, "finish_reason": finish_reason, "logprobs": logprobs}
    return {"object": "chat.completion.chunk", "choices": [choice], "usage": None}


def call(name, index=0, /, **arguments):
    head = {"id": f"call_{index}", "type": "function", "function": {"name": name, "arguments": ""}}
    pieces = re.findall(".{1,3}", json.dumps(arguments))
    fragments = [head, *({"function": {"arguments": piece}} for piece in pieces)]
    return [delta(tool_calls=[{"index": index} | fragment]) for fragment in fragments]


@dataclass
class Refusal:
    status: int
    message: str
    code: str | None = None
    param: str | None = None
    headers: dict = field(default_factory=dict)


def add_server(url, name="cloud", kind="openai", key="", **fields):
    server = ModelServer.objects.create(name=name, kind=kind, url=url, **fields)
    if key:
        value = secrets.encrypt(key)
        ServerKey.objects.create(server=server, destination=server.destination, value=value)
    return ModelServer.objects.get(pk=server.pk)


class ScriptedOpenAi(scripted_ollama.ScriptedOllama):
    def __init__(self):
        super().__init__()
        self.RequestHandlerClass = Handler
        self.url += "/v1"
        self.models = {MODEL: {"owned_by": "system"}}
        """Ids, and the rest of their entries in the list."""
        self.parameters = set(PARAMETERS)
        self.key = None
        self.authorizations = []


class Handler(scripted_ollama.Handler):
    def handle_any(self):
        server, body = self.server, json.loads(self.read_body() or "{}")
        server.authorizations.append(sent := self.headers.get("Authorization"))
        if self.path == "/v1/models":  # llama.cpp and Friendli list them to anyone.
            data = [{"id": name, "object": "model"} | rest for name, rest in server.models.items()]
            return self.send_json({"object": "list", "data": data})
        if server.key and sent != f"Bearer {server.key}":
            return self.refuse(Refusal(401, f"Incorrect API key provided: {sent}"))
        if self.path == "/v1/embeddings":
            data = [{"index": n, "embedding": [len(t), 1]} for n, t in enumerate(body["input"])]
            return self.send_json({"data": data[::-1]})
        if self.path != "/v1/chat/completions":
            return self.refuse(Refusal(404, "Invalid URL"))
        if "messages" not in body:
            return self.refuse(Refusal(400, "Missing required parameter: 'messages'."))
        server.requests.append(body)
        if refusal := self.fault_in(body):
            return self.refuse(refusal)
        return self.play(list(server.replies.popleft()), body)

    do_GET = do_POST = handle_any

    def fault_in(self, body):
        if body["model"] not in self.server.models:
            return Refusal(404, f"The model `{body['model']}` does not exist", "model_not_found")
        for name in sorted(body.keys() - self.server.parameters):
            return Refusal(400, f"Unsupported parameter: '{name}'", "unsupported_parameter", name)
        unanswered = []
        for message in [*body["messages"], {"role": "end"}]:
            if message["role"] == "tool" and message.get("tool_call_id") in unanswered:
                unanswered.remove(message["tool_call_id"])
            elif message["role"] == "tool" or unanswered:
                return Refusal(400, "Each of 'tool_calls' needs one message with its id")
            for each in message.get("tool_calls", ()):
                if each["type"] != "function" or not isinstance(each["function"]["arguments"], str):
                    return Refusal(400, "Invalid type in 'tool_calls'")
                unanswered.append(each["id"])
        return None if self.server.replies else Refusal(418, "the script has no reply left")

    def refuse(self, refusal):
        error = {"message": refusal.message, "code": refusal.code, "param": refusal.param}
        data = json.dumps({"error": error}).encode()
        self.begin(refusal.status, refusal.headers | {"Content-Length": len(data)})
        self.wfile.write(data)

    def begin(self, status, headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()

    def play(self, steps, body):
        """Bytes go out as they are, and anything else as an event."""
        if isinstance(steps[0], Refusal):
            return self.refuse(steps[0])
        usage = [USAGE] if body.get("stream_options", {}).get("include_usage") else []
        opening = delta(role="assistant", content="")
        try:
            self.begin(200, {"Content-Type": "text/event-stream", "Transfer-Encoding": "chunked"})
            for step in [opening, *steps, delta("stop"), *usage, b"data: [DONE]\n\n"]:
                if step is BREAK:
                    break
                if isinstance(step, Gate):
                    self.wait_at(step)
                    continue
                if not isinstance(step, bytes):
                    event = delta(content=step) if isinstance(step, str) else step
                    step = f"data: {json.dumps(event, ensure_ascii=False)}\n\n".encode()
                self.wfile.write(b"%x\r\n%s\r\n" % (len(step), step))
            self.wfile.write(b"0\r\n\r\n")
        except ConnectionError:
            self.close_connection = True
        return None
