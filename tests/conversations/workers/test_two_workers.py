"""Two real workers on PostgreSQL and Redis. The tests share them, and each has its own users."""

import contextlib
import itertools
import json
import re
import signal
import uuid
from types import SimpleNamespace

import httpx
import pytest
from playwright.sync_api import expect

from tests.support import postgres, redis
from tests.support.browser import sign_in
from tests.support.chat_page import ChatPage
from tests.support.live_server import LiveServer
from tests.support.live_tab import LiveTab, eventually
from tests.support.scripted_ollama import MODEL, Gate, ScriptedOllama, call

TOOLS = '''
import asyncio
from pathlib import Path
from tools import ToolContext, tool

@tool
def pay(amount: int) -> str:
    """Pay an amount."""
    with open(Path(__file__).with_name("paid"), "a") as paid:
        print(amount, file=paid)
    return f"paid {amount}"

@tool(read_only=True)
async def linger(context: ToolContext) -> str:
    """Take a long time."""
    context.progress("Halfway there")
    await asyncio.sleep(60)
    return "done"

@tool(read_only=True)
def bulk() -> str:
    """Give a great deal."""
    return "é" * 4_000_000
'''
numbers = itertools.count()

pytestmark = [
    pytest.mark.skipif(postgres.find_programs() is None, reason=postgres.MISSING),
    pytest.mark.skipif(redis.find_program() is None, reason=redis.MISSING),
]


@pytest.fixture(scope="module")
def servers():
    with postgres.Postgres() as database, redis.Redis() as cache, ScriptedOllama() as ollama:
        variables = {
            "DATABASE_URL": database.url,
            "REDIS_URL": cache.url,
            "CALLBOARD_QUEUE_LIMIT": "4",
            "CALLBOARD_SHUTDOWN_SECONDS": "15",
        }
        one = LiveServer(ollama.url, env=variables)
        (one.data_dir / "tools").mkdir(parents=True)
        (one.data_dir / "tools/for_tests.py").write_text(TOOLS)
        with one, one.another() as two:
            one.sql("UPDATE tools_catalogtool SET audience = 'everyone', revision = ?", "0" * 32)
            eventually(lambda: one.sql("SELECT 1 FROM conversations_chatmodel"))
            yield SimpleNamespace(postgres=database, redis=cache, ollama=ollama, one=one, two=two)


@pytest.fixture
def site(servers):
    """`site.user()` signs a new user in, and `site.tab(...)` opens a socket."""

    def user(**options):
        servers.one.create_user(name := f"user{next(numbers)}", **options)
        client = stack.enter_context(contextlib.closing(servers.one.client(name)))
        client.username = name
        return client

    def tab(*arguments):
        stack.enter_context((opened := LiveTab(*arguments)).socket)
        return opened

    def tabs():
        """A new chat, on each worker."""
        first = tab(servers.one, client := user())
        return first, tab(servers.two, client, first.chat_id)

    servers.ollama.replies.clear()
    servers.ollama.requests.clear()
    with contextlib.ExitStack() as stack:
        yield SimpleNamespace(**vars(servers), user=user, tab=tab, tabs=tabs)
    servers.one.sql("UPDATE conversations_turn SET stop_requested = TRUE")
    for worker in (servers.one, servers.two):
        if worker.process.poll() is not None:
            worker.start()
        assert "could not be handled" not in worker.output
    eventually(lambda: not servers.one.sql("SELECT 1 FROM conversations_turn WHERE owner NOTNULL"))


@contextlib.contextmanager
def unsaved_words(site):
    """Keeps words out of the database, so that they can reach a tab only through Redis."""
    site.one.sql(
        "CREATE OR REPLACE FUNCTION skip() RETURNS trigger LANGUAGE plpgsql AS"
        " 'BEGIN RETURN NULL; END'"
    )
    site.one.sql(
        "CREATE TRIGGER skip BEFORE UPDATE ON conversations_part FOR EACH ROW"
        " EXECUTE FUNCTION skip()"
    )
    try:
        yield
    finally:
        site.one.sql("DROP TRIGGER skip ON conversations_part")


