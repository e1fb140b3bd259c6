"""Two questions in Chromium, on a model too slow for CI. It also takes the README's screenshots.

python -m tests.real_model OLLAMA_URL MODEL [FOLDER]
"""

import json
import re
import shutil
import sys
from pathlib import Path

from playwright.sync_api import expect, sync_playwright

from tests.support.browser import ARGUMENTS, PROGRAMS, sign_in
from tests.support.chat_page import ChatPage
from tests.support.live_server import LiveServer
from tests.support.weather_stand_in import WeatherStandIn

# Each question, the tool that it needs, and something from the result that the answer must have.
QUESTIONS = [
    ("What is the current time in Illzach, France?", "get_current_time", re.compile(r"\d:\d\d")),
    ("How many kilometres is 26.2 miles?", "convert_units", "42.1"),
]


def converse(page, server, model):
    sign_in(page, server.url, "admin")
    page.get_by_role("combobox").select_option(model)
    chat = ChatPage(page, "admin")
    for number, (question, tool, fact) in enumerate(QUESTIONS, 1):
        chat.say(question)
        expect(page.locator(".reply")).to_have_count(number)
        chat.expect_status("done")
        expect(chat.cards.first).to_contain_text(tool)
        expect(chat.text).to_contain_text(fact)
        print(f"{question}\n  {chat.text.inner_text()}")
    page.locator(".card summary").first.click()


def photograph(page, server, folder):
    hidden = page.locator("#thread").evaluate("thread => thread.scrollHeight - thread.clientHeight")
    page.set_viewport_size({"width": 1180, "height": page.viewport_size["height"] + hidden})
    expect(page.locator("#latest")).to_be_hidden()
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        page.mouse.move(0, 0)
        page.screenshot(path=folder / f"chat-{scheme}.png")
    page.emulate_media(color_scheme="light")
    page.goto(f"{server.url}/admin/tools/toolcall/")
    page.set_viewport_size({"width": 1400, "height": 480})
    page.screenshot(path=folder / "call-log.png")


def main(ollama_url, model, folder=None):
    expect.set_options(timeout=300_000)
    program = next(filter(None, map(shutil.which, PROGRAMS)))
    with WeatherStandIn() as weather, LiveServer(ollama_url) as server, sync_playwright() as driver:
        server.create_user("admin", admin=True)
        # The model may reach for the weather unasked, and that must stay on this machine.
        change = (
            "UPDATE tools_catalogtool SET settings = ?, revision = ? WHERE name LIKE '%weather'"
        )
        server.sql(change, json.dumps(weather.settings), "0" * 32)
        browser = driver.chromium.launch(executable_path=program, args=ARGUMENTS)
        page = browser.new_page(viewport={"width": 1180, "height": 860})
        converse(page, server, model)
        logged = server.sql("SELECT tool_name FROM tools_toolcall WHERE status = 'succeeded'")
        assert {tool for _, tool, _ in QUESTIONS} <= {name for (name,) in logged}
        if folder:
            photograph(page, server, Path(folder))


if __name__ == "__main__":
    main(*sys.argv[1:])
