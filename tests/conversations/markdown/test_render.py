import pytest
from hypothesis import given

from conversations.markdown import highlight, render_markdown
from tests.conversations.markdown.client import parse
from tests.conversations.markdown.samples import scraps


def rendered(text):
    return parse(render_markdown(text))


@pytest.mark.parametrize(
    "text",
    [
        "List<int> and <b>bold</b>",
        "<script>alert(1)</script>",
        "costs $5 and $10",
        "2*3*4 and (a+b)*(c+d)*e",
        "x**2 + y**2",
        "~5 to ~10, or 5~10 and 20~30",
        "snake_case_names in __init__.py",
        "$5-$10, $5–$10, $5/$10, $5+$10, $1,000 ($900), $5k to $1M",
        "5$ or 10$, 5 $ or 10 $, 5 $ - 10 $, $ 5 or $ 10, US$5 and CA$7",
        "from $5 to US$ 10, or $5 + $10 = $15, or $5 = $ 6",
        "价格是$5，或者10$。",
        "Price ($) and cost ($)",
        "cheap ($$) or dear ($$), $$ or $$$, from $ to $$$$",
        "$HOME/$USER, $PATH:$HOME, $a$b, ${a}${b}, $(CC)$(FLAGS), $1$2, $? and $!",
        'echo "$a" "$b"; x=$y; z=$w; $$ is the PID, so kill $$',
        "$ ls $ pwd",
        "$_.Name,$_.Id and $this->a = $b",
        r"$HOME\bin;$PATH",
        "__init__ and __name__ == '__main__' in __FILE__",
        "a[1], a[i][j] and handlers[name](event)",
        "vector<std::string> and Map<K, V>",
        "~5 min … ~10 min",
        r"C:\Users\_me_\.config\*.txt and D:\My Files\.git and C:\$Recycle.Bin",
        r"\\server\share\#1, .\_build\(old) and %TEMP%\.cache",
        "1984. It was a bright cold day",
        "#1 and #hashtag in C# and F#",
        "##",
        "*.py,*.js in src/*/a/*.c and **/*.md or a/**/b/**/c",
        "COUNT(*) over COUNT(*), and '*' or '*'",
        "/* a */ and a.*b.*c and x[0]*y[1]*z and 2**n + 3**m",
        "*args and **kwargs",
        ">= 5 of them",
        ">>> print(1)",
        "[Note]: careful",
        "[1]: Knuth",
        "[^1]: A note that nothing cites.",
        "[^a-z] and [^1]",
        r"¯\_(ツ)_/¯",
    ],
)
def test_prose_that_looks_like_markup_stays_as_written(text):
    [paragraph] = rendered(text).descendants()
    assert paragraph.text == text
    assert rendered(f"`{text}`").find("code")[0].text == text


def test_real_markup_still_works():
    document = rendered("<note>\n**a** *b* ~~c~~ **A**pple\nwww.a.test/~d")
    tags = [element.tag for element in document.descendants()]
    assert tags == ["p", "br", "strong", "em", "del", "strong", "br", "a"]
    assert document.find("a")[0].attributes["href"] == "http://www.a.test/~d"


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        (r"see \[1\], a\[i\] and file\(s\)", "see [1], a[i] and file(s)"),
        (r"\$5 and \$x\$, 1\. and a\_b", "$5 and $x$, 1. and a_b"),
        (
            "**/api/users** and **src/** and *So.* __two words__",
            "/api/users and src/ and So. two words",
        ),
        ("**$5** or **$10**, and *$5*/*$10*", "$5 or $10, and $5/$10"),
        ("- A $$\n- Luigi $$", "A $$Luigi $$"),
        ("|a|b|c|\n|-|-|-|\n| $$ | 4 | $$ |\n|$|$5|$6|\n| $ | 5 | $ |", "abc$$4$$$$5$6$5$"),
        ("http://a.test/?$top=1&$ x", "http://a.test/?$top=1&$ x"),
        ("Sources:\n\n[1]: http://a.test", "Sources:[1]: http://a.test"),
    ],
)
def test_escapes_and_markup_beside_lookalikes_keep_their_meaning(text, shown):
    assert rendered(text).text == shown


def test_half_a_surrogate_pair_is_replaced():
    assert rendered("a\ud83db").text == "a\ufffdb"


def test_an_image_becomes_a_link_that_opens_in_a_new_tab():
    document = rendered("![cat](http://a.test/c.png) [![badge](http://a.test/b)](http://b.test)")
    links = document.find("a")
    assert [(link.text, link.attributes["href"]) for link in links] == [
        ("cat", "http://a.test/c.png"),
        ("badge", "http://b.test"),
    ]
    assert links[0].attributes["target"] == "_blank"
    assert "noreferrer" in links[0].attributes["rel"]


