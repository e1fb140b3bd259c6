import pytest
from playwright.sync_api import expect

from tests.support.scripted_ollama import Gate

pytestmark = pytest.mark.browser

REPLY = r"""### Roots
For $ax^2 + bx + c = 0$ with \( a \ne 0 \), at $5 or $10 a lesson[^fee]:
\[
x = \frac{-b \pm \sqrt{b^2 - 4ac}}{2a}
\]
# Steps
$$
\begin{aligned}
(x + 1)^2 &= (x + 1)(x + 1) = x \cdot x + x \cdot 1 + 1 \cdot x + 1 \cdot 1 \\
&= \boxed{x^2 + 2x + 1}
\end{aligned}
$$
#### Check
- [x] Open C:\Users\me\.config
- [ ] Read `__init__.py`

| | Size | Note |
|---|--:|---|
| Root | $|x|$ | one<br>two |

```python
print("A line of code that is much too long for the narrow screen of a phone")
```

- [ ] `git` הוא כלי, ו־$x + 1$ הוא מספר.

| שם | גיל |
|---|---|
| דנה | 30 |

[^fee]: Paid in advance.
"""


def in_tokens(text):
    return [text[start : start + 7] for start in range(0, len(text), 7)]


def test_a_rich_reply_is_the_same_after_a_reload_and_fits_a_phone(new_chat, ollama):
    chat = new_chat(viewport={"width": 360, "height": 700})
    first, rest = REPLY.split("- 4ac")
    ollama.reply(*in_tokens(first), gate := Gate(), *in_tokens("- 4ac" + rest))
    chat.say()
    expect(chat.text).to_contain_text(r"\[x = \frac{-b \pm \sqrt{b^2")
    gate.open()
    chat.expect_status("done")
    expect(chat.text.locator("math")).to_have_count(6)
    expect(chat.text).to_contain_text("$5 or $10")
    top, bottom = (part.bounding_box() for part in chat.text.locator("mfrac > *").all())
    assert top["y"] < bottom["y"]
    assert chat.text.evaluate("text => text.scrollWidth <= text.clientWidth")
    for block in (chat.text.locator("ul").last, chat.text.locator(".table-box").last):
        expect(block).to_have_css("direction", "rtl")
    streamed = chat.text.inner_html()
    chat.page.reload()
    assert chat.text.inner_html() == streamed


def test_a_footnotes_mark_leads_to_the_note_of_its_own_reply(chat, ollama):
    for note in ("First note.", "Second note."):
        ollama.reply(f"So[^1].\n\n[^1]: {note}")
        chat.say()
        expect(chat.text.locator(".footnotes")).to_have_text(note)
        chat.expect_status("done")
    chat.button("Footnote 1").last.press("Enter")
    expect(chat.page.locator(":focus")).to_have_text("Second note.")
    chat.button("Footnote 1").first.click()
    expect(chat.page.locator(":focus")).to_have_text("First note.")


def test_a_selection_outlasts_the_streaming_of_its_text(chat, ollama):
    ollama.reply("It is **very bold", gate := Gate(), " indeed** and $x^2$.\n\nMore.")
    chat.say()
    expect(chat.text).to_contain_text("very bold")
    chat.text.locator("p").evaluate(
        "({ firstChild: text }) => getSelection().setBaseAndExtent(text, 8, text, 17)"
    )
    gate.open()
    chat.expect_status("done")
    expect(chat.text.locator("strong")).to_have_text("very bold indeed")
    assert chat.page.evaluate("getSelection().toString()") == "very bold"
