import json
import re

import pytest
from hypothesis import given, settings, strategies

from conversations.markdown import MarkdownStream, render_markdown, stream
from tests.conversations.markdown.client import parse
from tests.conversations.markdown.samples import chunks, frames, reply, scraps

seeds = strategies.integers(0, 10**6)
LONG_BLOCKS = {
    "code": ("```python\n", "x = f(1)  # ref{}\n"),
    "one line of code": ("```js\n", "a || ref{} ; "),
    "table": ("| A | B |\n|---|---|\n", "| ref{} | a **b** |\n"),
    "one cell": ("| A | B |\n|---|---|\n| a | ", "and ref{} "),
    "list": ("", "1. **An** ref{}\n   - inner\n"),
    "loose list": ("", "- An ref{}\n\n"),
    "code in a list": ("- a\n\n  ```python\n", "  pass  # ref{}\n"),
    "quote": ("", "> An ref{} here\n"),
    "paragraph": ("", "Some ref{} and `a b` too. "),
    "paragraph without spaces": ("", "你好，ref{}，世界。"),
    "formulas in a paragraph": ("", "So ref{0} is $x_{{{0}}} + y$ or $5 "),
    "displayed formulas": ("", "So ref{0}:\n$$\na\n=\nb\n- {0}\n$$\n"),
    "formulas in a list": ("", "- An ref{0}\n  \\[\n  x^{{{0}}}\n  \\]\n"),
    "paragraphs": ("", "Some ref{} here.\n\n"),
}


def long_block(name, count):
    opening, repeated = LONG_BLOCKS[name]
    return opening + "".join(repeated.format(number) for number in range(count))


def follow(pieces):
    """Feed a stream, checking after each piece that a client holds what the stream says."""
    markdown, client = MarkdownStream(), parse("")
    for piece in pieces:
        client.apply(markdown.feed(piece))
        assert client == parse(markdown.html)
    return markdown, client


@given(scraps, seeds)
def test_any_text_in_any_pieces_ends_as_the_whole_rendering(text, seed):
    markdown, client = follow(chunks(text, seed))
    client.apply(markdown.finish())
    assert markdown.html == render_markdown(text)
    assert client == parse(markdown.html)


@settings(max_examples=40)
@given(seeds, seeds)
def test_an_orderly_reply_is_right_before_it_is_finished(text_seed, seed):
    text = reply(text_seed)[:2000] + "\n"  # A line of code is coloured once it has ended.
    markdown = MarkdownStream()
    for piece in chunks(text, seed):
        markdown.feed(piece)
    assert markdown.html == render_markdown(text)
    assert markdown.finish() == []


@pytest.mark.parametrize("name", LONG_BLOCKS)
def test_a_long_block_costs_no_more_at_its_end_than_at_its_start(name, monkeypatch):
    rendered, render = [], stream.render_draft
    monkeypatch.setattr(stream, "render_draft", lambda text: rendered.append(text) or render(text))
    text, markdown = long_block(name, 600), MarkdownStream()
    sent = [json.dumps(markdown.feed(frame), ensure_ascii=False) for frame in frames(text)]
    assert max(map(len, rendered)) < 1000
    assert max(map(len, sent)) < 500
    assert markdown.finish() == []


@pytest.mark.parametrize("name", LONG_BLOCKS)
def test_a_word_is_sent_whole_in_the_frame_that_brought_it(name):
    markdown = MarkdownStream()
    for frame in frames(long_block(name, 120)):
        sent = json.dumps(markdown.feed(frame), ensure_ascii=False)
        for word in re.findall(r"(?<= )ref\d+", frame):
            assert re.search(rf"\b{word}\b", sent)


def test_plain_words_are_appended_without_rendering(monkeypatch):
    markdown, _ = follow(["- Some"])
    monkeypatch.delattr(stream, "render_draft")
    assert markdown.feed(" more, plain ") == [(3, " more, plain")]
    assert markdown.feed("words.") == [(3, " words.")]


