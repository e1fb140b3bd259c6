import re

import pytest
from playwright.sync_api import expect

from tests.support.scripted_ollama import Gate, call

pytestmark = pytest.mark.browser


@pytest.fixture
def notes(tmp_path):
    (path := tmp_path / "notes").touch()
    return path


def note(notes, text):
    return call("note", path=str(notes), text=text)


def test_a_card_goes_live_and_stays_open(chat, ollama, tmp_path):
    ollama.reply(call("wait_for", path=str(tmp_path / "answer")), gate := Gate())
    ollama.reply("Done")
    chat.say()
    expect(chat.cards).to_contain_text("Requested")
    chat.cards.locator("summary").click()
    gate.open()
    expect(chat.cards).to_contain_text("Running")
    (tmp_path / "draft").write_text("Forty-two")
    (tmp_path / "draft").rename(tmp_path / "answer")
    expect(chat.cards).to_contain_text(re.compile(r"Succeeded\s+[\d.]+ m?s"))
    expect(chat.cards.get_by_text("Forty-two")).to_be_visible()
    expect(chat.cards.locator("summary")).to_be_focused()


def test_a_round_waits_for_each_approval_or_refusal(chat, ollama, notes):
    ollama.reply(note(notes, "yes"), note(notes, "no"))
    ollama.reply("Done")
    chat.say()
    chat.expect_status("waiting")
    chat.button("Approve").first.click()
    expect(chat.cards.first).to_contain_text("once the other calls are decided")
    chat.page.reload()
    chat.button("Decline").click()
    expect(chat.cards.locator(".state")).to_have_text(["Succeeded", "Declined"])
    expect(chat.cards.last.locator(".reason")).to_have_text("It did not run.")
    expect(chat.text).to_have_text("Done")
    assert notes.read_text() == "yes"


def test_approving_from_two_tabs_runs_the_call_once(chat, ollama, notes):
    ollama.reply(note(notes, "once"))
    ollama.reply("Done")
    chat.say()
    chat.expect_status("waiting")
    other = chat.second_tab()
    expect(other.field).to_be_editable()
    # Its button is put back, as if the news of the first approval had not reached it yet.
    stale = other.cards.element_handle()
    chat.button("Approve").click()
    expect(other.text).to_have_text("Done")
    other.expect_status("done")
    stale.evaluate("card => document.querySelector('.parts').prepend(card)")
    other.button("Approve").click()
    expect(other.button("Approve")).to_be_enabled()
    assert (notes.read_text(), len(ollama.requests)) == ("once", 2)


def test_always_holds_until_it_is_revoked(chat, ollama, notes):
    for text in "ab":
        ollama.reply(note(notes, text))
    ollama.reply("Done")
    ollama.reply(note(notes, "c"))
    chat.say()
    chat.expect_status("waiting")
    chat.button("Always in this chat").click()
    expect(chat.text).to_have_text("Done")
    chat.expect_status("done")
    chat.button("Tools").click()
    chat.button("Revoke").click()
    expect(chat.dialog).to_contain_text("It will ask again")
    chat.button("Close").click()
    chat.say()
    expect(chat.button("Approve")).to_be_visible()
    assert notes.read_text() == "ab"


def test_a_tool_that_the_user_switches_off_is_not_offered(chat, ollama):
    ollama.reply("Hello")
    chat.button("Tools").click()
    with chat.page.expect_response("**/switch/"):
        chat.page.get_by_role("switch", name="calculate").click()
    chat.page.reload()
    chat.button("Tools").click()
    expect(chat.page.get_by_role("switch", name="calculate")).not_to_be_checked()
    chat.page.keyboard.press("Escape")
    chat.say()
    chat.expect_status("done")
    assert "calculate" not in ollama.offered()
    chat.reply.get_by_text(re.compile("tools? offered")).click()
    expect(chat.reply.locator("header p")).to_have_text(", ".join(ollama.offered()))


def test_a_tool_is_found_among_hundreds_and_picked(chat, ollama, server):
    server.python(
        "CatalogTool.objects.bulk_create(CatalogTool(name=f'extra_{n}', callable_name='echo',"
        " audience='everyone') for n in range(300))"
    )
    try:
        chat.button("Tools").click()
        chat.page.get_by_label("Find a tool").fill("EXTRA_299")
        chat.button("Pick").click()
        chat.button("Close").click()
        ollama.reply("Hello")
        chat.say()
        chat.expect_status("done")
    finally:
        server.sql("DELETE FROM tools_catalogtool WHERE name LIKE 'extra_%'")
    assert ('["extra_299"]',) in server.sql("SELECT picked_tools FROM conversations_turn")
    chat.button("Unpick extra_299").click()
    expect(chat.page.locator("#picked")).to_be_empty()
