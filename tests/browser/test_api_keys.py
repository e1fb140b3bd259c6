from playwright.sync_api import expect

from tests.support.scripted_ollama import MODEL, call


def test_a_key_is_made_shown_once_allowed_an_action_and_revoked(chat, server, ollama, tmp_path):
    def take_a_note():
        ollama.reply(call("note", path=str(tmp_path / "note"), text="tea"))
        ollama.reply("Done.")
        body = {"model": MODEL, "messages": [{"role": "user", "content": "Note it"}]}
        with server.client() as client:
            headers = {"Authorization": f"Bearer {secret}"}
            return client.post("/v1/chat/completions", json=body, headers=headers).status_code

    page = chat.page
    page.goto(f"{server.url}/api-keys/")
    page.get_by_label("Name").fill("<b>Editor</b>")
    page.keyboard.press("Enter")
    expect(shown := page.get_by_role("textbox", name="Your new key")).to_be_focused()
    secret = shown.input_value()
    page.get_by_role("button", name="Copy").click()
    expect(page.get_by_role("button", name="Copied")).to_be_visible()
    page.reload()
    expect(key := page.get_by_role("region", name="<b>Editor</b>")).to_have_count(1)
    assert secret not in page.content()

    assert take_a_note() == 200
    assert not (tmp_path / "note").exists()
    key.get_by_text("Edit", exact=True).click()
    key.get_by_label("note", exact=True).check()
    key.get_by_role("button", name="Save").click()
    expect(key).to_contain_text("Runs without asking: note")
    assert take_a_note() == 200
    assert (tmp_path / "note").read_text() == "tea"

    page.on("dialog", lambda dialog: dialog.accept())
    key.get_by_role("button", name="Revoke").click()
    expect(page.get_by_role("status")).to_have_text("Revoked <b>Editor</b>.")
    assert take_a_note() == 401
