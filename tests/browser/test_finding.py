import re
from datetime import UTC, datetime

import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.browser


def store(server, chat, chats):
    """`chats` is Python for a list of Conversation's fields."""
    server.python(
        f"user = User.objects.get(username='{chat.username}')\n"
        f"Conversation.objects.bulk_create(Conversation(user=user, **fields) for fields in {chats})"
    )
    chat.page.reload()


def titles(chat, selector):
    return chat.page.locator(f"{selector} a")


def folder(chat, name):
    return chat.page.locator(".folder details").filter(has=chat.page.get_by_text(name, exact=True))


def test_a_reply_is_found_and_opened_by_keyboard(chat, ollama):
    ollama.reply("海象 means <b>walrus</b>.")
    chat.say("What is that animal?")
    chat.expect_status("done")
    chat.page.get_by_role("link", name="New chat").click()
    expect(chat.page.locator("article")).to_have_count(0)
    chat.page.keyboard.press("ControlOrMeta+k")
    field = chat.page.get_by_role("searchbox")
    field.fill("narwhal")
    expect(chat.dialog).to_contain_text("Nothing found")
    field.fill("象 walr")
    expect(chat.dialog.locator("mark")).to_have_text(["象", "walr"])
    field.press("ArrowDown")
    expect(chat.dialog.get_by_role("link")).to_be_focused()
    expect(chat.dialog.get_by_role("link")).to_have_attribute("href", re.compile(r"\?at="))
    chat.page.keyboard.press("Enter")
    expect(chat.dialog).to_be_hidden()
    expect(chat.text).to_contain_text("walrus")

    chat.page.get_by_role("link", name="New chat").click()
    expect(chat.page.locator("article")).to_have_count(0)
    chat.button("Search chats").click()
    field.fill("animal")
    field.press("Enter")
    expect(chat.text).to_contain_text("walrus")
    expect(chat.dialog).to_be_hidden()


def test_chats_are_grouped_by_the_browsers_dates_or_the_chosen_zones(new_chat, server):
    chat = new_chat(timezone_id="Asia/Tokyo")
    chat.page.clock.set_fixed_time(datetime(2026, 3, 20, 16, tzinfo=UTC))
    times = ["03-20T15:30", "03-20T14:30", "03-15T12:00", "03-01T12:00", "01-31T20:00"]
    store(server, chat, [{"title": time, "updated_at": f"2026-{time}Z"} for time in times])
    headings = chat.page.locator("#chats h2")
    weeks = ["Previous 7 days", "Previous 30 days"]
    expect(headings).to_have_text(["Today", "Yesterday", *weeks, "February 2026"])
    server.sql(
        "INSERT INTO conversations_preferences"
        " (user_id, time_zone, model_name, instructions, theme)"
        " SELECT id, 'Europe/London', '', '', 'system' FROM auth_user WHERE username = ?",
        chat.username,
    )
    chat.page.reload()
    expect(headings).to_have_text(["Today", *weeks, "January 2026"])
    expect(chat.rows).to_have_text(times)


def test_pinning_and_archiving_by_keyboard_put_a_chat_back_in_its_place(chat, server):
    store(server, chat, "[{'title': n, 'updated_at': f'202{n}-01-15T00:00Z'} for n in (1, 2, 3)]")
    chat.button("More for 2").focus()
    chat.page.keyboard.press("Enter")
    expect(chat.page.get_by_role("menuitem", name="Pin")).to_be_focused()
    chat.page.keyboard.press("ArrowUp")
    expect(chat.page.get_by_role("menuitem", name="Delete")).to_be_focused()
    chat.page.keyboard.press("ArrowDown")
    chat.page.keyboard.press("Enter")
    expect(titles(chat, "#pinned")).to_have_text(["2"])
    expect(chat.button("More for 2")).to_be_focused()
    expect(chat.page.locator("#chats h2")).to_have_count(2)
    chat.choose("2", "Unpin")
    expect(chat.rows).to_have_text(["3", "2", "1"])
    chat.choose("2", "Archive")
    expect(chat.rows).to_have_text(["3", "1"])
    chat.page.get_by_text("Archived").click()
    chat.choose("2", "Unarchive")
    expect(chat.rows).to_have_text(["3", "2", "1"])
    expect(chat.page.locator("#chats h2")).to_have_text([f"January 202{n}" for n in (3, 2, 1)])


def test_a_chat_stays_in_its_folder_until_the_folder_goes(chat, ollama):
    ollama.reply("Hello")
    ollama.reply("Again")
    chat.say("Plans")
    chat.expect_status("done")
    chat.choose("Plans", "Move to folder")
    chat.dialog.get_by_label("New folder").fill("Work")
    chat.page.keyboard.press("Enter")
    expect(folder(chat, "Work").get_by_role("link")).to_have_text(["Plans"])
    chat.page.reload()
    expect(titles(chat, "#lists")).to_have_count(0)
    chat.say("More")
    expect(chat.text).to_have_text("Again")
    expect(titles(chat, "#lists")).to_have_count(0)
    expect(chat.page).to_have_title("Plans · Callboard")
    chat.page.get_by_text("Work", exact=True).click()
    expect(folder(chat, "Work").get_by_role("link")).to_have_attribute("aria-current", "page")

    chat.button("New folder").click()
    chat.dialog.get_by_label("Name").fill("Home")
    chat.page.keyboard.press("Enter")
    expect(folder(chat, "Home").get_by_text("No chats")).to_be_visible()
    chat.choose("Plans", "Move to folder")
    chat.dialog.get_by_role("button", name="Home").click()
    expect(folder(chat, "Home").get_by_role("link")).to_have_text(["Plans"])
    chat.choose("Home", "Rename")
    chat.dialog.get_by_label("Name").fill("House")
    chat.page.keyboard.press("Enter")
    chat.choose("House", "Delete")
    chat.dialog.get_by_role("button", name="Delete").click()
    expect(chat.rows).to_have_text(["Plans"])
    expect(chat.page.locator(".folder summary")).to_have_text(["Work", "Archived"])


def test_on_a_phone_the_menu_fits_and_escape_closes_only_it(new_chat, server):
    chat = new_chat(viewport={"width": 360, "height": 640}, is_mobile=True, has_touch=True)
    store(server, chat, [{"title": "Plans"}])
    chat.button("Show chats").tap()
    chat.button("More for Plans").tap()
    expect(chat.page.get_by_role("menu")).to_be_in_viewport(ratio=1)
    chat.page.keyboard.press("Escape")
    expect(chat.page.get_by_role("menu")).to_be_hidden()
    expect(chat.button("More for Plans")).to_be_focused()
