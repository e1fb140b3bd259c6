import subprocess
import sys

import pytest
from hypothesis import given, strategies

from conversations.markdown import mathml, maths, render_markdown
from tests.conversations.markdown.client import parse


def formulas(text):
    return parse(render_markdown(text)).find("math")


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("What is $x$?", ["x"]),
        ("So $a*b*c$ and $a_1 + b_1$.", ["a*b*c", "a1+b1"]),
        ("Let $ x $ be $ 5 $, and $ f(x) = 2x $.", ["x", "5", "f(x)=2x"]),
        (r"Take \(x\), \( 5 \) and \(a < b\).", ["x", "5", "a<b"]),
        ("It costs $5, so $n$ cost $5n$.", ["n", "5n"]),
        ("**$x$** and *$y$* and _$z$_", ["x", "y", "z"]),
        (r"The $n$th, H$_2$O, 25$^\circ$C, 5$\mu$m", ["n", "2", "∘", "μ"]),
        ("$O(n log n)$, $ABC$, $-1$, $(0, 1)$, $Na^+$", ["O(nlogn)", "ABC", "−1", "(0,1)", "Na+"]),
        ("面积是$S=ab$，其中$a$是长。", ["S=ab", "a"]),
        (r"$\$5 + \$10$ and \(50% \times 2\)", ["$5+$10", "50%×2"]),
        (r"$\text{5\% of it}$", ["5%\xa0of\xa0it"]),
        (r"$\mathbf{Ab} \mathbb R \boldsymbol\alpha$", ["𝐀𝐛ℝ𝜶"]),
        ("| a | b |\n|-|-|\n| $|x|$ | $P(A|B)$ |", ["|x|", "P(A|B)"]),
        ("# On $x$\n[see $y$](http://a.test)", ["x", "y"]),
        ("`$` and $x$ and `$`", ["x"]),
        ("```sh\necho $$\n```\n$x$", ["x"]),
    ],
)
def test_formulas_in_a_sentence_are_read_as_models_write_them(text, shown):
    found = formulas(text)
    assert [formula.text.replace("∗", "*") for formula in found] == shown
    assert not any("display" in formula.attributes for formula in found)


@pytest.mark.parametrize("delimiters", ["$$ $$", r"\[ \]"])
@pytest.mark.parametrize(
    "layout",
    [
        "{0}a=b-c{1}",
        "Thus {0} a = b - c {1} holds.",
        "Thus:\n{0}\na\n=\nb\n- c\n{1}\nSo there.",
        "Thus:\r\n{0}\r\na = b\r\n- c\r\n{1}",
        "1. Thus:\n   {0}\n   a = b\n   - c\n   {1}\n2. Next",
        "- Thus:\n{0}\na = b\n- c\n{1}",
        "> {0}\n> a = b\n> - c\n> {1}",
    ],
)
def test_a_displayed_formula_is_not_read_as_markdown(layout, delimiters):
    [formula] = formulas(layout.format(*delimiters.split()))
    assert (formula.text, formula.attributes) == ("a=b−c", {"display": "block"})


@pytest.mark.parametrize(
    "latex",
    [
        r"\begin{aligned} a &= b \\[4pt] &= c \end{aligned}",
        r"\begin{align} a &= b \\ &= c \end{align}",
        r"\begin{gathered} a = b \\ = c \end{gathered}",
        r"a &= b \\ &= c",
        r"a = b \\ = c",
    ],
)
def test_lines_of_a_derivation_become_rows(latex):
    [formula] = formulas(f"\\[\n{latex}\n\\]")
    assert [row.text for row in formula.find("mtr")] == ["a=b", "=c"]


@pytest.mark.parametrize(
    "layout",
    ["`{}`", "`` ` {}``", "```\n{}\n```", "~~~tex\n{}", "    {}", "- ```\n  {}\n  ```", "`a\n{}`"],
)
def test_code_holds_no_maths(layout):
    source = r"$a_1*b$ \(x<y\) $$z$$ \[ w \]"
    document = parse(render_markdown(layout.format(source)))
    assert source in document.find("code")[0].text
    assert not document.find("math")


def test_a_rule_spans_all_that_it_is_over_or_under():
    [formula] = formulas(r"$\overline{AB} \underline{CD}$")
    rules = [(rule.attributes["notation"], rule.text) for rule in formula.find("menclose")]
    assert rules == [("top", "AB"), ("bottom", "CD")]


def test_a_formula_in_a_title_stays_text():
    [link] = parse(render_markdown('[a](http://a.test "$x^2$")')).find("a")
    assert link.attributes["title"] == "$x^2$"


@pytest.mark.parametrize(
    "source",
    [
        r"$\frac{a_1*b*c}$",
        r"\(\nosuchcommand{x}\)",
        r"\[ \left( x^2 \]",
        r"$$\def\a{xx}\a$$",
        r"\[ x^2 + \{a*b\}*c",
        "$x^" + "{" * 50 + "2" + "}" * 50 + "$",
        "$x^" + "{" * 1500 + "2" + "}" * 1500 + "$",
        "$" + "x=" * mathml.LONGEST_FORMULA + "1$",
    ],
    ids=lambda source: source[:20],
)
def test_what_cannot_be_read_is_shown_as_its_source(source):
    [paragraph] = parse(render_markdown(source)).descendants()
    assert paragraph.text == source


def test_maths_past_a_replys_allowance_is_shown_as_its_source(monkeypatch):
    monkeypatch.setattr(maths, "MOST_MATHS_PER_REPLY", 7)
    assert parse(render_markdown("$a$ $b$ $c$")).text == "a b $c$"


LATEX = r"""
    x 2 { } { } ^ _ & \\ < > " = - \frac \sqrt \left( \right) \hat \sum \lim \sin \mathbf \boxed
    \text{<b id=a>} \text{&#xD800;} \href{http://a.test}{a} \style{color:red}{a} \class{card}{a}
    \color{red} \hspace{900em} \hspace{-9em} \rule{90em}{90em} \raisebox{90em}{a} \unicode{x3C}
    \begin{matrix} \end{matrix} \fbox{a} \tag{1} \Huge \big \overset \xrightarrow \not \binom
""".split()  # noqa: SIM905


@given(strategies.lists(strategies.sampled_from(LATEX), max_size=8).map(" ".join))
def test_a_formula_brings_no_links_styles_or_vast_spaces(latex):
    [paragraph] = parse(render_markdown(f"$$ y = {latex} $$")).children()
    for formula in paragraph.find("math"):
        for element in formula.descendants():
            assert element.attributes.keys() <= mathml.ATTRIBUTES[element.tag]
            assert not element.attributes.get("width", "").startswith(("-", "90"))


def test_the_converter_is_loaded_by_the_first_formula():
    program = """
import sys
from conversations.markdown import render_markdown
for text in ("$5 and $10", "$x$"):
    render_markdown(text)
    print("latex2mathml" in sys.modules)
"""
    output = subprocess.check_output([sys.executable, "-c", program], text=True)
    assert output.split() == ["False", "True"]
