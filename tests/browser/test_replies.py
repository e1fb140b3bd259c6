import pytest
from playwright.sync_api import expect

from tests.support.scripted_ollama import BREAK, Gate, HttpError, thinking

pytestmark = pytest.mark.browser

PARAGRAPHS = "A paragraph.\n\n" * 40


def test_a_reply_streams_and_reads_the_same_after_a_reload(new_chat, ollama, server):
    chat = new_chat(timezone_id="Asia/Seoul")
    rest = ["there**.\n\n- a\n", "- b\n\n```python\nx ", "= 1\n```"]
    ollama.reply(
        thinking("Let me "), pause := Gate(), thinking("see."), "Hello **", gate := Gate(), *rest
    )
    chat.say("Greet me")
    thought = chat.reply.locator(".thinking p")
    expect(thought).to_have_text("Let me")
    expect(thought).to_be_hidden()
    pause.open()
    expect(chat.text).to_contain_text("Hello")
    expect(thought).to_have_text("Let me see.")
    expect(chat.button("Send")).to_be_hidden()
    gate.open()
    chat.expect_status("done")
    expect(chat.text.locator("strong")).to_have_text("there")
    expect(chat.page).to_have_title("Greet me · Callboard")
    expect(chat.page.locator("#announcer")).to_have_text("The reply is finished.")
    streamed = chat.text.inner_html(), chat.reply.inner_text()
    chat.page.reload()
    assert (chat.text.inner_html(), chat.reply.inner_text()) == streamed
    zones = server.sql("SELECT time_zone FROM conversations_message WHERE text = 'Greet me'")
    assert zones == [("Asia/Seoul",)]


def test_stop_hangs_up_on_the_model_and_continue_goes_on(chat, ollama):
    ollama.reply("Once upon", gate := Gate())
    ollama.reply(" a time")
    chat.say()
    expect(chat.text).to_have_text("Once upon")
    chat.button("Stop").click()
    chat.expect_status("stopped")
    assert gate.abandoned.wait(10)
    chat.button("Continue").click()
    chat.expect_status("done")
    expect(chat.text).to_have_text("Once upon a time")


def test_a_reload_and_a_second_tab_pick_up_in_mid_reply(chat, ollama):
    ollama.reply("One *two ", gate := Gate(), "three* four")
    chat.say()
    expect(chat.text).to_contain_text("two")
    chat.page.reload()
    tabs = [chat, chat.second_tab()]
    for tab in tabs:
        expect(tab.text).to_contain_text("two")
    gate.open()
    for tab in tabs:
        expect(tab.text).to_have_text("One two three four")
        expect(tab.page.locator("article")).to_have_count(2)


def test_a_second_user_sees_their_place_in_the_queue(chat, new_chat, ollama):
    other = new_chat()
    ollama.reply("First", gate := Gate())
    ollama.reply("Second")
    chat.say()
    expect(chat.text).to_have_text("First")
    other.say()
    expect(other.reply).to_contain_text("number 1 in the queue")
    gate.open()
    expect(other.text).to_have_text("Second")
    expect(other.reply).not_to_contain_text("queue")


def test_errors_say_why_and_only_the_last_offers_retry(chat, ollama):
    ollama.reply(HttpError(404, "model not found"))
    ollama.reply("Half", BREAK)
    ollama.reply("Whole")
    chat.say("First")
    expect(chat.reply.get_by_role("alert")).to_contain_text("scripted:latest")
    chat.say("Second")
    chat.expect_status("failed")
    chat.page.get_by_label("Model", exact=True).select_option("second:latest")
    chat.button("Retry").click()
    expect(chat.reply.locator(".markdown")).to_have_text(["Whole"])
    expect(chat.button("Retry")).to_have_count(0)
    assert ollama.requests[-1]["model"] == "second:latest"


def test_a_killed_server_shows_as_interrupted_and_loses_no_message(chat, ollama, server):
    ollama.reply("Before", Gate())
    ollama.reply(" and after")
    ollama.reply("Got it")
    chat.say()
    while not server.sql("SELECT 1 FROM conversations_part WHERE text = 'Before'"):
        chat.page.wait_for_timeout(50)
    other = chat.second_tab()
    other.page.get_by_role("link", name="New chat").click()
    expect(other.page.locator(".greeting")).to_be_visible()
    server.kill()
    expect(chat.page.get_by_text("Reconnecting")).to_be_visible()
    server.sql("UPDATE conversations_turn SET heartbeat = '2020-01-01' WHERE owner IS NOT NULL")
    other.field.fill("Sent while it was down")
    other.field.press("Enter")
    expect(other.field).to_have_value("Sent while it was down")
    ollama.replies.rotate()
    server.start()
    expect(other.text).to_have_text("Got it")
    expect(other.field).to_have_value("")
    expect(chat.reply).to_contain_text("Interrupted")
    expect(chat.page.get_by_text("Reconnecting")).to_be_hidden()
    chat.button("Continue").click()
    expect(chat.text).to_have_text("Before and after")


@pytest.mark.parametrize(("length", "cause"), [(200_001, "at most"), (1_100_000, "too long")])
def test_a_refused_message_keeps_its_draft(chat, length, cause):
    # Set in one go and out of sight, since laying out so much text takes seconds.
    expect(chat.field).to_be_editable()
    chat.field.evaluate(
        "(e, n) => { e.hidden = true; e.value = 'x'.repeat(n); e.form.requestSubmit() }",
        length,
    )
    expect(chat.page.get_by_role("alert")).to_contain_text(cause)
    assert len(chat.field.input_value()) == length


def test_shift_enter_adds_a_line_and_a_draft_survives_a_reload(chat):
    chat.field.fill("One")
    chat.field.press("Shift+Enter")
    chat.page.reload()
    expect(chat.field).to_have_value("One\n")


def test_a_long_reply_outlasts_the_receipts_that_it_asks_for(chat, ollama):
    gates = [Gate() for _ in range(5)]
    ollama.reply(*(step for gate in gates for step in (thinking("word " * 14_000), gate)), "End")
    chat.say()
    length = "n => document.querySelector('.thinking p')?.textContent.length === n"
    for count, gate in enumerate(gates, 1):
        chat.page.wait_for_function(length, arg=count * 70_000)
        gate.open()
    expect(chat.text).to_have_text("End")


def test_the_view_follows_a_reply_until_the_reader_scrolls_up(chat, ollama):
    ollama.reply(PARAGRAPHS, "Middle\n\n", gate := Gate(), PARAGRAPHS, "End")
    chat.say()
    expect(chat.page.get_by_text("Middle")).to_be_in_viewport()
    chat.page.locator("#thread").evaluate("thread => thread.scrollTop = 0")
    expect(chat.button("Jump to the latest")).to_be_visible()
    gate.open()
    chat.expect_status("done")
    expect(chat.page.locator(".question")).to_be_in_viewport()
    chat.button("Jump to the latest").click()
    expect(chat.text.get_by_text("End")).to_be_in_viewport()


def test_older_messages_load_on_scroll_and_keep_the_readers_place(chat, ollama):
    for number in range(8):
        ollama.reply(f"Answer {number}")
        chat.say(f"Question {number}")
        chat.expect_status("done")
    chat.page.reload()
    expect(chat.page.locator("article")).to_have_count(12)
    oldest = chat.page.get_by_text("Question 2")
    top = oldest.evaluate(
        "e => { e.closest('#thread').scrollTop = 0; return e.getBoundingClientRect().y }"
    )
    expect(chat.page.locator("article")).to_have_count(16)
    assert oldest.bounding_box()["y"] == pytest.approx(top, abs=2)
