import json
import random

import pytest
from django.contrib.staticfiles import finders

from conversations.markdown import MarkdownStream, render_markdown
from conversations.markdown.patches import diff
from tests.conversations.markdown.samples import SCRAPS, chunks, reply

pytestmark = pytest.mark.browser

# One client follows from the start, and another joins halfway.
FIRST_MISMATCH = """(json) => {
  const steps = JSON.parse(json);
  const holding = (html) => Object.assign(document.createElement("div"), { innerHTML: html });
  const clients = [holding("")];
  for (const [index, [patches, html]] of steps.entries()) {
    for (const client of clients) {
      applyPatches(client, patches);
      if (!client.isEqualNode(holding(html))) return { patches, html, held: client.innerHTML };
    }
    if (index === steps.length >> 1) clients.push(holding(html));
  }
  return null;
}"""


@pytest.fixture
def patch_page(page):
    def serve_script(route):
        route.fulfill(path=finders.find("js/" + route.request.url.rpartition("/")[2]))

    page.route("**/*.js", serve_script)
    page.route("**/", lambda route: route.fulfill(content_type="text/html", body="<!doctype html>"))
    page.goto("http://localhost/")
    page.evaluate("async () => { window.applyPatches = (await import('/patch.js')).applyPatches }")
    return page


def test_chromium_holds_what_the_stream_says_after_every_frame(patch_page):
    texts = [reply(seed)[:1200] for seed in range(5)]
    texts += ["".join(random.Random(seed).choices(SCRAPS, k=60)) for seed in range(25)]
    texts += ["😀 [a] 𝒳 **b** 😀 [a] 😀" + "\n\nfiller" * 30 + "\n\n[a]: http://a.test"]
    for seed, text in enumerate(texts):
        markdown = MarkdownStream()
        steps = [[markdown.feed(piece), markdown.html] for piece in chunks(text, seed)]
        steps.append([markdown.finish(), markdown.html])
        assert patch_page.evaluate(FIRST_MISMATCH, json.dumps(steps)) is None


def test_a_patch_inside_a_formula_adds_mathml(patch_page):
    old, new = render_markdown("$a+b$"), render_markdown(r"$a+\sqrt{c}$")
    steps = [[diff("", old), old], [diff(old, new), new]]
    assert patch_page.evaluate(FIRST_MISMATCH, json.dumps(steps)) is None


@pytest.mark.parametrize(
    ("first", "rest", "words"),
    [
        ("Some **very bold", [" words** here"], "very bold"),
        ("Some **very bold", [" words** here"], "Some **very"),
        ("See [the page", ["](http://a.test) now"], "the page"),
        ("It is half", ["way & more"], "is half"),
        ("| one | two |\n", ["|---|---|\n", "| a | b |"], "two"),
        ("A title\n", ["===\n"], "title"),
        ("# A\n\n## Second part\n\nText", [], "Second"),
        ("```python\nx = 'some te", ["xt'\ny = 2"], "some te"),
        ("Cited[^a] words here", ["\n\n[^a]: Note"], "Cited"),
        ("Hence the sum $x^2", ["$ is it"], "the sum"),
    ],
)
def test_selected_text_survives_being_drawn_again(patch_page, first, rest, words):
    markdown = MarkdownStream()
    frames = [*map(markdown.feed, [first, *rest]), markdown.finish()]
    selected = patch_page.evaluate(
        """([json, words]) => {
          const [first, ...rest] = JSON.parse(json);
          applyPatches(document.body, first);
          if (!find(words)) return null;
          for (const patches of rest) applyPatches(document.body, patches);
          return getSelection().toString();
        }""",
        [json.dumps(frames), words],
    )
    assert selected == words.replace("*", "")


def test_selected_text_survives_the_rest_of_its_paragraph(patch_page):
    markdown = MarkdownStream()
    frames = [
        markdown.feed(piece) for piece in ["Keep this", " and **mo", "re** & more", "\n\nNext"]
    ]
    selected = patch_page.evaluate(
        """(json) => {
          const [first, ...rest] = JSON.parse(json);
          applyPatches(document.body, first);
          const text = document.querySelector("p").firstChild;
          getSelection().setBaseAndExtent(text, 0, text, 9);
          for (const patches of rest) applyPatches(document.body, patches);
          return [getSelection().toString(), document.body.textContent];
        }""",
        json.dumps(frames),
    )
    assert selected == ["Keep this", "Keep this and more & moreNext"]


@pytest.mark.parametrize(("length", "at_once"), [(100, "abc"), (20_000, "a")])
def test_only_a_very_long_block_rests_between_changes(patch_page, length, at_once):
    drawn = patch_page.evaluate(
        """async (length) => {
          const queue = new (await import("/patch.js")).PatchQueue();
          const add = (text) => queue.add(document.body, [[1, text]]);
          const drawn = () => document.body.textContent.slice(length);
          document.body.innerHTML = `<p>${"x".repeat(length)}</p>`;
          [..."abc"].forEach(add);
          const atOnce = drawn();
          await new Promise((resolve) => setTimeout(resolve, 250));
          const rested = drawn();
          add("d");
          queue.flush();
          return [atOnce, rested, drawn()];
        }""",
        length,
    )
    assert drawn == [at_once, "abc", "abcd"]
