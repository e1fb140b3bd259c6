"""LaTeX as the MathML that browsers draw, at a bounded cost.

latex2mathml writes MathML 3, of which Chromium draws only the core. The rest is restated here, or
left to markdown.css.
"""

import functools
import re
import unicodedata
from html import escape, unescape
from xml.etree.ElementTree import Element

LONGEST_FORMULA = 4_000
DEEPEST_FORMULA = 40

_TOKENS = {"mi", "mn", "mo", "mtext"}
_SCRIPTS = {"msub", "msup", "msubsup", "munder", "mover", "munderover"}
_CHILD_COUNTS = dict.fromkeys([*_SCRIPTS, "mfrac", "mroot"], 2) | {"msubsup": 3, "munderover": 3}
_ROWS = {"math", "mrow", "mstyle", "mpadded", "mphantom", "msqrt", "menclose", "mtd"}
_SPACING = {"lspace", "rspace", "minsize", "maxsize", "width", "linethickness"}
ATTRIBUTES: dict[str, set[str]] = {
    **{tag: set() for tag in (*_TOKENS, *_CHILD_COUNTS, *_ROWS, "mtr")},
    "math": {"display"},
    "menclose": {"notation"},
    "mfrac": {"linethickness"},
    "mi": {"mathvariant"},
    "mo": {"form", "stretchy", "movablelimits", "lspace", "rspace", "minsize", "maxsize"},
    "mover": {"accent"},
    "mpadded": {"width"},
    "mspace": {"width"},
    "mstyle": {"displaystyle"},
    "mtable": {"displaystyle", "columnlines", "rowlines"},
    "mtd": {"columnalign"},
}
"""What may reach a page. Colours, links, styles and offsets are not among it."""

# Each of these can double the work at every level of nesting.
_MULTIPLIER = re.compile(r"\\(?:def|newcommand|newenvironment|DeclareMathOperator|sideset)")
_REWRITES = [
    (re.compile(pattern), replacement)
    for pattern, replacement in [
        (r"(?<!\\)%", r"\\%"),  # Models mean per cent, never a comment.
        (r"\\\\\[[-\d.]+[a-z]{2}\]", r"\\\\"),
        (r"\\(begin|end)\{(?:align|aligned|eqnarray)\*?\}", r"\\\1{align*}"),
        (r"\\(begin|end)\{(?:gather|gathered|multline)\*?\}", r"\\\1{displaylines}"),
        (r"\\(begin|end)\{dcases\}", r"\\\1{cases}"),
        (r"\\(?:begin|end)\{equation\*?\}|\\label\{[^{}]*\}|\\nonumber\b", ""),
        (r"(?<=\d)\{,\}(?=\d)|(?<=\d),(?=\d{3}\b)", r"\\text{,}"),
        (r"\\bm\b", r"\\boldsymbol"),
    ]
]
_ESCAPED = re.compile(r"\\([%$&#_{\xa0])")
_MODEST_LENGTH = re.compile(r"\d?(?:\.\d+)?(?:em|ex)|\d{1,2}(?:pt|px)|0")
_OPERATORS = set("±×÷·:;⟵⟶⟷⟸⟹⟺⟼⨁⨂⩽⩾")
_BREAKS_AFTER = set("=+−<>≤≥≈≠≡→⇒⟹⟺,")
_LIMITS = {"lim", "max", "min", "sup", "inf"}
_ACCENTS = {"→": "\u20d7", "^": "ˆ"}
_RULES = {"mover": "top", "munder": "bottom"}
_THIN_SPACE = '<mspace width="0.167em"></mspace>'


class UnreadableError(Exception):
    pass


@functools.lru_cache(maxsize=256)
def to_mathml(latex: str, *, is_display: bool) -> str | None:
    """None if the formula can't be read. The result is yet to be sanitised."""
    if _MULTIPLIER.search(latex):
        return None
    for pattern, replacement in _REWRITES:
        latex = pattern.sub(replacement, latex)
    try:
        row = _parse(latex, is_display)
        # Models break and align lines without the environment that LaTeX would ask for.
        if any(child.text == "&" for child in row):
            row = _parse(rf"\begin{{align*}}{latex}\end{{align*}}", is_display)
        elif is_display and any(child.get("linebreak") for child in row):
            row = _parse(rf"\begin{{displaylines}}{latex}\end{{displaylines}}", is_display)
        if is_display:
            return f'<math display="block">{_write(row, 0)}</math>'
        return f"<math>{''.join(_write(piece, 0) for piece in _breakable_pieces(row))}</math>"
    except UnreadableError:
        return None


