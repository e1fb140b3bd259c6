"""Input past the limits of docs/limits.md is refused by a server with capped memory and time."""

import contextlib
import json
import re
import socket
import sys
import time
import uuid

import pytest
from websockets import ConnectionClosed
from websockets.sync.client import connect

from chatsite import request_bodies
from conversations.backends import pacing
from conversations.finding import search
from conversations.models.personal import MAX_INSTRUCTION_CHARACTERS
from conversations.turn.stored import beginning
from conversations.web.live import frames, open_sockets, rates
from tests.support.exports import gpt_chat, gpt_node, zipped
from tests.support.live_server import PATIENCE, ROOT, LiveServer
from tests.support.scripted_ollama import MODEL, ScriptedOllama, call, raw_call
from tools.mcp import reply_size

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="The caps need Linux.")

MEMORY_BYTES = 600_000_000
CPU_SECONDS = 40
FEW = 12
# Drop-in files run in the server. At their real size, the counts would take a minute to reach.
DROP_IN = f'''
from conversations.web.live import open_sockets, rates
from tools import tool

open_sockets.MOST_PER_USER = rates.MESSAGES_PER_MINUTE = rates.ACTIONS_PER_MINUTE = {FEW}

@tool(read_only=True)
def vast() -> str:
    """Give too much."""
    return "x" * 50_000_000
'''


def without_end(handler, body):
    handler.send_response(200)
    handler.send_header("Content-Type", "application/json")
    handler.end_headers()
    handler.close_connection = True
    with contextlib.suppress(OSError):
        while True:
            handler.wfile.write(b" " * 2**20)


@pytest.fixture(scope="module")
def capped():
    import resource

    with ScriptedOllama() as ollama:
        server = LiveServer(ollama.url)
        (server.data_dir / "tools").mkdir(exist_ok=True)
        (server.data_dir / "tools/for_tests.py").write_text(DROP_IN)
        with server:
            resource.prlimit(server.process.pid, resource.RLIMIT_DATA, (MEMORY_BYTES,) * 2)
            resource.prlimit(server.process.pid, resource.RLIMIT_CPU, (CPU_SECONDS,) * 2)
            server.ollama = ollama
            yield server


@pytest.fixture
def client(capped):
    capped.create_user(name := uuid.uuid4().hex, admin=True)
    with contextlib.closing(capped.client(name)) as client:
        client.headers["X-CSRFToken"] = client.cookies["callboard_csrf"]
        client.username = name
        yield client
        assert client.get("/healthz").is_success
    assert "MemoryError" not in capped.output


@pytest.fixture
def open_socket(capped, client):
    with contextlib.ExitStack() as stack:
        path = re.search('data-socket="(.+?)"', client.get("/").text)[1]
        cookie = {"Cookie": f"callboard_session={client.cookies['callboard_session']}"}
        address = capped.url.replace("http", "ws") + path
        yield lambda: stack.enter_context(connect(address, additional_headers=cookie, proxy=None))


def act(socket, kind, until="refused", **fields):
    socket.send(json.dumps({"type": kind, "id": str(uuid.uuid4())} | fields))
    return read(socket, until)


def read(socket, until):
    while until not in (frame := socket.recv(PATIENCE)):
        pass
    return frame


def until(condition):
    deadline = time.monotonic() + PATIENCE
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return found


def test_a_message_that_is_too_long_or_too_deep(open_socket):
    socket = open_socket()
    assert "at most 200,000" in act(socket, "send", text="x" * 900_000)
    socket.send("[" * 900_000)
    assert "could not read" in read(socket, "refused")
    with pytest.raises(ConnectionClosed):
        act(socket, "send", text="x" * 2_000_000)


def test_too_many_messages_actions_and_sockets(open_socket):
    sockets = [open_socket() for _ in range(FEW)]
    for kind, fields, noun in [("send", {"text": ""}, "messages"), ("stop", {}, "actions")]:
        answers = [act(each, kind, **fields) for each in [*sockets, sockets[0]]]
        is_past = [f"at most {FEW} {noun} a minute" in answer for answer in answers]
        assert is_past == [False] * FEW + [True]
    with pytest.raises(ConnectionClosed, match=str(frames.TOO_MANY_SOCKETS)):
        open_socket().recv(PATIENCE)


def test_a_body_or_an_upload_that_is_too_large(capped, client):
    with socket.create_connection(("127.0.0.1", capped.port), PATIENCE) as connection:
        connection.sendall(
            b"POST / HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9999999999\r\n\r\n"
        )
        assert connection.recv(100).startswith(b"HTTP/1.1 413")
    refused = client.post("/attachments/", files={"file": ("a.txt", b"x" * 53_000_000)})
    assert "50 MB" in refused.json()["problem"].replace("\xa0", " ")


