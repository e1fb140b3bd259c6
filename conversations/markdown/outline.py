"""The ranks of a reply's headings, and the numbers of its lists."""

import re

# The page has the h1, and each reply a hidden h2.
FIRST_RANK, LAST_RANK = 3, 6

_HEADING = re.compile(r"<h([1-6])>(.*?)</h\1>", re.DOTALL)
_ITEM_NUMBER = re.compile(r"\n[ \t>]*+([0-9]{1,9}+)[.)] ")
_POSITION = re.compile(r'(<li)?+ data-sourcepos="(\d+):(\d+)-\d+:\d+"')
_NUMBER = re.compile(r"[0-9]{1,9}(?=[.)])")


def nest_headings(html: str, *, draft: bool) -> str:
    """Rank headings without gaps, whichever levels were written. A class keeps each one's size."""
    above: list[int] = []

    def rank(heading: re.Match[str]) -> str:
        level = int(heading[1])
        if not (heading[2] or draft):
            return f"<p>{'#' * level}</p>"
        above[:] = [] if draft else [other for other in above if other < level]
        tag = f"h{min(FIRST_RANK + len(above), LAST_RANK)}"
        above.append(level)
        return f'<{tag} class="level-{level}">{heading[2]}</{tag}>'

    return _HEADING.sub(rank, html)


def skips_a_number(text: str) -> bool:
    """Whether counting up from a list's first item could change its numbers, as in a countdown."""
    seen = {0}
    for number in map(int, _ITEM_NUMBER.findall("\n" + text)):
        if number - 1 not in seen and len(seen) > 1:
            return True
        seen.add(number)
    return False


def keep_item_numbers(html: str, text: str) -> str:
    """Turn the positions in `html` into the numbers that its items were written with."""
    lines = re.split(r"\r\n?|\n", text)

    def number(position: re.Match[str]) -> str:
        if not position[1]:
            return ""
        written = _NUMBER.match(lines[int(position[2]) - 1], int(position[3]) - 1)
        return f'<li value="{int(written[0])}"' if written else "<li"

    return _POSITION.sub(number, html)
