"""Adding a model server and asking its models, below the turn."""

from conversations.backends.protocol import ModelRequest, PromptMessage, Text
from conversations.backends.routing import backend_for
from conversations.database import in_database
from conversations.models import ChatModel
from conversations.provisioning.model_list import refresh_server
from tests.support.scripted_openai import add_server

HELLO = (PromptMessage("user", "Hello"),)


async def connect(stand_in, *args, **fields):
    server = await in_database(add_server, stand_in.url, *args, **fields)
    await refresh_server(server)
    return server


async def row(name):
    return await in_database(ChatModel.objects.get, name=name)


async def ask(model, messages=HELLO, chat_id=None, **fields):
    request = ModelRequest(model, messages, **fields)
    return [chunk async for chunk in backend_for(model, chat_id).stream(request)]


async def answer(model, **fields):
    return "".join(each.text for each in await ask(model, **fields) if isinstance(each, Text))
