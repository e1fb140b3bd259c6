"""Every URL and socket message, as each kind of visitor. rules.py says who is let in."""

import json
import re
import uuid
from datetime import timedelta
from types import SimpleNamespace
from typing import get_args

import pytest
from asgiref.sync import async_to_sync, sync_to_async
from channels.testing import HttpCommunicator
from django.conf import settings
from django.contrib.auth.models import Group, Permission, User
from django.core.files.base import ContentFile
from django.test import Client
from django.urls import get_resolver
from django.utils import timezone

from chatsite.asgi import application
from chatsite.models import Invitation, ResetLink
from conversations import models
from conversations.api import application as api
from conversations.api import keys
from conversations.finding.index import index_messages
from conversations.routing import websocket_urlpatterns
from conversations.transfer import importing, snapshots
from conversations.turn import runner
from conversations.web.live import actions, frames
from tests.guard import rules
from tests.support.chat_socket import Tab
from tests.support.live_server import ROOT
from tests.support.scripted_ollama import MODEL
from tools.mcp import pool
from tools.mcp.facts import Facts
from tools.models import CatalogTool, McpServer, ToolCall

PRIVATE = "ownersalone"
LOGGED = "inthelog"
METRICS_TOKEN = "m" * 40
# Each form's fields, so that a view which forgot to check would have something to save.
FORM = {"title": "x", "name": "x", "rating": "1", "instructions": "x", "post": "yes", "to": "off"}


def routes_of(patterns, prefix=""):
    for each in patterns:
        route = re.sub(r"\(\?P(<\w+>).*?\)", r"\1", str(each.pattern)).strip("^$")
        route = prefix + re.sub(r"<\w+:", "<", route).replace(r"\.(csv|jsonl)", ".<kind>")
        yield from routes_of(each.url_patterns, route) if hasattr(each, "url_patterns") else [route]


def test_every_route_and_message_has_a_rule_and_every_rule_a_route():
    # That module can be imported only when a provider is set up.
    oidc = re.findall(r'path\(\s*"(.*?)"', (ROOT / "chatsite/oidc/urls.py").read_text())
    routes = {*routes_of(get_resolver().url_patterns), *(f"oidc/{route}" for route in oidc)}
    assert routes == set(rules.PAGES)
    assert set(api.ROUTES) == set(rules.API)
    assert set(routes_of(websocket_urlpatterns)) == set(rules.SOCKETS)
    kinds = (each.model_fields["type"].annotation for each in get_args(actions.Incoming))
    assert {get_args(kind)[0] for kind in kinds} == set(rules.MESSAGES)


def store_chat(user, text):
    chat = user.conversations.create(title=text, model_name=MODEL, instructions=text)
    question = chat.messages.create(depth=0, role="user", text=text)
    reply = chat.messages.create(parent=question, depth=1, role="assistant")
    reply.parts.create(position=0, round=0, kind="text", text=text)
    index_messages([question.pk, reply.pk])
    turn = chat.turns.create(reply=reply, status="done", owner=None, model_name=MODEL)
    return chat, question, reply, turn


