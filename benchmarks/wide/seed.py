"""Rows for the cases to work on. It runs in `callboard shell`."""

import json
import sys
import uuid
from datetime import timedelta

from django.contrib import admin
from django.contrib.auth.models import Group, User
from django.db import transaction
from django.test import Client
from django.utils import timezone

from benchmarks.peers.callboard_seed import add_chat
from benchmarks.peers.script import MODEL
from chatsite.models import Invitation, ResetLink
from conversations.models import ApiKey, ChatModel, Conversation, EvalCase, ModelServer
from conversations.web.entry import new_chat_id
from tools.mcp.facts import Facts
from tools.models import AccessRule, CatalogTool, McpServer, McpTool, ToolCall


def run(function):
    with transaction.atomic():
        json.dump(function(*json.load(sys.stdin)), sys.stdout, default=str)


def session_of(user):
    (client := Client()).force_login(user)
    return client.session.session_key


def many(model, count, fields):
    return model.objects.bulk_create(model(**fields(number)) for number in range(count))


def people(count):
    return many(User, count, lambda n: {"username": f"user{n + 1}"})


def admin_session():
    return session_of(User.objects.create_superuser("user0"))


def tabs(users, tabs_each):
    """A session and a new chat's id for each tab."""
    sessions = {user: session_of(user) for user in people(users)}
    return [(key, new_chat_id(user)) for user, key in sessions.items() for _ in range(tabs_each)]


def organisation(size):
    """`size` users, with ten chats each and some of everything else that the admin lists.

    The first user, group and tool are tied to the most. Gives each model's first id, by its path.
    """
    users, tools, few = people(size), list(CatalogTool.objects.order_by("pk")), size // 10
    groups = many(Group, few, lambda n: {"name": f"Team {n}"})
    for number, group in enumerate(groups):
        group.user_set.set(users[number::few] if number else users)
    many(AccessRule, size, lambda n: {"tool": tools[0], "user": users[n], "allow": True})
    many(AccessRule, size, lambda n: {"tool": tools[n], "group": groups[0], "allow": True})

    many(Conversation, 10 * size, lambda n: {"user": users[n % size], "title": f"Chat {n}"})
    add_chat(chat_id := uuid.uuid4(), users[0].username, MODEL, ["Is it there?"] * size)
    ToolCall.objects.filter(username=users[0].username).update(user=users[0], tool=tools[0])
    many(ApiKey, size, lambda n: {"user": users[n], "name": "Script", "digest": n})
    case = {"question": "Is it there?", "day": timezone.now()}
    many(EvalCase, size, lambda n: {"user": users[n], "source_turn": uuid.uuid4(), **case})
    link = {"created_by": users[0], "expires_at": timezone.now() + timedelta(days=1)}
    many(Invitation, size, lambda n: {"token_hash": n, "note": "A colleague", **link})
    many(ResetLink, size, lambda n: {"token_hash": n, "user": users[n], **link})

    # Switched off, so that nothing is ever sent to them.
    off = {"url": "http://127.0.0.1:0", "enabled": False}
    servers = many(ModelServer, few, lambda n: {"name": f"gpu-{n}", "kind": "ollama", **off})
    for server in servers:
        model = ChatModel.objects.create(name=f"small@{server}", on_ollama_host=False)
        model.servers.add(server)
        model.groups.add(groups[0])
    sources = many(McpServer, few, lambda n: {"name": f"source-{n}", **off})
    facts = Facts("source", "look", "Look it up.", {}, {"type": "object"}).text
    many(McpTool, size, lambda n: {"server": sources[n % few], "name": f"t{n}", "facts": facts})

    firsts = {model: model.objects.order_by("pk").first().pk for model in admin.site._registry}
    firsts |= {User: users[0].pk, Conversation: chat_id}
    return {model._meta.label_lower.replace(".", "/"): pk for model, pk in firsts.items()}
