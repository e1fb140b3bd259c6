import pytest
from playwright.sync_api import expect

from tests.support.browser import sign_in
from tests.support.chat_page import ChatPage
from tests.support.live_server import LiveServer

pytestmark = pytest.mark.browser

# More tools than the 1,000 fields that Django takes in a request.
CROWD = """
from django.contrib.auth.models import Group, User
from tools.models import CatalogTool
Group.objects.create(name="Team").user_set.set(User.objects.all())
CatalogTool.objects.bulk_create(
    CatalogTool(name=f"sum_{number:04}", callable_name="calculate", audience="everyone")
    for number in range(1100)
)
"""


@pytest.fixture
def server(ollama):
    with LiveServer(ollama.url) as server:
        server.create_user("ada")
        server.create_user("bob")
        server.python(CROWD)
        yield server


def test_an_assistant_is_made_shared_used_and_deleted(server, ollama, new_page):
    sign_in(page := new_page(), server.url, "ada")
    page.goto(f"{server.url}/assistants/")
    page.get_by_role("link", name="New assistant").click()
    page.wait_for_load_state()  # The filter and the ticking need the page's script.
    page.get_by_label("Name").fill("Tutor")
    page.get_by_label("Instructions").fill("Teach slowly.")
    page.get_by_text("How the model writes").click()
    page.get_by_label("Temperature").fill("0.3")
    page.get_by_label("Keep to the tools").check()
    page.get_by_label("Find a tool").fill("sum_")
    page.get_by_role("button", name="Tick these", exact=True).click()
    for key in ("Tab", "Tab", "ArrowDown", "Space"):
        page.keyboard.press(key)
    expect(page.locator("#tool-count")).to_contain_text("Ticked: 1099. Shown: 1100 of")
    page.keyboard.press("Tab")
    expect(files := page.get_by_label("Add text")).to_be_focused()
    files.set_input_files(
        [
            {"name": name, "mimeType": "text/plain", "buffer": content}
            for name, content in [("rules.txt", b"Lessons start at nine."), ("empty.txt", b"")]
        ]
    )
    page.get_by_label("Team").check()
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_role("alert")).to_have_text("empty.txt has nothing in it.")
    expect(page.get_by_role("link", name="rules.txt")).to_be_visible()
    expect(page.get_by_label("Temperature")).to_have_value("0.3")
    expect(page.locator("#tool-count")).to_contain_text("Ticked: 1099.")

    sign_in(bobs := new_page(), server.url, "bob")
    bobs.goto(f"{server.url}/assistants/")
    bobs.get_by_role("link", name="View").click()
    expect(bobs.get_by_text("Teach slowly.")).to_be_visible()
    bobs.get_by_role("link", name="Start a chat").click()
    ollama.reply("At nine.")
    chat = ChatPage(bobs, "bob")
    chat.say("When do lessons start?")
    expect(chat.text).to_have_text("At nine.")
    request = ollama.requests[-1]
    assert request["options"]["temperature"] == 0.3
    for words in ("Teach slowly.", "Lessons start at nine."):
        assert words in str(request["messages"])

    page.get_by_role("link", name="Delete").click()
    page.get_by_role("button", name="Delete").click()
    expect(page.get_by_text("You have no assistants yet.")).to_be_visible()
    bobs.reload()
    expect(chat.text).to_have_text("At nine.")
