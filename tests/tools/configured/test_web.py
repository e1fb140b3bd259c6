import json
import uuid
from dataclasses import replace
from zoneinfo import ZoneInfo

import pytest
import ssrfguard

from tools import executor, outbound
from tools.definition import CallRequest
from tools.models import CatalogTool, ToolCall

PAGE = """<title>Café</title><meta charset="windows-1252"><nav>Menu</nav><script>run()</script>
<main><h1>Open</h1><p>Every <b>day</b>,
from 9.</p><table><tr><td>Tea<td>2</table><pre>if a:
  b()</pre></main>"""
RESULTS = {"results": [{"url": "https://a.example/x?id=1", "title": "A", "content": "About A"}]}


@pytest.fixture
def allowed(web, monkeypatch):
    """The guard, told to count the stand-in as public."""
    ports = frozenset({web.server_port})
    policy = ssrfguard.Policy(allowed_ports=ports, allowed_networks=("127.0.0.1/32",))
    monkeypatch.setattr(outbound, "PUBLIC_ONLY", policy)


def test_a_search_drops_bangs_and_gives_sources(add_row, web, run):
    add_row("web_search", searxng_url=web.url)
    web.answer(RESULTS)
    assert json.loads(run(query="!!g tea & jam").result) == {
        "results": [{"title": "A", "url": "https://a.example/x?id=1", "content": "About A"}]
    }
    assert web.received[0].target == "/search?q=g+tea+%26+jam&format=json"


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        ({}, 403, "search.formats"),
        ({"results": [], "unresponsive_engines": [["a", "timeout"]]}, 200, "its engines"),
        (b"<html>", 200, "as SearXNG does"),
    ],
)
def test_a_search_that_fails_says_why(add_row, web, run, body, status, cause):
    add_row("web_search", searxng_url=web.url)
    web.answer(body, status)
    assert cause in run(query="tea").error


def test_a_search_with_no_service_is_not_offered(add_row, ada):
    add_row("web_search")
    assert "it" not in [entry.row.name for entry in executor.current_access(ada).usable_entries()]


def test_a_page_gives_its_readable_text(add_row, web, run, allowed):
    add_row("fetch_url")
    web.answer(PAGE.encode("cp1252"), Content_Type="text/html")
    page = json.loads(run(url=web.url).result)
    assert (page["title"], page["content"]) == (
        "Café",
        "Open\nEvery day, from 9.\nTea | 2\nif a:\n  b()",
    )


@pytest.mark.parametrize(
    ("content_type", "markup", "encoding"),
    [
        ("text/html; charset=utf-8", '<meta charset="iso-8859-1">', "utf-8"),
        ("text/html; charset=ISO-8859-1", "", "cp1252"),
        ("text/html; charset=iso-8859-1", "", "utf-8-sig"),
        ("text/html; charset=base64", "", "utf-8"),
        ("text/html", "", "utf-8"),
        ("text/plain; charset=ISO-8859-1", "", "cp1252"),
        ("text/plain", "", "utf-8-sig"),
        ("text/plain", "", "utf-16"),
    ],
)
def test_a_page_is_decoded_as_a_browser_would(
    add_row, web, run, allowed, content_type, markup, encoding
):
    add_row("fetch_url")
    web.answer(f"{markup}“Café” €5".encode(encoding), Content_Type=content_type)
    assert json.loads(run(url=web.url).result)["content"] == "“Café” €5"


def test_plain_text_that_quotes_a_charset_is_not_read_in_it(add_row, web, run, allowed):
    add_row("fetch_url")
    text = '<meta charset="windows-1251"> is passé'
    web.answer(text.encode(), Content_Type="text/plain")
    assert json.loads(run(url=web.url).result)["content"] == text


def test_a_private_address_is_refused_before_any_connection(add_row, web, run, monkeypatch):
    add_row("fetch_url")
    any_port = ssrfguard.Policy(allowed_ports=frozenset({web.server_port}))
    monkeypatch.setattr(outbound, "PUBLIC_ONLY", any_port)
    for url in (web.url, web.url.replace("127.0.0.1", "localhost")):
        assert "Only public" in run(url=url).error
    assert web.received == []


def test_each_redirect_is_checked_and_they_are_counted(add_row, web, run, allowed):
    add_row("fetch_url")
    with type(web)() as other:
        web.answer(b"", 302, Location=other.url)
        assert "Only public" in run(url=web.url).error
        assert other.received == []
    web.answer(b"", 302, Location="/again")
    assert "redirects more than 5" in run(url=web.url).error


@pytest.mark.parametrize("address", ["10.0.0.1", "192.168.1.1", "169.254.1.1", "::1", "fd00::1"])
def test_the_address_check_takes_only_public_ones(address):
    assert not outbound.PUBLIC_ONLY.permits_address(address)


@pytest.mark.parametrize(
    ("url", "asks"),
    [
        ("https://typed.example/a", False),
        ("typed.example/a/", False),
        ("https://a.example/x?id=1", False),
        ("https://typed.example/a?leak=1", True),
        ("https://typed.example/", True),
        ("https://a.example/x?id=2", True),
    ],
)
def test_only_a_typed_or_found_url_is_fetched_unasked(add_row, ada, url, asks):
    """Calls are only judged here, so nothing is fetched."""
    row, search = add_row("fetch_url"), add_row("web_search", "search")
    caller = executor.Caller(ada, "m", "test", ZoneInfo("UTC"), True, chat_id=uuid.uuid4())
    caller = replace(caller, messages=["See (https://typed.example/a)."])
    caller = replace(caller, consented=lambda: [CatalogTool.objects.get(pk=row.pk).revision])
    ToolCall.objects.create(tool=search, chat_id=caller.chat_id, result=json.dumps(RESULTS))
    call = executor.draft(caller, CallRequest("it", {"url": url}))
    executor.admit(caller, executor.current_access(ada), [call], ["it"])
    assert (call.awaits_decision, call.may_approve_always) == (asks, False)
