"""What a scripted small model writes, token by token."""

import json

from tests.support.scripted_ollama import call, written


def opening(name, probability):
    return written(f'<tool_call>[{{"name": "{name}",', probability)


def spelt(name, arguments, **chances):
    """A call, token by token. Only the last item of a list gets its chance."""
    tokens = [opening(name, 1), written(' "arguments": {')]
    for key, value in arguments.items():
        start, last = f'"{key}":', f" {json.dumps(value)}"
        if isinstance(value, list):
            start, last = f"{start} {json.dumps(value[:-1])[:-1]},", f" {json.dumps(value[-1])}]"
        tokens += [written(start), written(last, chances.get(key, 1)), written(", ")]
    return [*tokens, call(name, **arguments)]


def constrained(name, arguments, **chances):
    """A call as it comes under a schema: as text."""
    _, *tokens, _ = spelt(name, arguments, **chances)
    text = json.dumps({"name": name, "arguments": arguments})
    return [*tokens, text]