def is_stored(site, text):
    return site.one.sql("SELECT 1 FROM conversations_part WHERE text LIKE ?", f"%{text}%")


def post_form(worker, client, path, **fields):
    client.get("/")
    token = {"csrfmiddlewaretoken": client.cookies["callboard_csrf"]}
    return client.post(worker.url + path, data=fields | token)


def test_new_words_reach_the_other_worker_unsaved_and_without_the_old_ones(site):
    site.ollama.reply("Opening. " * 500, gate := Gate(), "Fresh words", Gate())
    here, there = site.tabs()
    here.post("send", text="Hi")
    there.until("Opening.")
    eventually(lambda: is_stored(site, "Opening."))
    with unsaved_words(site):
        gate.open()
        assert len(there.until("Fresh words")) < 500
        assert not is_stored(site, "Fresh words")


def test_a_turn_with_vast_results_is_followed_from_the_database(site):
    site.ollama.reply("Looking.", gate := Gate(), call("bulk"), call("bulk"))
    site.ollama.reply("That was a lot.", Gate())
    here, there = site.tabs()
    here.post("send", text="Hi")
    there.until("Looking.")
    before = site.two.output
    gate.open()
    there.until("That was a lot.")
    assert "Redis" not in site.two.output.removeprefix(before)


def test_a_turn_is_joined_late_and_stopped_from_the_other_worker(site):
    site.ollama.reply("So far", gate := Gate())
    here = site.tab(site.one, ada := site.user())
    here.post("send", text="Hi")
    here.until("So far")
    there = site.tab(site.two, ada, here.chat_id)
    there.until("So far")
    there.post("stop")
    for tab in (here, there):
        tab.until_status("stopped")
    assert gate.abandoned.wait(10)


def test_a_call_is_approved_on_the_other_worker_and_runs_once(site):
    site.ollama.reply(call("pay", amount=7))
    site.ollama.reply("It is paid.")
    here, there = site.tabs()
    here.post("send", text="Pay 7")
    call_id = re.search(r'data-call="([^"]+)', there.until_status("waiting"))[1]
    for tab in (there, here):
        tab.post("decide", call=call_id, choice="approve")
    for tab in (here, there):
        tab.until("It is paid.", 'data-status="done"')
    assert (site.one.data_dir / "tools/paid").read_text() == "7\n"


def test_progress_and_a_decision_cross_over_while_another_call_runs(site):
    site.ollama.reply(call("linger"), call("pay", amount=8))
    here, there = site.tabs()
    here.post("send", text="Linger, and pay 8")
    there.until("Halfway there", "Needs approval")
    [[call_id]] = site.one.sql("SELECT id FROM tools_toolcall WHERE approval = 'asked'")
    there.post("decide", call=str(call_id), choice="decline")
    for tab in (here, there):
        tab.until('data-call-status="declined"')


def test_a_branch_switch_and_a_deletion_reach_the_other_worker(site):
    site.ollama.reply("First try")
    site.ollama.reply("Second try")
    site.ollama.reply("Doomed", gate := Gate())
    here = site.tab(site.one, ada := site.user())
    there = site.tab(site.two, ada, here.chat_id)
    here.post("send", text="Hi")
    first = re.search(r'id="f-([^"]+)', there.until_status("done"))[1]
    there.post("regenerate", reply=first)
    here.until("Second try")
    eventually(lambda: not site.one.sql("SELECT 1 FROM conversations_turn WHERE owner NOTNULL"))
    there.until("Second try")
    here.post("show", message=first)
    assert '"cut"' in there.until("First try")

    here.post("send", text="More")
    there.until("Doomed")
    assert post_form(site.two, ada, f"/chats/{here.chat_id}/delete/").status_code < 400
    assert (here.until_closed(), there.until_closed()) == (4404, 4404)
    assert gate.abandoned.wait(10)


