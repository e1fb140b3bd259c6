import zipfile
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from tests.support.browser import OTHER_NAME
from tests.support.exports import as_bytes, gpt_chat, gpt_exchange, zipped
from tests.support.live_server import PASSWORD
from tests.support.scripted_ollama import call

pytestmark = pytest.mark.browser


def bring(chat, server, content):
    chat.page.goto(f"{server.url}/your-data/")
    file = {"name": "export.zip", "mimeType": "application/zip", "buffer": as_bytes(content)}
    chat.page.get_by_label("Export file").set_input_files(file)
    chat.button("Import").click()
    return chat.page.locator("#import-state")


def test_an_imported_chat_is_reported_and_can_be_continued(chat, server, ollama):
    export = zipped({"conversations.json": [gpt_exchange(), gpt_chat(key="c2", title="Blank")]})
    state = bring(chat, server, export)
    # The counts show earlier, in a report that is drawn again every second.
    expect(state).to_contain_text("The import is done")
    expect(state).to_contain_text("1 chat added")
    state.get_by_text("1 thing was left out").click()
    expect(state.get_by_text("It has no messages.")).to_be_visible()
    expect(bring(chat, server, export)).to_contain_text("1 chat was already here")

    chat.page.goto(server.url)
    chat.page.get_by_role("link", name="Trip").click()
    expect(chat.text).to_have_text("Lisbon.")
    ollama.reply("In May.")
    chat.say("When?")
    expect(chat.text).to_have_text("In May.")
    assert "Lisbon." in str(ollama.requests[-1])


def test_a_damaged_zip_is_refused_with_the_cause(chat, server):
    state = bring(chat, server, zipped({"conversations.json": [gpt_exchange()]})[:-30])
    expect(state).to_contain_text("This zip is damaged or cut short.")
    expect(chat.button("Import")).to_be_visible()


def test_a_chat_and_the_archive_download_and_then_the_account_goes(chat, server, ollama):
    ollama.reply("Hello there")
    chat.say()
    chat.expect_status("done")
    chat.button("Chat menu").click()
    with chat.page.expect_download() as download:
        chat.page.get_by_role("link", name="Export as Markdown").click()
    assert download.value.suggested_filename == "hi.md"
    assert "Hello there" in download.value.path().read_text()

    chat.page.goto(f"{server.url}/your-data/")
    with chat.page.expect_download() as download:
        chat.page.get_by_role("link", name="Export everything").click()
    with zipfile.ZipFile(download.value.path()) as archive:
        assert b"Hello there" in archive.read("chats.jsonl")

    chat.page.get_by_role("link", name="Delete account").click()
    chat.page.get_by_label("Your password").fill(PASSWORD)
    chat.page.keyboard.press("Enter")
    expect(chat.page.get_by_text("Your account is deleted.")).to_be_visible()
    assert server.sql("SELECT 1 FROM auth_user WHERE username = ?", chat.username) == []


def test_a_snapshot_is_reviewed_read_and_revoked(chat, new_chat, server, ollama):
    ollama.reply(call("calculate", expression="1234 * 2"))
    ollama.reply("Worked out")
    chat.say()
    chat.expect_status("done")
    chat.button("Chat menu").click()
    chat.button("Share").click()
    expect(chat.dialog).to_contain_text("2468")
    chat.dialog.get_by_label("calculate").uncheck()
    chat.button("Create link").click()
    expect(chat.button("Copy link")).to_be_focused()
    chat.page.keyboard.press("Enter")
    expect(chat.dialog.locator(".copy-code")).to_have_attribute("data-outcome", "Copied")

    reader = new_chat().page
    link = urlsplit(chat.dialog.locator("pre").inner_text())
    assert link.netloc == OTHER_NAME
    reader.goto(server.url + link.path)
    expect(reader.get_by_text("Worked out")).to_be_visible()
    assert "2468" not in reader.locator("main").text_content()

    chat.dialog.get_by_role("link", name="Your data").click()
    chat.button("Revoke Hi").click()
    expect(chat.page.get_by_text("The snapshot is revoked.")).to_be_visible()
    reader.reload()
    expect(reader.get_by_role("heading")).to_have_text("This snapshot is gone")