@pytest.fixture
def world(model, ollama, runs, settings):
    """One person of each kind, and one thing of each kind that belongs to the owner."""
    settings.METRICS_TOKEN = METRICS_TOKEN
    people = {
        name: User.objects.create_user(
            name, is_staff=name in rules.STAFF, is_superuser=name in ("admin", "disabled")
        )
        for name in sorted(rules.ANYONE - {"anonymous"})
    }
    people["reviewer"].user_permissions.add(Permission.objects.get(codename="view_toolcall"))
    owner, admin = people["owner"], people["admin"]
    clients = {name: Client() for name in rules.ANYONE}
    secrets = {"anonymous": "cb-wrong"}
    for name, user in people.items():
        clients[name].force_login(user)
        secrets[name] = keys.issue(models.ApiKey(user=user, name=PRIVATE * (user == owner)))
    User.objects.filter(username="disabled").update(is_active=False, is_staff=True)

    tool = CatalogTool.objects.create(
        name="orders",
        callable_name="http_request",
        audience="everyone",
        settings={"method": "POST", "url": f"{ollama.url}/?key={{personal_secret}}"},
    )
    chat, question, reply, turn = store_chat(owner, PRIVATE)
    logged = {"user": owner, "chat_id": chat.pk, "turn_id": turn.pk, "sent_arguments": "{}"}
    call = ToolCall.objects.create(
        tool=tool, tool_name="orders", status="succeeded", result=f'[{{"a": "{LOGGED}"}}]', **logged
    )
    call.images.create(position=0, media_type="image/png", data=b"")
    reply.parts.create(position=1, round=0, kind="call", call=call)
    file, picture = (ContentFile(PRIVATE, f"{name}.png") for name in "ab")
    attachment = models.Attachment.objects.create(
        user=owner, name=PRIVATE, kind="image", size=len(PRIVATE), file=file, picture=picture
    )
    report = {"omissions": [[PRIVATE, PRIVATE]], "omission_count": 1, "added": 1}
    models.Job.objects.create(user=owner, kind=importing.KIND, status="done", report=report)
    mcp = McpServer.objects.create(name="off", url=ollama.url, enabled=False)
    (invitation := Invitation(note="For a friend")).issue(admin, timedelta(1))
    (reset := ResetLink(user=owner)).issue(admin, timedelta(1))
    key = models.ApiKey.objects.get(user=owner)
    rows = {
        "toolcall": call,
        "catalogtool": tool,
        "try": tool,
        "mcpserver": mcp,
        "mcptool": mcp.tools.create(name="act", facts=Facts.of("off", {"name": "act"}).text),
        "user": owner,
        "group": Group.objects.create(name="team"),
        "invitation": invitation,
        "resetlink": reset,
        "apikey": key,
        "chatmodel": model,
        "conversation": chat,
        "evalcase": models.EvalCase.objects.create(
            user=owner, source_turn=uuid.uuid4(), question=PRIVATE, day=timezone.localdate()
        ),
        "modelserver": models.ModelServer.objects.create(
            name="spare", kind="ollama", url=ollama.url, enabled=False
        ),
    }
    gaps = {
        "chat_id": chat.pk,
        "question_id": question.pk,
        "reply_id": reply.pk,
        "turn_id": turn.pk,
        "call_id": call.pk,
        "tool_id": tool.pk,
        "key_id": key.pk,
        "attachment_id": attachment.pk,
        "folder_id": models.Folder.objects.create(user=owner, name=PRIVATE).pk,
        "assistant_id": models.Assistant.objects.create(owner=owner, name=PRIVATE).pk,
        "snapshot_id": snapshots.take(chat, [question.pk, reply.pk], []).pk,
        "job_id": models.Job.objects.create(kind="pull", status="failed").pk,
        "start": 0,
        "before": 2,
        "end": "top",
        "position": 0,
        "n": 0,
        "token": "wrong",
        "app_label": "tools",
        "url": "nowhere/",
        "content_type_id": 1,
    }

    def address(route):
        in_admin = route.startswith("admin/")
        pk = next((rows[step].pk for step in route.split("/") if step in rows), 1)
        values = gaps | {"pk": pk, "id": pk, "object_id": pk, "kind": "csv" if in_admin else "json"}
        values["name"] = "result" if in_admin else "personal_secret"
        query = {"search/results/": f"?q={PRIVATE[:5]}", "chats/": "?list=chats"}.get(route, "")
        return "/" + re.sub(r"<(\w+)>", lambda gap: str(values[gap[1]]), route) + query

    yield SimpleNamespace(
        people=people, clients=clients, secrets=secrets, gaps=gaps, address=address, logged=logged
    )
    async_to_sync(pool.shutdown)()


def is_turned_away(response):
    to_sign_in = re.match(r"/(sign-in|admin/login)/\?next=", response.get("Location", ""))
    return bool(to_sign_in) or response.status_code in (401, 403, 404, 405)


async def whole(response):
    return b"".join([chunk async for chunk in response.streaming_content])


def leaks(name, route, response):
    body = async_to_sync(whole)(response) if response.streaming else response.content
    is_shared = route.startswith("snapshots/") and name in rules.SIGNED_IN
    in_admin = route.startswith("admin/")
    may_read_chats = name == "owner" or is_shared or (in_admin and name == "admin")
    may_read_log = name == "owner" or (in_admin and name in rules.STAFF)
    return (PRIVATE.encode() in body and not may_read_chats) or (
        LOGGED.encode() in body and not may_read_log
    )


def test_each_page_lets_in_those_whom_its_rule_names_and_no_one_else(world, everything_stored):
    faults, before = [], everything_stored()
    for route, rule in rules.PAGES.items():
        # Whoever is let in to an address with the owner's ids must still change nothing there.
        names_the_owners = re.match(r"(chats|snapshots)/<", route)
        for name in sorted(
            rules.ANYONE - (rule.who & rules.OWNER if names_the_owners else rule.who)
        ):
            if route == "admin/logout/":  # Sends everyone else to the admin's first page.
                continue
            client, address = world.clients[name], world.address(route)
            for response in client.get(address), client.post(address, FORM):
                if not (is_turned_away(response) or name in rule.who) or leaks(
                    name, route, response
                ):
                    faults.append(f"{name} got {response.status_code} from {address}")
    for name in rules.ANYONE - rules.OWNER:
        world.clients[name].delete(world.address("attachments/<attachment_id>/"))
    assert everything_stored() == before

    # So that no refusal above came from a wrong id. Those that change something go last.
    for route, rule in sorted(rules.PAGES.items(), key=lambda item: item[1].method):
        for name in sorted(rule.who):
            client = world.clients[name]
            response = client.generic(rule.method, world.address(route))
            if is_turned_away(response) or leaks(name, route, response):
                faults.append(f"{name}, who may, got {response.status_code} from {route}")
            if route.endswith("out/") and name in rules.SIGNED_IN:
                client.force_login(world.people[name])
    assert faults == []