@pytest.mark.parametrize("url", ["javascript:a()", "JaVa&#9;Script:a", "data:image/png,a", "/out"])
def test_only_addresses_of_the_web_are_linked(url):
    for link in rendered(f"[a]({url}) ![b]({url})").find("a"):
        assert "href" not in link.attributes
    assert "href" not in render_markdown(f"<{url}>")


@given(scraps)
def test_nothing_active_survives(text):
    for element in rendered(text).descendants():
        assert element.tag not in {"img", "script", "style"}
        assert not [name for name in element.attributes if name.startswith(("id", "hx", "data"))]
        assert element.attributes.get("href", "http:").startswith(("http:", "mailto:"))


def test_footnotes_are_numbered_without_ids():
    html = render_markdown("One[^a], again[^a].\n\n[^a]: The note.")
    assert [block.text for block in parse(html).children()] == ["One[1], again[1].", "The note."]
    assert "id=" not in html


def test_headings_nest_below_the_replys_own_without_gaps():
    headings = rendered("### a\n# b\n#### c\n## d\n### e\n#### f\n##### g").children()
    assert [heading.tag for heading in headings] == ["h3", "h3", "h4", "h4", "h5", "h6", "h6"]
    assert [heading.attributes["class"][-1] for heading in headings] == list("3142345")


@pytest.mark.parametrize(
    ("text", "numbers"),
    [
        ("3. c\n2. b\n   - é\n1. [x] a", ["3", "2", None, "1"]),
        ("2. b\n7. g", ["2", "7"]),
        ("1. a\n1. b", [None, None]),
    ],
)
def test_a_list_keeps_numbers_that_do_not_count_up(text, numbers):
    assert [item.attributes.get("value") for item in rendered(text).find("li")] == numbers


def test_a_cell_can_hold_a_line_break_and_a_pipe_in_code():
    document = rendered("| | B |\n|-|-|\n| `a | b` `<br>` | c<br>d |")
    assert [cell.text for cell in document.find("td")] == ["", "a | b <br>", "cd"]
    assert (len(document.find("br")), len(document.find("th"))) == (1, 1)


def test_tasks_are_boxes_that_cannot_be_ticked():
    boxes = [box.attributes for box in rendered("- [x] a\n- [ ] b").find("input")]
    assert [("checked" in box, "disabled" in box) for box in boxes] == [(True, True), (False, True)]


def test_a_blank_line_between_items_changes_nothing():
    assert render_markdown("- a\n- [ ] b\n  - c") == render_markdown("- a\n\n- [ ] b\n\n  - c")


def test_a_list_takes_its_direction_from_its_first_item():
    directions = [(e.tag, e.attributes.get("dir")) for e in rendered("א\n- ב").descendants()]
    assert directions == [("p", "auto"), ("ul", "auto"), ("li", None), ("p", None)]


@pytest.mark.parametrize(("language", "coloured"), [("python", True), ("Py", True), ("x<y", False)])
def test_code_has_a_header_and_keeps_its_text(language, coloured):
    source = '\nif a < 2*b:\n\tprint("&amp;")\n'
    document = rendered(f"```{language}\n{source}\n```")
    [code], [button] = document.find("code"), document.find("button")
    assert code.text == source
    assert bool(code.find("span")) == coloured
    assert document.find("span")[0].text == language
    assert (button.text, button.attributes) == ("Copy", {"type": "button", "class": "copy-code"})


def test_a_math_fence_is_a_code_block_like_any_other():
    other = render_markdown("```other\na < b\n```")
    assert render_markdown("```math\na < b\n```") == other.replace("other", "math")


@pytest.mark.parametrize("language", sorted(highlight.LANGUAGES))
def test_every_listed_language_has_a_lexer(language):
    assert language in highlight._lexer_names()


def test_a_very_long_line_of_code_is_plain_and_its_neighbours_are_not():
    source = "if a:\n" + "1 + " * 500 + "1\nelse:"
    [code] = rendered(f"```python\n{source}\n```").find("code")
    assert (code.text, [span.text for span in code.find("span")]) == (source, ["if", "else"])


def test_colouring_stops_when_its_time_is_spent(monkeypatch):
    monkeypatch.setattr(highlight, "CPU_SECONDS_PER_REPLY", -1)
    assert ">if a:</code>" in render_markdown("```python\nif a:\n```")


@pytest.mark.parametrize(
    "text",
    [">" * 5000 + "a", "*" * 5000 + "a" + "*" * 5000, "|a" * 500 + "\n" + "|-" * 500 + "\nb" * 999],
    ids=["quotes", "emphasis", "ragged table"],
)
def test_freak_structure_is_shown_as_text(text):
    [paragraph] = rendered(text).children()
    assert paragraph.text.replace("\n", "") == text.replace("\n", "")
