"""Exports in the shapes that ChatGPT and Open WebUI write, and ways to import and inspect them."""

import io
import json
import tempfile
import threading
import zipfile

from conversations.jobs import Progress
from conversations.transfer.importing import Import

# 2024-03-01 12:00 UTC
NOON = 1_709_294_400


def gpt_node(key, parent, role, text="", *, at=0, content=None, name=None, to="all", **metadata):
    message = {
        "id": key,
        "author": {"role": role, "name": name, "metadata": {}},
        "create_time": None if at is None else NOON + at + 0.5,
        "update_time": None,
        "content": content or {"content_type": "text", "parts": [text]},
        "status": "finished_successfully",
        "weight": 1.0,
        "metadata": ({"model_slug": "gpt-4o"} if role == "assistant" else {}) | metadata,
        "recipient": to,
    }
    return {"id": key, "message": message, "parent": parent}


def gpt_chat(*nodes, key="c1", title="Trip", current=None, **more):
    root = {"id": "root", "message": None, "parent": None}
    return {
        "title": title,
        "create_time": NOON + 0.25,
        "update_time": NOON + 60.25,
        "mapping": {node["id"]: node for node in (root, *nodes)},
        "current_node": current or (nodes[-1]["id"] if nodes else "root"),
        "conversation_id": key,
        "is_archived": False,
        "is_starred": None,
    } | more


def gpt_exchange(question="Where to?", answer="Lisbon.", **more):
    asked = gpt_node("q", "root", "user", question)
    return gpt_chat(asked, gpt_node("a", "q", "assistant", answer, at=1), **more)


def webui_message(key, parent, role, content="", **more):
    return {
        "id": key,
        "parentId": parent,
        "role": role,
        "content": content,
        "timestamp": NOON,
    } | more


def webui_chat(*messages, key="w1", current=None, params=None, **more):
    history = {
        "messages": {message["id"]: message for message in messages},
        "currentId": current or messages[-1]["id"],
    }
    chat = {"id": "", "models": ["llama3:8b"], "params": params or {}, "history": history}
    row = {"id": key, "title": "Weather", "created_at": NOON, "updated_at": NOON + 60}
    return row | {"chat": chat, "archived": False, "pinned": None, "folder_id": None} | more


def zipped(files, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(packed := io.BytesIO(), "w", method) as archive:
        for name, content in files.items():
            archive.writestr(name, as_bytes(content))
    return packed.getvalue()


def as_bytes(content):
    return content if isinstance(content, bytes) else json.dumps(content).encode()


def run_import(user, content, stop=None):
    """Import on this thread, and return the report."""
    with tempfile.TemporaryFile(buffering=0) as file:
        file.write(as_bytes(content))
        (job := Import(user, "export.json", file, Progress(), stop or threading.Event())).run()
    return job.report


def left_out(report):
    return "\n".join(f"{where}: {what}" for where, what in report.omissions)


def outline(chat):
    """The tree, a message a line, indented by depth, with a star on the branch that is shown.

    It also checks the shape that the rest of Callboard relies on.
    """
    messages = list(chat.messages.order_by("-created_at").select_related("turn"))
    lines, pending = [], [message for message in messages if message.parent_id is None]
    assert sum(root.is_on_path for root in pending) == 1
    assert len({root.created_at for root in pending}) == len(pending)
    assert all(root.depth == 0 for root in pending)
    while pending:
        message = pending.pop()
        children = [child for child in messages if child.parent_id == message.pk]
        assert all(child.depth == message.depth + 1 for child in children)
        assert len({child.created_at for child in children}) == len(children)
        assert sum(child.is_on_path for child in children) == bool(message.is_on_path and children)
        if message.depth % 2:
            assert message.role == "assistant"
            assert message.turn.status == "done"
        else:
            assert message.role == "user"
            assert children
        text = message.text + "|".join(p.text for p in message.parts.filter(kind="text"))
        lines.append(" " * message.depth + ("*" if message.is_on_path else "-") + text)
        pending += children
    assert len(lines) == len(messages)
    return lines


def parts_of(chat):
    reply = chat.messages.get(depth=1, is_on_path=True)
    return [
        (part.kind, json.loads(part.text) if part.kind == "imported_call" else part.text)
        for part in reply.parts.all()
    ]


def called(name, arguments, result):
    return "imported_call", {"name": name, "arguments": arguments, "result": result}
