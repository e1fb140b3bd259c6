import re

import pytest
from playwright.sync_api import expect

from tests.support.browser import OTHER_NAME
from tests.support.scripted_ollama import HttpError, call, raw_call, thinking

pytestmark = pytest.mark.browser

MARKUP = '"><img src=x onerror=alert(1)><b hx-get=/>&amp;'


def test_a_prompt_starts_a_chat_and_back_and_forward_work(chat, ollama):
    ollama.reply("9.9")
    expect(chat.field).to_be_editable()
    chat.button("Which is bigger, 9.9 or 9.11?").click()
    expect(chat.text).to_have_text("9.9")
    chat.page.get_by_role("link", name="New chat").click()
    expect(chat.page.locator("article")).to_have_count(0)
    chat.page.go_back()
    expect(chat.text).to_have_text("9.9")
    chat.page.go_forward()
    expect(chat.page.locator("article")).to_have_count(0)
    chat.rows.get_by_role("link").click()
    expect(chat.text).to_have_text("9.9")


def test_a_chat_is_renamed_and_then_deleted_from_every_tab(chat, ollama):
    ollama.reply("Hello")
    chat.say()
    chat.expect_status("done")
    chat.choose("Hi", "Rename")
    chat.page.get_by_label("Title").fill("Plans")
    chat.page.keyboard.press("Enter")
    expect(chat.dialog).to_be_hidden()
    expect(chat.page).to_have_title("Plans · Callboard")
    other = chat.second_tab()
    expect(other.rows).to_have_text(["Plans"])
    chat.choose("Plans", "Delete")
    expect(chat.dialog).to_contain_text("90 days")
    chat.dialog.get_by_role("button", name="Delete").click()
    for tab in (chat, other):
        expect(tab.rows).to_have_count(0)
        expect(tab.page).to_have_title("New chat · Callboard")
    expect(chat.dialog).to_be_hidden()


def test_the_sidebar_loads_more_on_scroll_and_stays_collapsed(chat, server):
    server.python(
        f"user = User.objects.get(username='{chat.username}')\n"
        "Conversation.objects.bulk_create(Conversation(user=user, title=n) for n in range(45))"
    )
    chat.page.reload()
    links = chat.rows.get_by_role("link")
    expect(links).to_have_count(30)
    chat.rows.last.evaluate("row => row.scrollIntoView()")
    expect(links).to_have_count(45)
    chat.button("Hide chats").click()
    chat.page.reload()
    expect(chat.page.get_by_role("navigation")).to_be_hidden()


def test_sending_and_copying_work_on_plain_http_under_another_name(new_chat, ollama, server):
    chat = new_chat(server.url.replace("127.0.0.1", OTHER_NAME))
    assert not chat.page.evaluate("isSecureContext")
    ollama.reply("```python\nif a < b:\n    pass\n```")
    chat.say()
    chat.expect_status("done")
    chat.reply.locator(".copy-code").click()
    chat.field.press("ControlOrMeta+v")
    expect(chat.field).to_have_value("if a < b:\n    pass")


def test_markup_stays_text_everywhere(chat, ollama):
    calls = [call("echo", text=MARKUP), call("echo", text=MARKUP, fail=True)]
    calls += [raw_call(MARKUP, {MARKUP: 1}), call("note", path=MARKUP, text=MARKUP)]
    ollama.reply(thinking(MARKUP), MARKUP, *calls)
    ollama.reply(HttpError(500, MARKUP))
    injected = chat.page.locator("img[src=x], b, i")
    chat.say(MARKUP)
    chat.expect_status("waiting")
    expect(injected).to_have_count(0)
    chat.button("Decline").click()
    chat.expect_status("failed")
    for _ in ("live", "reloaded"):
        for place in [".question", "#chats a", ".thinking p", ".card pre", ".card dd", ".ending"]:
            expect(chat.page.locator(place).first).to_contain_text(MARKUP)
        expect(chat.cards.nth(2).locator("code")).to_have_text(MARKUP)
        expect(chat.page).to_have_title(f"{MARKUP} · Callboard")
        expect(injected).to_have_count(0)
        chat.page.reload()
    for name in ["Rename", "Move to folder", "Delete", "Tools"]:
        chat.button(name).click() if name == "Tools" else chat.choose(MARKUP, name)
        expect(chat.dialog).to_be_visible()
        expect(injected).to_have_count(0)
        chat.page.keyboard.press("Escape")


def test_signing_out_elsewhere_leads_to_sign_in(chat):
    # The page can leave at any moment after the sign-out, so the typing comes first.
    chat.field.fill("Hello?")
    chat.second_tab().button("Sign out").click()
    expect(chat.page).to_have_url(re.compile("/sign-in/"))


def test_a_phone_needs_no_sideways_scrolling(new_chat, ollama):
    chat = new_chat(viewport={"width": 360, "height": 640}, is_mobile=True, has_touch=True)
    long = "unbroken" * 30
    wide = f"{long}\n\n```\n{long}\n```\n\n| {long} | b |\n|-|-|\n| 1 | 2 |"
    calls = [call("echo", text=long), raw_call(long, {long: 1}), call("note", path="x", text=long)]
    ollama.reply(wide, *calls)
    chat.field.fill(long)
    chat.button("Send").tap()
    chat.expect_status("waiting")
    for summary in chat.reply.locator("summary").all():
        summary.tap()
    overflow = "all => all.filter(e => e.scrollWidth > e.clientWidth).map(e => e.className)"
    boxes = chat.page.locator("html, #chat, #thread, .card, .composer")
    assert boxes.evaluate_all(overflow) == []
    for name in ["Approve", "Send", "Show chats"]:
        assert chat.button(name).bounding_box()["height"] >= 42
    expect(chat.page.get_by_role("navigation")).to_be_hidden()
    chat.button("Show chats").tap()
    chat.page.get_by_role("navigation").get_by_role("link", name="New chat").tap()
    expect(chat.page.get_by_role("navigation")).to_be_hidden()
    assert boxes.evaluate_all(overflow) == []
