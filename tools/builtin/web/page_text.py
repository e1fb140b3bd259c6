"""The readable text of an HTML page. It runs as a script, since a page can be slow to parse."""

import json
import re
import sys

from selectolax.lexbor import LexborHTMLParser
from w3lib.encoding import html_to_unicode

CLUTTER = (
    "script, style, noscript, template, svg, iframe, nav, footer, aside, button, select, dialog, "
    '[hidden], [aria-hidden="true"], [role="navigation"], body > header'
)
BLOCKS = "p, div, li, tr, br, pre, blockquote, dt, dd, section, table, h1, h2, h3, h4, h5, h6"
# The parser drops NUL from a page, so white space that must stay can be spelt with it.
LINE_END, SPACE = "\0n", "\0s"


def readable(body: bytes, charset: str) -> tuple[str, str]:
    """The title, and the text with one line for each block."""
    _, source = html_to_unicode(f"text/html; charset={charset}", body)
    page = LexborHTMLParser(source)
    title = page.css_first("title")
    heading = " ".join(title.text().split()) if title else ""
    # Innermost first, as a node can't be removed after its parent.
    for node in reversed(page.css(CLUTTER)):
        node.decompose()
    content = page.css_first('main, [role="main"]') or page.body
    if content is None:
        return heading, ""
    for node in content.css(BLOCKS):
        node.insert_before(LINE_END)
        node.insert_after(LINE_END)
    for cell in content.css("td + td, th + td, th + th"):
        cell.insert_before(" | ")
    for code in reversed(content.css("pre")):
        code.replace_with(code.text().expandtabs(4).replace("\n", LINE_END).replace(" ", SPACE))
    lines = (re.sub(r"\s+", " ", line).strip() for line in content.text().split(LINE_END))
    return heading, "\n".join(filter(None, lines)).replace(SPACE, " ")


if __name__ == "__main__":
    charset = json.loads(sys.stdin.buffer.readline())
    json.dump(readable(sys.stdin.buffer.read(), charset), sys.stdout)
