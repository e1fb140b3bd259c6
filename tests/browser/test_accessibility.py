"""axe-core, in light and dark, on every page that links lead to and on each dialog of the chat."""

from urllib.parse import urlsplit

import pytest
from django.urls import resolve
from playwright.sync_api import expect

from tests.support import npm
from tests.support.browser import OTHER_NAME, sign_in
from tests.support.chat_page import ChatPage
from tests.support.scripted_ollama import HttpError, call, thinking

pytestmark = [pytest.mark.browser, pytest.mark.install]

RICH = """# Title\n\n### Part\n\nA [link](https://example.com)[^1] and $x^2$.

- [x] done\n- [ ] open

| a | b |\n|---|---|\n| 1 | 2 |\n\n> Quoted\n\n```python\ndef f(x=1):  # note\n    return "x"\n```

[^1]: A note."""
RUN = """async () => (await axe.run({preload: false})).violations.flatMap((violation) =>
  violation.nodes.slice(0, 3).map((node) => `${violation.id}: ${node.html.slice(0, 150)}`))"""


@pytest.fixture
def audit(request):
    folder = npm.installed(request.config, "axe-core@4.14.1")
    source = (folder / "node_modules/axe-core/axe.min.js").read_text("utf-8")
    found = []

    def run(page, what=""):
        page.evaluate(f"if (!window.axe) {{ {source} }}")
        for scheme in ["light", "dark"]:
            page.emulate_media(color_scheme=scheme, reduced_motion="reduce")
            violations = page.evaluate(RUN)
            found.extend(f"{urlsplit(page.url).path} {what} {scheme}: {v}" for v in violations)

    yield run
    assert not found, "\n".join(found)


def fill_chat(chat, ollama, tmp_path):
    ollama.reply(thinking("Hmm"), call("echo", text="a"), call("echo", text="b", fail=True))
    ollama.reply(RICH)
    chat.page.locator("input[type=file]").set_input_files(
        {"name": "notes.txt", "mimeType": "text/plain", "buffer": b"Some notes"}
    )
    chat.say("Show me")
    chat.expect_status("done")
    ollama.reply(HttpError(400, "No"))
    chat.say("Fail")
    chat.expect_status("failed")
    ollama.reply(call("note", path=str(tmp_path / "notes"), text="x"))
    chat.button("Regenerate").last.click()
    chat.expect_status("waiting")


@pytest.mark.parametrize("width", [1280, 360])
def test_the_chat_and_its_dialogs(new_chat, ollama, audit, tmp_path, width):
    chat = new_chat(viewport={"width": width, "height": 1400})
    audit(chat.page, "empty")
    fill_chat(chat, ollama, tmp_path)
    chat.page.evaluate("document.querySelectorAll('#chat details').forEach((d) => d.open = true)")
    chat.button("Edit").last.click()
    audit(chat.page, "full")
    assert chat.page.evaluate("document.documentElement.scrollWidth") == width
    chat.button("Chat menu").click()
    audit(chat.page, "menu")
    chat.page.keyboard.press("Escape")
    openers = [["Tools"], ["Regenerate with another model"], ["of context"]]
    openers += [["Chat menu", item] for item in ("Chat settings", "Share", "Keyboard shortcuts")]
    for names in openers:
        for name in names:
            chat.page.get_by_role("button", name=name).first.click()
        expect(chat.dialog).to_be_visible()
        audit(chat.page, names[-1])
        chat.page.keyboard.press("Escape")
    if width == 360:
        chat.button("Show chats").click()
    for item in ["Rename", "Move to folder", "Delete"]:
        chat.choose("Show me", item)
        expect(chat.dialog).to_be_visible()
        audit(chat.page, item)
        chat.page.keyboard.press("Escape")
    chat.page.locator("#open-search").click()
    chat.dialog.locator("input").fill("note")
    expect(chat.dialog.locator("mark").first).to_be_visible()
    audit(chat.page, "search")


def test_every_page_that_links_lead_to(server, page, ollama, audit, tmp_path):
    page.goto(f"{server.url}/sign-in/")
    audit(page)
    page.goto(f"{server.url}/no-such-page/")
    audit(page)
    server.create_user("auditor", admin=True)
    sign_in(page, server.url, "auditor")
    fill_chat(chat := ChatPage(page, "auditor"), ollama, tmp_path)
    chat.button("Chat menu").click()
    chat.button("Share").click()
    chat.dialog.locator(".primary").click()
    snapshot = chat.dialog.locator("pre a").get_attribute("href")
    waiting = [page.url, snapshot.replace(f"http://{OTHER_NAME}", server.url)]
    seen = set()
    while waiting:
        address = urlsplit(waiting.pop())
        match = resolve(address.path)
        if (kind := (match.route, match.kwargs.get("app_label"))) in seen:
            continue
        seen.add(kind)
        headers = page.request.head(address.geturl()).headers
        if "text/html" in headers.get("content-type", "") and "content-disposition" not in headers:
            page.goto(address.geturl())
            audit(page)
            links = page.evaluate("[...document.links].map((link) => link.href)")
            waiting += [link for link in links if link.startswith(server.url)]
    assert len(seen) > 40