def test_one_queue_holds_across_workers_and_no_user_can_fill_it(site):
    gate, ada, bob = Gate(), site.user(), site.user()
    key = site.one.run("apikey", ada.username).stdout.strip()
    site.ollama.reply(gate, "Served")
    for _ in range(3):
        site.ollama.reply("Served")
    tabs = [site.tab(each, ada) for each in (site.one, site.two, site.one, site.two)]
    tabs[0].post("send", text="ada 0")
    assert gate.reached.wait(10)
    for number in (1, 2):
        tabs[number].post("send", text=f"ada {number}")
        tabs[number].until(f"number {number} in the queue")
    tabs[3].post("send", text="ada 3")
    tabs[3].until("queue is full")
    asked = {"model": MODEL, "messages": [{"role": "user", "content": "Hi"}], "stream": True}
    refused = ada.post(
        "/v1/chat/completions", json=asked, headers={"Authorization": f"Bearer {key}"}
    )
    assert (refused.status_code, refused.json()["error"]["code"]) == (503, "queue_full")

    bobs = site.tab(site.two, bob)
    bobs.post("send", text="bob 0")
    bobs.until("number 1 in the queue")
    site.tab(site.two, ada, tabs[2].chat_id).until("number 3 in the queue")
    assert len(site.ollama.requests) == 1
    gate.open()
    tabs[2].until("Served")
    order = [re.search(r"(ada|bob) \d", str(each["messages"]))[0] for each in site.ollama.requests]
    assert order == ["ada 0", "bob 0", "ada 1", "ada 2"]


def test_a_reload_and_a_denial_on_one_worker_hold_on_the_other(site):
    admin = site.user(admin=True)
    source = 'from tools import tool\n@tool(read_only=True)\ndef ping() -> str:\n "Ping."\n'
    loaded = site.one.data_dir / "loaded"
    note = f"import os\nopen({str(loaded)!r}, 'a').write(f'{{os.getpid()}} ')\n"
    (site.one.data_dir / "tools/new.py").write_text(f"{source} return 'pong'\n{note}")
    assert post_form(site.one, admin, "/admin/tools/catalogtool/reload/").status_code == 302
    eventually(lambda: str(site.two.process.pid) in loaded.read_text())

    def ask():
        site.ollama.reply(call("ping"))
        site.ollama.reply("Asked.")
        (tab := site.tab(site.two, admin)).post("send", text="Ping")
        return tab.until_status("done")

    assert "pong" in ask()
    site.one.sql(
        "UPDATE tools_catalogtool SET enabled = FALSE, revision = ? WHERE name = 'ping'",
        uuid.uuid4(),
    )
    assert "pong" not in ask()
    assert len(loaded.read_text().split()) == 2


def test_a_change_to_the_mcp_file_starts_its_server_on_every_worker(site, tmp_path):
    started = tmp_path / "started"
    entry = {"command": "sh", "args": ["-c", f"echo $PPID >> {started}"]}
    file, admin = site.one.data_dir / "mcp.json", site.user(admin=True)
    file.write_text(json.dumps({"mcpServers": {"quiet": entry}}))
    file.chmod(0o600)
    post_form(site.one, admin, "/admin/tools/mcpserver/reload/")
    workers = {str(each.process.pid) for each in (site.one, site.two)}
    eventually(lambda: started.exists() and set(started.read_text().split()) == workers)
    file.write_text('{"mcpServers": {}}')
    post_form(site.two, admin, "/admin/tools/mcpserver/reload/")


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGSTOP])
def test_chats_go_on_without_redis_and_use_it_again_once_it_is_back(site, how):
    gates = [Gate() for _ in range(3)]
    site.ollama.reply("One ", gates[0], "two ", gates[1], f"three{how}", gates[2])
    here, there = site.tabs()
    here.post("send", text="Count")
    there.until("One")
    returns = site.two.output.count("Redis is back"), site.one.output.count("Redis is back")
    site.redis.process.send_signal(how)
    try:
        gates[0].open()
        there.until("two")
        there.post("stop")
        there.until_status("stopped")
        site.ollama.reply("two ", gates[1], f"three{how}", gates[2])
        here.post("resume")
        assert gates[1].reached.wait(10)
        eventually(lambda: len(site.ollama.requests) == 2)
    finally:
        site.redis.restart()
    eventually(lambda: site.two.output.count("Redis is back") > returns[0])
    eventually(lambda: site.one.output.count("Redis is back") > returns[1])
    with unsaved_words(site):
        gates[1].open()
        there.until(f"three{how}")
        assert not is_stored(site, f"three{how}")


