"""Keeping the ChatModel rows in step with what each server lists."""

import uuid
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from django.db import transaction
from django.db.models import QuerySet

from conversations.backends.client import Description, Listing, kinds
from conversations.models import ChatModel, ModelServer

SMALLEST_CONTEXT = 1024
LONGEST_NAME = 255


@dataclass(frozen=True)
class Plan:
    row_names: dict[str, str]
    """By the server's name for each model."""
    to_describe: list[str]
    has_changes: bool


def plan(server: ModelServer, listing: Listing) -> Plan:
    rows = {row.name: row for row in ChatModel.objects.prefetch_related("servers")}
    names, to_describe = {}, []
    for served, digest in listing.digests.items():
        name = served if _shares(server, digest, rows.get(served)) else f"{served}@{server.name}"
        if len(name) <= LONGEST_NAME and name.isprintable():
            names[served], row = name, rows.get(name)
            if row is None or row.digest != digest or not row.facts_from:
                to_describe.append(served)
    held = {name for name, row in rows.items() if server.pk in _holders(row)}
    is_recognised = bool(listing.dialect and not server.dialect)
    return Plan(names, to_describe, is_recognised or held != rows.keys() & names.values())


def _shares(server: ModelServer, digest: str, row: ChatModel | None) -> bool:
    """Whether the server's model goes under its bare name, which other servers may serve too."""
    if server.is_ollama_host:
        return True
    # A chat must not leave the house, or meet other weights, because one server is busy.
    if not (server.is_local and kinds()[server.kind].knows_its_models):
        return False
    return row is None or row.digest == digest or _holders(row) <= {server.pk}


def _holders(row: ChatModel) -> set[int | None]:
    at_host = {None} if row.on_ollama_host and row.installed else set()
    return {server.pk for server in row.servers.all()} | at_host


@transaction.atomic
def store(server: ModelServer, listing: Listing, described: Mapping[str, Description]) -> None:
    rows = ChatModel.objects
    if not server.is_ollama_host:
        # An admin may have changed it while it was being asked.
        same = ModelServer.objects.filter(
            pk=server.pk, url=server.url, is_local=server.is_local, enabled=True
        )
        if not same.exists():
            return
        same.filter(dialect="").update(dialect=listing.dialect)
    had_chat_model = rows.filter(can_chat=True, enabled=True).exists()
    rows.filter(installed=False).update(on_ollama_host=False)
    names = plan(server, listing).row_names
    for served in described.keys() & names.keys():
        _store_row(server, names[served], listing.digests[served], described[served])
    listed = rows.filter(name__in=names.values())
    if server.is_ollama_host:
        rows.update(on_ollama_host=False)
        listed.update(on_ollama_host=True)
    else:
        server.chat_models.set(listed)
    settle(rows.all())
    if not had_chat_model and not rows.filter(is_default=True).exists():
        offered = rows.filter(can_chat=True, enabled=True).order_by("-supports_tools", "name")
        rows.filter(pk__in=offered.values("pk")[:1]).update(is_default=True)


def _store_row(server: ModelServer, name: str, digest: str, description: Description) -> None:
    is_known = kinds()[server.kind].knows_its_models
    source = ChatModel.FactsFrom.SERVER if is_known else ChatModel.FactsFrom.ADMIN
    new = ChatModel(name=name, is_remote=not server.is_local)
    # Other weights under a shared name would get around the groups that were set on that name.
    is_variant = is_known and new.served_name != name
    first = {
        "context_size": max(SMALLEST_CONTEXT, description.context_size),
        "enabled": new.is_local and not is_variant,
        "on_ollama_host": False,
    }
    for outdated in ChatModel.objects.filter(name=name).exclude(digest=digest):
        outdated.servers.clear()
    always = {"digest": digest, "facts_from": source}
    ChatModel.objects.update_or_create(
        name=name,
        defaults=always | description.facts if is_known else always,
        create_defaults=always | description.facts | first,
    )


def settle(rows: QuerySet[ChatModel]) -> None:
    """Work out again what follows from where the models are."""
    found = list(rows.prefetch_related("servers"))
    for row in found:
        servers = list(row.servers.all())
        row.installed = row.on_ollama_host or bool(servers)
        row.servers_revision = uuid.uuid4().hex if servers else ""
        if row.installed:
            row.is_remote = not all(server.is_local for server in servers)
    ChatModel.objects.bulk_update(found, ["installed", "servers_revision", "is_remote"])


@transaction.atomic
def server_changed(server: ModelServer) -> None:
    """Takes effect at once, whether or not the server can be asked for its list."""
    held = list(server.chat_models.all())
    if not server.enabled:
        server.chat_models.clear()
    elif not server.is_local:
        server.chat_models.remove(*(row for row in held if row.served_name == row.name))
    settle(ChatModel.objects.filter(pk__in=[row.pk for row in held]))


@transaction.atomic
def delete_servers(servers: Iterable[ModelServer]) -> None:
    for server in servers:
        server.enabled = False
        server_changed(server)
        # Or a later server of that name would find them already offered.
        own = ChatModel.objects.filter(name__endswith=f"@{server.name}", installed=False)
        own.delete()
        server.delete()
