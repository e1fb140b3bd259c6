import re

import pytest
from playwright.sync_api import expect

from tests.support.scripted_ollama import Gate, call, done

pytestmark = pytest.mark.browser


def exchange(chat, ollama, question, *answer):
    ollama.reply(*answer)
    chat.say(question)
    expect(chat.page.locator(".question").last).to_have_text(question)
    chat.expect_status("done")


def expect_thread(chat, *texts):
    expect(chat.page.locator(".question, .markdown")).to_have_text(list(texts))


def test_an_edit_is_a_branch_that_every_tab_follows(chat, ollama):
    exchange(chat, ollama, "First", "One")
    exchange(chat, ollama, "Second", "Two")
    other = chat.second_tab()
    ollama.reply("Uno")
    chat.button("Edit").first.click()
    chat.page.get_by_label("Your edit").fill("Primero")
    chat.page.keyboard.press("Enter")
    for tab in (chat, other):
        expect_thread(tab, "Primero", "Uno")
        expect(tab.page.locator(".versions")).to_have_text("2/2")
    chat.expect_status("done")
    chat.button("Previous version").click()
    for tab in (chat, other):
        expect_thread(tab, "First", "One", "Second", "Two")
    expect(chat.button("Next version")).to_be_focused()
    chat.page.reload()
    expect_thread(chat, "First", "One", "Second", "Two")


def test_a_reply_is_regenerated_with_the_same_model_or_another(chat, ollama):
    exchange(chat, ollama, "Hi", "One")
    ollama.reply("Two")
    chat.button("Regenerate").click()
    expect(chat.reply.locator(".versions")).to_have_text("2/2")
    ollama.reply("Three")
    chat.button("Regenerate with another model").click()
    chat.dialog.get_by_role("button", name="second:latest").click()
    expect(chat.reply.locator(".versions")).to_have_text("3/3")
    assert ollama.requests[-1]["model"] == "second:latest"
    chat.button("Previous version").click()
    expect_thread(chat, "Hi", "Two")
    exchange(chat, ollama, "On", "Four")
    expect_thread(chat, "Hi", "Two", "On", "Four")


def test_a_regenerated_action_asks_again(chat, ollama, tmp_path):
    action = call("note", path=str(tmp_path / "notes"), text="x")
    ollama.reply(action)
    ollama.reply("Done")
    chat.say()
    chat.expect_status("waiting")
    chat.button("Always in this chat").click()
    chat.expect_status("done")
    ollama.reply(action)
    chat.button("Regenerate").click()
    expect(chat.button("Approve")).to_be_visible()
    assert (tmp_path / "notes").read_text() == "x"


def test_a_cut_off_reply_offers_to_continue(chat, ollama):
    exchange(chat, ollama, "Story", "Once upon", done("length"))
    ollama.reply(" a time")
    chat.button("Continue").click()
    expect(chat.text).to_have_text("Once upon a time")
    expect(chat.button("Continue")).to_be_hidden()


def test_messages_are_copied_as_they_were_written(new_chat, ollama):
    chat = new_chat(permissions=["clipboard-read"])
    exchange(chat, ollama, "My *question*", "An **answer**")
    for button, text in zip(
        chat.button("Copy").all(), ["My *question*", "An **answer**"], strict=True
    ):
        button.click()
        expect(button).to_have_attribute("data-outcome", "Copied")
        assert chat.page.evaluate("navigator.clipboard.readText()") == text


def test_a_rating_is_kept_and_can_be_taken_back(chat, ollama):
    exchange(chat, ollama, "Hi", "One")
    for name, good, bad in [("Good", True, False), ("Bad", False, True), ("Bad", False, False)]:
        chat.button(f"{name} reply").click()
        for _ in ("live", "reloaded"):
            for label, state in [("Good reply", good), ("Bad reply", bad)]:
                expect(chat.button(label)).to_have_attribute("aria-pressed", str(state).lower())
            chat.page.reload()


def test_a_reply_shows_what_it_cost(chat, ollama):
    end = done(prompt_eval_count=2000, eval_count=48, eval_duration=4 * 10**9)
    exchange(chat, ollama, "Hi", "One", end)
    chat.button("12 tokens/s · 25% of context").click()
    expect(chat.dialog).to_contain_text("The context is 25% full, of 8,192 tokens")
    expect(chat.dialog).to_contain_text(re.compile(r"Tool definitions\s*1,\d{3}"))


def test_settings_apply_from_the_first_message_and_can_be_changed(chat, ollama):
    def open_settings():
        chat.button("Chat menu").click()
        chat.button("Chat settings").click()

    open_settings()
    chat.dialog.get_by_label("Instructions").fill("Answer in French.")
    chat.dialog.get_by_label("Seed").fill("7")
    chat.button("Save").click()
    expect(chat.dialog).to_be_hidden()
    open_settings()
    expect(chat.dialog.get_by_label("Seed")).to_have_value("7")
    chat.button("Cancel").click()
    exchange(chat, ollama, "Hi", "Salut")
    assert ollama.requests[-1]["messages"][0]["content"].startswith("Answer in French.")
    chat.page.reload()
    open_settings()
    chat.dialog.get_by_label("Temperature").fill("0.3")
    chat.button("Save").click()
    expect(chat.dialog).to_be_hidden()
    exchange(chat, ollama, "More", "Encore")
    options = ollama.requests[-1]["options"]
    assert (options["seed"], options["temperature"]) == (7, 0.3)