def _parse(latex: str, is_display: bool) -> Element:
    from latex2mathml.converter import convert_to_element

    try:
        return convert_to_element(latex, display="block" if is_display else "inline")[0]
    except Exception as error:  # Its own errors share no base, and others escape from it too.
        raise UnreadableError from error


def _breakable_pieces(row: Element) -> list[Element]:
    """Browsers break no line within a row, so a formula in a sentence is made of several."""
    pieces = [Element("mrow")]
    for child in row:
        pieces[-1].append(child)
        if len(pieces[-1]) > 1 and child.tag == "mo" and _text(child) in _BREAKS_AFTER:
            child.set("form", "infix")
            pieces.append(Element("mrow"))
    return pieces


def _write(element: Element, depth: int) -> str:
    tag = element.tag
    if depth > DEEPEST_FORMULA or len(element) != _CHILD_COUNTS.get(tag, len(element)):
        raise UnreadableError
    if tag in _TOKENS and not len(element):
        return _write_token(element)
    if tag == "msub" and element[0].tag == "mo" and element[0].text in _LIMITS:
        tag = "munder"
        element[0].set("movablelimits", "true")
    if tag in _RULES and _text(element[1]) == "―":  # Few fonts can stretch the rule.
        return f'<menclose notation="{_RULES[tag]}">{_write(element[0], depth + 1)}</menclose>'
    if tag == "mover" and (accent := _ACCENTS.get(_text(element[1]))):
        element.set("accent", "true")
        element[1].text = accent
    children = list(element)
    content = [_write(child, depth + 1) for child in children]
    if tag in _ROWS:
        for index in range(1, len(children)):
            if _need_space(children[index - 1], children[index]):
                content[index] = _THIN_SPACE + content[index]
        _mark_signs(children, content)
    return _tagged(tag if tag in ATTRIBUTES and tag not in _TOKENS else "mrow", element, content)


def _write_token(token: Element) -> str:
    tag, text, style = token.tag, _text(token), token.get("mathvariant", "normal")
    if tag == "mtext":
        text = _ESCAPED.sub(r"\1", text)
    elif (text.startswith("\\") and len(text) > 1) or token.text in ("&", "}"):
        raise UnreadableError  # An unknown command, or a mark out of its place.
    if text in _OPERATORS and tag == "mi":
        tag = "mo"
    if "Α" <= text <= "Ω":
        token.set("mathvariant", "normal")
    if style != "normal" and tag != "mtext":
        text = "".join(_styled(letter, style) for letter in text)
    return _tagged(tag, token, [escape(text)])


def _mark_signs(children: list[Element], content: list[str]) -> None:
    """The minus of "x = -1" belongs to its number, so it gets no space of its own."""
    for index in range(1, len(children)):
        before = children[index - 1]
        if content[index] == "<mo>−</mo>" and before.tag == "mo" and _text(before) in "=<>≤≥≈([,×":
            content[index] = '<mo form="prefix">−</mo>'


def _need_space(left: Element, right: Element) -> bool:
    """As in "2 sin x", where the name of a function meets a neighbour that is no operator."""
    return "mo" not in (left.tag, right.tag) and (_is_function(left) or _is_function(right))


def _is_function(element: Element) -> bool:
    name = element[0] if element.tag in _SCRIPTS else element
    return name.tag == "mi" and len(_text(name)) > 1 and _text(name).isalpha()


def _styled(letter: str, style: str) -> str:
    """Unicode's own bold, script or other form of a letter, if it has one."""
    name = re.sub("LATIN |GREEK |LETTER ", "", unicodedata.name(letter, ""))
    for family in (f"MATHEMATICAL {style}", style.replace("fraktur", "black-letter")):
        try:
            return unicodedata.lookup(f"{family.replace('-italic', ' italic')} {name}")
        except KeyError:
            continue
    return letter


def _text(token: Element) -> str:
    return unescape(token.text or "")


def _tagged(tag: str, element: Element, content: list[str]) -> str:
    attributes = "".join(
        f' {name}="{escape(value)}"'
        for name, value in element.items()
        if name in ATTRIBUTES[tag] and (name not in _SPACING or _MODEST_LENGTH.fullmatch(value))
    )
    return f"<{tag}{attributes}>{''.join(content)}</{tag}>"