def test_a_reply_that_ends_while_postgres_is_down_is_stored_once_it_is_back(site):
    site.ollama.reply("Before ", gate := Gate(), "and during")
    here = site.tab(site.one, ada := site.user())
    here.post("send", text="Hi")
    here.until("Before")
    site.postgres.kill()
    try:
        gate.open()
        eventually(lambda: "trying again" in site.one.output)
    finally:
        site.postgres.start()
    eventually(lambda: is_stored(site, "Before and during"))
    assert 'data-status="done"' in ada.get(f"{site.two.url}/chats/{here.chat_id}/").text
    site.ollama.reply("After")
    (there := site.tab(site.two, ada, here.chat_id)).post("send", text="Again")
    there.until("After")


def test_the_slot_of_a_killed_worker_expires(site):
    site.ollama.reply("Held", Gate())
    site.ollama.reply("Next")
    (here := site.tab(site.one, site.user())).post("send", text="Hi")
    here.until("Held")
    (there := site.tab(site.two, site.user())).post("send", text="Hi")
    there.until("number 1 in the queue")
    site.one.kill()
    there.until("Next")
    site.two.sql("UPDATE conversations_turn SET heartbeat = heartbeat - interval '1 minute'")


def test_on_sigterm_a_worker_ends_its_turn_and_sends_new_ones_elsewhere(site):
    site.ollama.reply("Begun ", gate := Gate(), "and ended")
    site.ollama.reply("From the other")
    busy, idle = site.tab(site.one, ada := site.user()), site.tab(site.one, ada)
    key = site.one.run("apikey", ada.username).stdout.strip()
    busy.post("send", text="Hi")
    busy.until("Begun")
    asking = site.tab(site.one, ada, busy.chat_id)
    site.one.process.terminate()
    assert idle.until_closed() == 4503
    assert ada.get("/healthz").status_code == 503
    asked = {"model": MODEL, "messages": [{"role": "user", "content": "Hi"}]}
    bearer = {"Authorization": f"Bearer {key}"}
    assert ada.post("/v1/chat/completions", json=asked, headers=bearer).status_code == 503
    message = asking.post("send", text="Too late")
    assert asking.until_closed() == 4503
    assert message not in str(asking.changes)

    def refuses_connections():
        # A connection that is made just as the port closes is dropped, not refused.
        dropped = (httpx.ReadError, httpx.WriteError, httpx.RemoteProtocolError)
        try:
            with contextlib.suppress(*dropped), site.one.client() as client:
                client.get("/healthz")
        except httpx.ConnectError:
            return True
        return False

    eventually(refuses_connections)
    gate.open()
    busy.until("and ended", 'data-status="done"')
    assert (busy.until_closed(), site.one.process.wait(30)) == (4503, 0)
    (again := site.tab(site.two, ada, busy.chat_id)).post("send", id=message, text="Too late")
    again.until("From the other")


@pytest.mark.browser
def test_a_page_on_the_other_worker_ends_up_as_after_a_reload(site, new_page):
    gates = [Gate(), Gate()]
    site.ollama.reply("# Title\n\nOne **bo", gates[0], "ld** word", gates[1], call("pay", amount=9))
    site.ollama.reply("Paid.")
    here = site.tab(site.one, ada := site.user())
    here.post("send", text="Pay 9")
    here.until("Title")
    sign_in(page := new_page(), site.two.url, ada.username)
    page.goto(f"{site.two.url}/chats/{here.chat_id}/")
    chat = ChatPage(page, ada.username)
    gates[0].open()
    expect(chat.text).to_contain_text("One bold word")
    site.redis.restart()
    gates[1].open()
    chat.expect_status("waiting")
    chat.button("Approve").click()
    chat.expect_status("done")
    streamed = chat.reply.locator(".parts").inner_text()
    page.reload()
    assert chat.reply.locator(".parts").inner_text() == streamed