def test_the_metrics_take_their_own_token_and_no_key(world):
    for secret in [*world.secrets.values(), "", METRICS_TOKEN]:
        response = Client().get("/metrics", headers={"Authorization": f"Bearer {secret}"})
        assert (response.status_code == 200) == (secret == METRICS_TOKEN)


def test_no_page_takes_a_form_from_another_site(world, everything_stored):
    before = everything_stored()
    for route, rule in rules.PAGES.items():
        if rule.who:
            name = "owner" if "owner" in rule.who else "admin"
            client = Client(enforce_csrf_checks=True)
            client.cookies = world.clients[name].cookies
            assert client.post(world.address(route), FORM).status_code == 403, route
    assert everything_stored() == before


async def test_the_api_takes_the_key_of_an_active_user_and_never_a_session(world, ollama):
    body = json.dumps({"model": MODEL, "messages": [{"role": "user", "content": "Hi"}]}).encode()
    cookie = world.clients["admin"].cookies[settings.SESSION_COOKIE_NAME]
    for route, rule in rules.API.items():
        for name in sorted(rules.ANYONE):
            if rule.method == "POST" and name in rule.who:
                ollama.reply("Hello")
            headers = [
                (b"authorization", f"Bearer {world.secrets[name]}".encode()),
                (b"cookie", f"{cookie.key}={cookie.value}".encode()),
            ]
            address = api.PREFIX + route.replace("(.+)", MODEL)
            exchange = HttpCommunicator(application, rule.method, address, body, headers)
            response = await exchange.get_response(15)
            assert response["status"] == (200 if name in rule.who else 401), (name, route)
            assert name == "owner" or PRIVATE.encode() not in response["body"]


async def test_socket_messages_reach_a_chat_only_from_its_owner(
    world, tabs, ollama, runs, everything_stored
):
    @sync_to_async
    def prepare():
        pay = CatalogTool.objects.get(name="pay")
        asked = {"status": "waiting", "approval": "asked", "arguments": '{"amount": 5}'}
        waiting = ToolCall.objects.create(
            tool=pay, tool_name="pay", tool_revision=pay.revision, **world.logged | asked
        )
        models.Part.objects.create(
            message_id=world.gaps["reply_id"], position=2, round=1, kind="call", call=waiting
        )
        models.Turn.objects.update(status="waiting")
        models.Attachment.objects.update(kind="document", unit="line")
        own = {name: store_chat(world.people[name], "Mine")[0].pk for name in rules.SIGNED_IN}
        return own, {"waiting_id": waiting.pk, "draft_ids": [world.gaps["attachment_id"]]}

    own_chats, more_ids = await prepare()
    ids = json.loads(json.dumps(world.gaps | more_ids, default=str))
    usual = {"text": "Hi", "choice": "approve", "token": "0"}
    messages = [
        (kind, usual | {field: ids[name] for field, name in fields.items()})
        for kind, variants in rules.MESSAGES.items()
        for fields in variants
    ]

    async def open_tab(name, chat_id):
        tabs.opened.append(tab := Tab(world.clients[name], chat_id))
        await tab.socket.connect(15)
        await tab.read()
        return tab

    before = await sync_to_async(everything_stored)()
    for name in sorted(rules.ANYONE - rules.OWNER):
        tab = await open_tab(name, ids["chat_id"])
        refusal = frames.NO_SUCH_CHAT if name in rules.SIGNED_IN else frames.SIGNED_OUT
        assert (tab.close_code, tab.frames) == (refusal, [])
        for kind, fields in messages:
            await tab.post(kind, **fields)
    for name in sorted(rules.SIGNED_IN - rules.OWNER):
        tab = await open_tab(name, own_chats[name])
        for kind, fields in messages:
            await (tab.post if kind in ("typing", "receipt") else tab.act)(kind, **fields)
        assert PRIVATE not in tab.received
    assert await sync_to_async(everything_stored)() == before
    assert (runs, ollama.requests) == ([], [])

    tab = await open_tab("owner", ids["chat_id"])
    for kind, fields in messages[:-2]:
        ollama.reply("Done")
        assert (await tab.act(kind, **fields))[0] == "ok", kind
        for turn in list(runner.active.values()):
            await turn.task
    assert runs == [5]
