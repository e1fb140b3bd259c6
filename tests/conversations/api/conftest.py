"""The official client, on the real ASGI application, in this process."""

import httpx2
import openai
import pytest

from chatsite.asgi import application
from conversations.api import keys
from conversations.models import ApiKey
from tests.support.scripted_ollama import MODEL


class Api:
    def __init__(self, key, secret):
        self.key, self.secret = key, secret
        self.http = httpx2.AsyncClient(
            transport=httpx2.ASGITransport(application),
            base_url="http://localhost/v1",
            headers={"Authorization": f"Bearer {secret}"},
        )
        self.client = openai.AsyncOpenAI(
            api_key=secret, base_url="http://localhost/v1", http_client=self.http, max_retries=0
        )

    async def ask(self, messages="Hello", *, stream=False, **parameters):
        """The completion, which for a stream is what the client's own helper puts together."""
        if isinstance(messages, str):
            messages = [{"role": "user", "content": messages}]
        parameters = {"model": MODEL, "messages": messages} | parameters
        if not stream:
            return await self.client.chat.completions.create(**parameters)
        usage = {"stream_options": {"include_usage": True}}
        async with self.client.chat.completions.stream(**usage | parameters) as events:
            await events.until_done()
            return events.current_completion_snapshot

    async def say(self, *arguments, **parameters):
        return (await self.ask(*arguments, **parameters)).choices[0]


@pytest.fixture
def api(runs, ada):
    key = ApiKey(user=ada, name="Scripts")
    return Api(key, keys.issue(key))


@pytest.fixture(params=[False, True], ids=["whole", "streamed"])
def stream(request):
    return request.param