def test_an_api_request_that_is_too_large_or_too_deep(client):
    key = re.search(r"cb-\w{48}", client.post("/api-keys/", data={"name": "A key"}).text)[0]
    many = {"model": MODEL, "messages": [{"role": "user", "content": "x"}] * 10_001}
    for body in [" " * 33_000_000, "[" * 900_000, f"[{'[],' * 5_000_000}0]", json.dumps(many)]:
        headers = {"Authorization": f"Bearer {key}"}
        response = client.post("/v1/chat/completions", content=body, headers=headers)
        assert response.status_code in (400, 413)
        assert response.json()["error"]["type"] == "invalid_request_error"


def test_a_result_that_is_too_large_and_arguments_that_are_too_deep(capped, open_socket):
    deep = json.loads("[" * 200 + "]" * 200)
    capped.ollama.reply(call("vast"), raw_call("calculate", {"expression": deep}))
    capped.ollama.reply("Done")
    act(open_socket(), "send", until="Done", text="Hi", picked_tools=["vast", "calculate"])
    calls = capped.sql("SELECT status, error FROM tools_toolcall ORDER BY status")
    assert [status for status, _ in calls] == ["failed", "invalid"]
    assert "5,000,000" in calls[0][1]
    assert "nested" in calls[1][1]


def test_a_model_server_whose_line_never_ends(capped, open_socket, monkeypatch):
    monkeypatch.setitem(capped.ollama.routes, "/api/chat", without_end)
    assert "16,000,000" in act(open_socket(), "send", until="a line of more than", text="Hi")


def test_an_mcp_server_whose_reply_never_ends(capped, client):
    capped.ollama.routes["/mcp"] = without_end
    form = {"headers-TOTAL_FORMS": 0, "headers-INITIAL_FORMS": 0}
    form |= {"name": "endless", "url": f"{capped.ollama.url}/mcp"}
    assert client.post("/admin/tools/mcpserver/add/", data=form).status_code == 302
    until(lambda: "larger than 64,000,000 bytes" in capped.output)
    client.post("/admin/tools/mcpserver/1/delete/", data={"post": "yes"})


def import_file(client, content):
    client.post("/your-data/", files={"export": ("export", content)})
    return until(lambda: "Dismiss" in (page := client.get("/your-data/").text) and page)


def test_an_import_that_is_too_deep_or_unpacks_too_far(client):
    assert "Nothing was imported" in import_file(client, b"[" * 5_000_000)
    packed = bytearray(zipped({"conversations.json": b"[]"}))
    size_at = packed.index(b"PK\x01\x02") + 24
    packed[size_at : size_at + 4] = (4_000_000_000).to_bytes(4, "little")
    assert "unpack" in import_file(client, bytes(packed))


def test_imported_instructions_that_are_too_long(capped, client):
    long = {"instructions": "x" * 1_000_000}
    manifest = {"format": "callboard-archive", "version": 1, "preferences": long}
    manifest["assistants"] = [{"id": "a", "name": "Wordy"} | long]
    chat = {"format": "callboard-chat", "version": 1, "id": "c", "title": "Wordy"} | long
    chat["messages"] = [{"id": "q", "role": "user", "text": "Hi"}]
    page = import_file(client, zipped({"callboard.json": manifest, "chats.jsonl": chat}))
    assert "1 chat added" in page
    assert page.count("Instructions of more than 20,000 characters") == 3
    for table in ("preferences", "assistant", "conversation"):
        assert capped.sql(f"SELECT DISTINCT instructions FROM conversations_{table}") == [("",)]


def test_a_search_among_near_matches_stops_and_can_be_taken_further(client):
    texts = ["甲乙丙丁", *["甲乙丙，乙丙丁"] * (search.LOOK_AHEAD + 11)]
    nodes = [
        gpt_node(str(n), str(n - 1) if n else "root", ("user", "assistant")[n % 2], text, at=n)
        for n, text in enumerate(texts)
    ]
    import_file(client, json.dumps([gpt_chat(*nodes)]))
    first = client.get("/search/results/", params={"q": texts[0]}).text
    assert "Nothing found" not in first
    further = re.search('hx-get="(.+?)".*Look further', first)[1].replace("&amp;", "&")
    assert f">{texts[0]}</mark>" in client.get(further).text


def test_the_page_states_the_limits_of_the_code():
    page = (ROOT / "docs/limits.md").read_text(encoding="utf-8")
    for what, limit in {
        "A message": beginning.MAX_MESSAGE_CHARACTERS,
        "Messages": rates.MESSAGES_PER_MINUTE,
        "Other actions": rates.ACTIONS_PER_MINUTE,
        "Open chats": open_sockets.MOST_PER_USER,
        "Instructions": MAX_INSTRUCTION_CHARACTERS,
        "One search": search.LOOK_AHEAD,
        "A request's body": request_bodies.LIMIT // request_bodies.MEGABYTE,
        "A line from a model server": pacing.MAX_LINE_BYTES,
        "A reply, or one event": reply_size.MAX_REPLY_BYTES,
    }.items():
        assert re.search(rf"^\| {what}[^|]*\| {limit:,} ", page, re.MULTILINE), what