def test_finishing_swaps_only_the_blocks_that_differ():
    filler = "".join(f"Paragraph {number}.\n\n" for number in range(30))
    text = f"See [a].\n\n{filler}Note[^1].\n\n[^1]: A note.\n\n{filler}[a]: http://a.test\n"
    markdown, client = follow(frames(text))
    untouched = [block for block in client.children() if block.text.startswith("Paragraph")]
    client.apply(markdown.finish())
    assert client == parse(render_markdown(text))
    assert len(untouched) == 60
    assert {id(block) for block in untouched} <= {id(block) for block in client.children()}


def test_a_late_underline_turns_a_long_paragraph_into_a_heading_at_once():
    _, client = follow(frames("A line of words\n" * 30 + "==="))
    assert [block.tag for block in client.children()] == ["h3"]


def test_redrawing_is_rationed(monkeypatch):
    rendered, render = [], stream.render_draft
    monkeypatch.setattr(stream, "render_draft", lambda text: rendered.append(text) or render(text))
    text, markdown = ("A line of words\n" * 20 + "===\n") * 100, MarkdownStream()
    for frame in frames(text):
        markdown.feed(frame)
    assert sum(len(source) for source in rendered if len(source) > 1000) < 5 * len(text)
    markdown.finish()
    assert markdown.html == render_markdown(text)


def test_text_that_cannot_be_shortened_does_not_fill_the_window():
    markdown, client = follow(["```\na", *["\n" * 3000] * 4, "b"])
    assert len(markdown._window) <= stream.LONGEST_WINDOW
    client.apply(markdown.finish())
    assert client.find("code")[0].text == "a" + "\n" * 12000 + "b"


@pytest.mark.parametrize(
    ("start", "text"),
    [
        ("It takes 200", ' ms (e.g. "half"), or 80% — 1/2'),
        ("1. **Pick one:**", " any will do.\n\n"),
        ("| A | B | C |\n|---|---|--:|\n| one", " more"),
        ("```html\n<p>\n<a", ' href="x">&amp;</a><script>'),
        ("```python\nif a:\n    ", "b = 1 < 2"),
        ("- a\n\n  ```sh\n  echo", " '</code>'"),
    ],
)
def test_text_that_needs_no_rendering_is_drawn_as_if_it_had_been(start, text, monkeypatch):
    expected = parse(stream.render_draft(start + text))
    markdown, client = follow([start])
    monkeypatch.delattr(stream, "render_draft")
    client.apply(markdown.feed(text))
    assert client == expected


@pytest.mark.parametrize(
    "pieces",
    [
        ["See www", ".a.test now"],
        ["See http", "://a.test"],
        ["See [it](http://a.test 'a title", "')"],
        ["Fish &amp", ";"],
        ["Some **bold*", "*"],
        ["1", ". One"],
        ["```python", " x"],
        ["```\na\n`", "``"],
        ["```\na\n\n", "b"],
        ["```\n\n", "b"],
        ["```math\na\n\n", "b\n```\n", "Words"],
        ["1. a\n\n2", ". b"],
        ["* a\n\n*", " b"],
        ["- a\n\n", "  b"],
    ],
)
def test_text_that_depends_on_what_came_before_is_rendered_with_it(pieces):
    markdown, _ = follow(pieces)
    assert markdown.html == render_markdown("".join(pieces))


def test_a_finished_block_is_not_rendered_again(monkeypatch):
    markdown, _ = follow(["| A |\n|---|\n| a |\n"])
    rendered, render = [], stream.render_draft
    monkeypatch.setattr(stream, "render_draft", lambda text: rendered.append(text) or render(text))
    markdown.feed("\n")
    rendered.clear()
    markdown.feed("## Next")
    assert rendered == ["## Next"]


def test_a_line_of_code_is_coloured_once_it_has_ended():
    markdown, _ = follow(["```python\npass\nreturn"])
    assert '<span class="k">pass</span>\nreturn</code>' in markdown.html
    markdown.feed("\n")
    assert '<span class="k">return</span>' in markdown.html