def test_a_link_to_a_message_on_another_branch_shows_it_and_what_follows(chat, ollama):
    for number in range(16):
        exchange(chat, ollama, f"Question {number}", f"Answer {number}\n\nand more\n\nand more")
    target = chat.page.locator(".reply").nth(1).get_attribute("id")
    ollama.reply("Elsewhere")
    chat.button("Regenerate").first.click()
    expect_thread(chat, "Question 0", "Elsewhere")
    chat.expect_status("done")
    # The first request for the messages between fails, and is made again.
    chat.page.route("**/gap/**", lambda route: route.fulfill(status=503), times=1)
    chat.page.goto(f"{chat.page.url}?at={target[2:]}")
    expect(chat.page.locator(f"#{target}.found")).to_be_in_viewport()
    chat.page.locator(".gap").evaluate("gap => gap.scrollIntoView({block: 'end'})")
    expect(chat.page.locator(".question")).to_have_text([f"Question {n}" for n in range(16)])


def test_back_and_forward_move_between_chats(chat, ollama):
    exchange(chat, ollama, "First", "One")
    chat.page.get_by_role("link", name="New chat").first.click()
    expect_thread(chat)
    exchange(chat, ollama, "Second", "Two")
    chat.page.go_back()
    expect_thread(chat, "First", "One")
    exchange(chat, ollama, "Again", "Three")
    chat.page.go_forward()
    expect_thread(chat, "Second", "Two")


def test_a_quick_back_and_forward_ends_on_the_chat_in_the_address(chat, ollama):
    exchange(chat, ollama, "First", "One")
    first = chat.page.url
    chat.page.get_by_role("link", name="New chat").first.click()
    expect_thread(chat)
    exchange(chat, ollama, "Second", "Two")
    second, held = chat.page.url, []
    chat.page.route(first, lambda route: held.append(route))
    with chat.page.expect_request(first):
        chat.page.go_back()
    chat.page.go_forward()
    with chat.page.expect_response(second):
        held[0].continue_()
    expect_thread(chat, "Second", "Two")


def test_a_selection_survives_a_reply_that_is_drawn_again(chat, ollama):
    exchange(chat, ollama, "Story", "Once upon", done("length"))
    other = chat.second_tab()
    other.text.evaluate("text => getSelection().selectAllChildren(text.firstChild)")
    ollama.reply(" a time")
    chat.button("Continue").click()
    expect(other.text).to_have_text("Once upon a time")
    assert other.page.evaluate("getSelection().toString()") == "Once upon"


def test_enter_does_not_send_during_a_composition(chat, ollama):
    ollama.reply("Hello")
    chat.field.focus()
    session = chat.page.context.new_cdp_session(chat.page)
    session.send(
        "Input.imeSetComposition", {"text": "にほ", "selectionStart": 2, "selectionEnd": 2}
    )
    chat.field.dispatch_event("keydown", {"key": "Enter", "isComposing": True})
    session.send("Input.insertText", {"text": "日本"})
    chat.field.press("Enter")
    expect_thread(chat, "日本", "Hello")


def test_the_chat_works_by_keyboard_alone(chat, ollama, tmp_path):
    keys = chat.page.keyboard
    ollama.reply("Once", Gate())
    expect(chat.field).to_be_focused()
    keys.type("Story\n")
    expect(chat.text).to_have_text("Once")
    keys.press("Escape")
    chat.expect_status("stopped")
    ollama.reply(call("note", path=str(tmp_path / "notes"), text="x"))
    ollama.reply("Noted")
    keys.press("ArrowUp")
    keys.press("End")
    keys.type(", noted\n")
    expect(chat.button("Approve")).to_be_visible()
    chat.expect_status("waiting")
    keys.press("Shift+Escape")
    for _ in range(3):
        keys.press("Shift+Tab")
    while chat.page.evaluate("document.activeElement.textContent") != "Approve":
        assert chat.page.evaluate("!!document.activeElement.closest('.reply')")
        keys.press("Tab")
    keys.press("Enter")
    expect_thread(chat, "Story, noted", "Noted")
    for shortcut, heading in [("Control+/", "Keyboard shortcuts"), ("Control+k", "Search")]:
        keys.press(shortcut)
        expect(chat.page.get_by_role("dialog", name=heading)).to_be_visible()
        keys.press("Escape")
        expect(chat.dialog).to_be_hidden()
    keys.press("Control+Shift+S")
    expect(chat.page.locator("#sidebar")).to_be_hidden()
    keys.press("Control+Shift+O")
    expect_thread(chat)
