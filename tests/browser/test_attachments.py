import pytest
from playwright.sync_api import expect

from tests.support.sample_files import SCAN, image, pdf

pytestmark = pytest.mark.browser

CARRYING = """([name, types]) => {
  const carried = new DataTransfer();
  carried.items.add(new File([`Inside ${name}`], name));
  for (const type of types) carried.setData(type, "Cells");
  return carried;
}"""
PASTE = """(field, clipboardData) =>
  field.dispatchEvent(new ClipboardEvent("paste", {clipboardData, bubbles: true, cancelable: true}))
"""


def pick(chat, files):
    with chat.page.expect_file_chooser() as chooser:
        chat.button("Attach files").press("Enter")
    chooser.value.set_files(
        [{"name": name, "mimeType": "text/plain", "buffer": data} for name, data in files.items()]
    )


def drafted(chat):
    return chat.page.locator("#files li:not(:has(progress)) bdi")


def test_picked_files_survive_a_reload_and_can_be_a_whole_message(chat, ollama):
    pick(chat, {"<b>.txt": b"Milk", "wrong.txt": b"Eggs"})
    expect(drafted(chat)).to_have_text(["<b>.txt", "wrong.txt"])
    chat.page.reload()
    chat.button("Remove wrong.txt").press("Enter")
    expect(chat.button("Attach files")).to_be_focused()
    ollama.reply("A list.")
    chat.button("Send").click()
    chat.expect_status("done")
    assert ollama.requests[-1]["messages"][-1]["content"] == '<file name="<b>.txt">\nMilk\n</file>'
    expect(drafted(chat)).to_have_count(0)
    chat.page.reload()
    expect(drafted(chat)).to_have_count(0)
    with chat.page.expect_download() as download:
        chat.page.locator("#thread").get_by_role("link", name="<b>.txt").click()
    assert download.value.path().read_bytes() == b"Milk"


def test_files_can_be_dropped_and_pasted_but_copied_cells_paste_as_text(chat):
    def carrying(name, *types):
        return chat.page.evaluate_handle(CARRYING, [name, list(types)])

    chat.page.locator("main").dispatch_event("drop", {"dataTransfer": carrying("dropped.txt")})
    assert chat.field.evaluate(PASTE, carrying("cells.txt", "text/plain", "text/html"))
    chat.field.evaluate(PASTE, carrying("pasted.txt"))
    expect(drafted(chat)).to_have_text(["dropped.txt", "pasted.txt"])


def test_a_refused_file_is_named_and_the_draft_is_kept(chat, tmp_path):
    chat.field.fill("Read these")
    pick(chat, {"scan.pdf": pdf(SCAN), "good.txt": b"Text"})
    expect(chat.page.locator("#problem")).to_contain_text("scan.pdf has no text")
    expect(drafted(chat)).to_have_text(["good.txt"])
    with (huge := tmp_path / "huge.txt").open("wb") as file:
        file.truncate(50_000_001)
    chat.page.locator("#file-picker").set_input_files(huge)
    expect(chat.page.locator("#problem")).to_contain_text("huge.txt is larger than 50 MB")
    expect(chat.field).to_have_value("Read these")


def test_an_image_for_a_model_that_cannot_see_stays_in_the_draft(chat):
    pick(chat, {"cat.png": image()})
    expect(chat.page.locator("#file-warnings")).to_contain_text("can't see images")
    expect(chat.page.locator("#files img")).to_have_js_property("naturalWidth", 60)
    chat.field.fill("Look")
    chat.field.press("Enter")
    expect(chat.page.locator("#problem")).to_contain_text("remove cat.png")
    chat.page.reload()
    expect(chat.field).to_have_value("Look")
    expect(drafted(chat)).to_have_text(["cat.png"])


@pytest.mark.parametrize("data", [b"Milk", b""], ids=["taken", "refused"])
def test_a_message_waits_for_its_uploads(chat, ollama, data):
    held = []
    chat.page.route("**/attachments/", lambda route: held.append(route))
    with chat.page.expect_request("**/attachments/"):
        pick(chat, {"list.txt": data})
    expect(chat.page.get_by_role("progressbar", name="list.txt")).to_be_visible()
    ollama.reply("A list.")
    chat.field.fill("Read it")
    chat.field.press("Enter")
    held[0].continue_()
    if data:
        chat.expect_status("done")
        assert "Milk" in ollama.requests[-1]["messages"][-1]["content"]
    else:
        expect(chat.page.locator("#problem")).to_have_text("list.txt has nothing in it.")
        expect(chat.button("Send")).to_be_enabled()
        expect(chat.field).to_have_value("Read it")
        assert not ollama.requests
