"""Cuts from a growing Markdown text the parts that have no bearing on how it goes on."""

import re
from bisect import bisect_right
from itertools import accumulate

from conversations.markdown.formulas import find_formulas
from conversations.markdown.highlight import LONGEST_LINE
from conversations.markdown.render import element_lines

_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
_HEAD = 40
# A shortened line of code must still be too long to colour, as the whole line was.
_TAIL = LONGEST_LINE
_LONG = 2 * (_HEAD + _TAIL)
_LONG_LINE = re.compile(rf"(?<![^\r\n])[^\r\n]{{{_LONG},}}")
_LONG_CELL = re.compile(rf"(?<![^\r\n|])[^\r\n|]{{{_LONG},}}")
# From the first seam to the last. Emphasis, code and links are least likely to span a full stop.
_SEAMS = (r"[.!?。](?<!\d.)\B", r" (?=\w)", r"[^\0]")
_MIDDLES = [re.compile(rf"(?<={seam}).+{seam}") for seam in _SEAMS]
_UNINDENTED = re.compile(r"[\w#|`*>$-]")
_ITEM = re.compile(r"[0-9-]|\*(?!\*\w)")
_OPEN_CODE = tuple(f"{last}</code></pre></div>" for last in ("\n", '<code dir="ltr">'))


def begins_anew(html: str, text: str) -> bool:
    """Whether `text`, after a blank line, can't belong to the last block of the draft `html`."""
    if html.endswith(("</ul>", "</ol>")) and _ITEM.match(text):
        return False
    return bool(_UNINDENTED.match(text)) and not html.endswith(_OPEN_CODE)


def excerpt(text: str) -> str:
    """Keep the last full line, what follows it, and the opening of each block that it is in."""
    lines = _LINE.findall(text)
    full_lines = range(len(lines) - (not text.endswith("\n")))
    last = next((number for number in reversed(full_lines) if lines[number].strip()), 0)
    kept = set(range(last, len(lines)))
    long_stretch = _LONG_LINE
    for tag, start, end in element_lines(text):
        if start <= last <= end:
            kept.add(start)
            if start and not lines[start - 1].strip("> \t\r\n"):
                kept.add(start - 1)
        if tag == "table" and last <= end:
            kept.add(start + 1)
            long_stretch = _LONG_CELL
    for formula in _formula_lines(text, lines):
        if not kept.isdisjoint(formula):
            kept.update(formula)
    return _without_middles("".join(lines[number] for number in sorted(kept)), long_stretch)


def _formula_lines(text: str, lines: list[str]) -> list[range]:
    """Half a formula would pair its delimiter with that of the next one."""
    ends = list(accumulate(map(len, lines)))
    return [
        range(bisect_right(ends, formula.start), bisect_right(ends, formula.end - 1) + 1)
        for formula in find_formulas(text)
    ]


def _without_middles(text: str, long_stretch: re.Pattern[str]) -> str:
    if len(text) < _LONG:
        return text
    pieces: list[str] = []
    position = 0
    for stretch in long_stretch.finditer(_with_formulas_blanked(text)):
        if middle := _middle(stretch[0]):
            pieces.append(text[position : stretch.start() + middle.start()])
            position = stretch.start() + middle.end()
    return "".join([*pieces, text[position:]])


def _with_formulas_blanked(text: str) -> str:
    """As long as the text, but with no seam inside a formula."""
    pieces: list[str] = []
    position = 0
    for start, end, *_ in find_formulas(text):
        pieces += text[position:start], re.sub(".", "\0", text[start:end])
        position = end
    return "".join([*pieces, text[position:]])


def _middle(stretch: str) -> re.Match[str] | None:
    for pattern in _MIDDLES:
        middle = pattern.search(stretch, _HEAD, len(stretch) - _TAIL)
        if middle and len(middle[0]) > len(stretch) // 4:
            break
    return middle
