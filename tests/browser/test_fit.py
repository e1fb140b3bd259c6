"""Long names and descriptions keep to their own place on a phone."""

import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.browser


@pytest.fixture
def chat(new_chat):
    return new_chat(viewport={"width": 360, "height": 800})


def test_a_long_model_name_leaves_the_labels_of_a_cost_on_one_line(chat, ollama, server):
    ollama.reply("One")
    chat.say()
    chat.expect_status("done")
    name = "HuggingFaceTB/SmolLM2-1.7B-Instruct:latest"
    reply_id = chat.reply.locator("footer").get_attribute("id")[2:].replace("-", "")
    server.sql("UPDATE conversations_turn SET model_name = ? WHERE reply_id = ?", name, reply_id)
    chat.page.get_by_role("button", name="of context").click()
    expect(chat.dialog).to_contain_text(name)
    assert chat.dialog.get_by_text("Tokens written in all").bounding_box()["height"] < 30
    assert chat.dialog.evaluate("dialog => dialog.scrollWidth <= dialog.clientWidth")


def test_a_tools_row_grows_with_its_description(chat):
    chat.button("Tools").click()
    row = chat.dialog.locator('[data-tool="convert_units"]')
    assert row.bounding_box()["height"] > row.locator("div").bounding_box()["height"] + 16
