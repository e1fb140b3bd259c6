"""Markdown to sanitised HTML.

The patterns here read comrak's output, in which every "<" starts one of comrak's own tags.
"""

import functools
import re
from html import escape, unescape
from itertools import accumulate

import comrak
import nh3
from django.utils.safestring import SafeString
from django.utils.translation import get_language, gettext

from conversations.markdown import mathml
from conversations.markdown.formulas import hide_formulas
from conversations.markdown.highlight import Highlighter
from conversations.markdown.maths import typeset
from conversations.markdown.outline import keep_item_numbers, nest_headings, skips_a_number
from conversations.markdown.prose import hide_lookalikes
from conversations.markdown.stand_ins import FORMULA_START, reveal_in_html, without_stand_ins

# Past these limits a text is shown as it was written: parsing deep HTML takes quadratic time,
# and a ragged table's empty cells can outweigh its text a thousandfold.
DEEPEST_NESTING = 100
MOST_GROWTH = 40
MOST_CELLS_PER_CHARACTER = 10

_BLOCK = "(?:p|h[1-6]|ul|ol|blockquote|table)"
_CODE_BLOCK = re.compile(r'<pre><code(?: class="language-([^"]*)"[^>]*)?>([^<]*)</code></pre>')
_CLOSERS = re.compile(r"(?:</\w+>)*")
_IMAGE = re.compile(r'<img src="([^"]*)" alt="([^"]*)"[^>]*>')
_LINK = re.compile(r"<a .*?</a>", re.DOTALL)
_FOOTNOTE_MARK = re.compile(r'<sup class="footnote-ref"><a [^>]*>(\d+)</a></sup>')
_FOOTNOTE_RETURN = re.compile(r' ?<a href="#fnref-[^>]* data-footnote-backref .*?</a>')
_TASK = re.compile(
    r'<li([^>]*)>(?:<p[^>]*>)?<input type="checkbox"( checked="")? disabled="" /> ?(?:<p[^>]*>)?'
)
_CELL = re.compile(r"<t[dh]\b.*?</t[dh]>")
_WRITTEN_BREAK = re.compile(r"(<code>[^<]*|<a [^>]*)|&lt;br ?/?&gt;")
_EMPTY_HEADER = re.compile(r"<th\b[^>]*></th>")
_EMPTY_LINK = re.compile(r'(<a href="([^"]*)"[^>]*>)(?=</a>)')
_BARE_TEXT = re.compile(
    r"<(?:li(?: value=[^>]*)?|hr /|/(?:ul|ol|pre|table|blockquote|h[1-6]))>"
    rf"(?!\Z|</|<(?:{_BLOCK}|li|pre|hr|section)\b)"
)
# A container takes its direction from its first text without one, so a first child gets none.
_DIRECTED_BLOCK = re.compile(r"<(?<!<li><)(?<!<blockquote><)(?:p|h[1-6]|ul|ol|blockquote)\b")
_NESTING_TAG = re.compile(r"<(/?)[^>]*(?<!/)>")
_TABLE_RULE = re.compile(r"[-:| \t]{20,}")
_SOURCE_LINES = re.compile(r'<(\w+)[^>]* data-sourcepos="(\d+):\d+-(\d+):')

_BLOCK_TAGS = ["p", "ul", "blockquote", "code"]
_SCROLLING = {"tabindex", "role", "aria-label"}
_ATTRIBUTES = {
    **{tag: {"dir"} for tag in _BLOCK_TAGS},
    **{f"h{level}": {"dir", "class"} for level in range(3, 7)},
    **mathml.ATTRIBUTES,
    "*": set(),
    "a": {"href", "title"},
    "button": {"type", "class", "value", "aria-label"},
    "div": {"class", "dir", *_SCROLLING},
    "input": {"type", "checked", "disabled", "aria-label"},
    "li": {"class", "value"},
    "ol": {"dir", "start"},
    "pre": _SCROLLING,
    "section": {"class"},
    "span": {"class", "dir", *_SCROLLING},
    "td": {"align"},
    "th": {"align"},
}
_CLEANER = nh3.Cleaner(
    tags={*_ATTRIBUTES, "br", "del", "em", "hr", "strong", "sup", "table", "tbody", "thead", "tr"}
    - {"*"},
    attributes=_ATTRIBUTES,
    set_tag_attribute_values={"a": {"target": "_blank"}},
    link_rel="noopener noreferrer nofollow",
    url_schemes={"http", "https", "mailto", "tel"},
    url_relative="deny",
)


def render_markdown(text: str) -> SafeString:
    return SafeString(_render(text, draft=False))


def render_draft(text: str) -> str:
    """Render an excerpt, leaving out what depends on the text around it.

    Footnotes stay as they were written, headings are all of one rank, lists count up, and each
    line of code is coloured by itself, once it has ended.
    """
    return _render(text, draft=True)


def element_lines(text: str) -> list[tuple[str, int, int]]:
    """The tag, first line and last line (counted from 0) of each element in a draft."""
    found = _SOURCE_LINES.findall(_parse(_shield(text, draft=True), draft=True, positions=True))
    return [(tag, int(first) - 1, int(last) - 1) for tag, first, last in found]


def _render(text: str, *, draft: bool) -> str:
    source = _shield(text, draft=draft)
    if not draft and skips_a_number(source):
        html = keep_item_numbers(_parse(source, draft=False, positions=True), source)
    else:
        html = _parse(source, draft=draft)
    if _is_excessive(html, text):
        html = f"<p>{escape(without_stand_ins(text))}</p>"
    elif source != text:
        html = reveal_in_html(typeset(html) if FORMULA_START in source else html)
    if "<img" in html:
        html = _LINK.sub(lambda link: _IMAGE.sub(_image_label, link[0]), html)
        html = _IMAGE.sub(lambda image: f'<a href="{image[1]}">{_image_label(image)}</a>', html)
    if "[](" in text:
        html = _EMPTY_LINK.sub(r"\1\2", html)
    if "[^" in text:
        # Links within the page need ids, which would clash between replies. Numbers are enough.
        html = _FOOTNOTE_RETURN.sub("", _FOOTNOTE_MARK.sub(_footnote_mark, html))
        html = re.sub(r"<li id=[^>]*>", "<li>", html)
    if "<h" in html:
        html = nest_headings(html, draft=draft)
    # Every list gets paragraphs, so that a late blank line does not redraw its earlier items.
    # The sanitiser's parser closes them.
    if "<li" in html:
        html = _BARE_TEXT.sub(lambda tag: tag[0] + "<p>", html)
    html = _DIRECTED_BLOCK.sub(lambda tag: tag[0] + ' dir="auto"', html)
    if "<input" in html:
        html = _TASK.sub(_task, html)
    if "<table" in html:
        html = _finish_tables(html)
    if "<pre>" in html:
        html = _finish_code(html, text, draft=draft)
    # Code has a direction of its own, so that it neither turns its sentence nor is turned by it.
    return _CLEANER.clean(html.replace("<code>", '<code dir="auto">'))


def _shield(text: str, *, draft: bool) -> str:
    """The text as the parser is to see it. It keeps its lines."""
    return hide_lookalikes(hide_formulas(without_stand_ins(text)), footnotes=not draft)


def _parse(source: str, *, draft: bool, positions: bool = False) -> str:
    extensions, output = _parser_options(draft, positions, not _has_ragged_table(source))
    return comrak.render_markdown(source, extensions, render_options=output)


@functools.cache
def _parser_options(
    draft: bool, positions: bool, tables: bool
) -> tuple[comrak.ExtensionOptions, comrak.RenderOptions]:
    extensions = comrak.ExtensionOptions()
    extensions.autolink = extensions.cjk_friendly_emphasis = extensions.strikethrough = True
    extensions.table = tables
    extensions.tasklist = True
    extensions.footnotes = not draft
    output = comrak.RenderOptions()
    output.compact_html = output.escape = output.hardbreaks = True
    output.sourcepos = positions
    return extensions, output


def _has_ragged_table(text: str) -> bool:
    """Whether padding short rows could take far more cells than the text has characters."""
    if "|" not in text:
        return False
    columns = max((rule.count("|") for rule in _TABLE_RULE.findall(text)), default=0)
    return columns * (text.count("\n") + text.count("\r")) > MOST_CELLS_PER_CHARACTER * len(text)


def _is_excessive(html: str, text: str) -> bool:
    if len(html) > MOST_GROWTH * (len(text) + 10):
        return True
    if html.count("</") <= DEEPEST_NESTING:
        return False
    depths = accumulate(-1 if closes else 1 for closes in _NESTING_TAG.findall(html))
    return max(depths) > DEEPEST_NESTING


def _image_label(image: re.Match[str]) -> str:
    return image[2] or image[1]


def _task(item: re.Match[str]) -> str:
    label = escape(gettext("Done"))
    box = f'<input type="checkbox"{item[2] or ""} disabled aria-label="{label}">'
    return f'<li{item[1]} class="task"><p>{box}'


def _footnote_mark(mark: re.Match[str]) -> str:
    label = escape(gettext("Footnote %(number)s") % {"number": mark[1]})
    return (
        f'<sup><button type="button" class="footnote-mark" value="{mark[1]}" aria-label="{label}">'
        f"[{mark[1]}]</button></sup>"
    )


def _finish_tables(html: str) -> str:
    if "&lt;br" in html:  # A cell has no other way to break a line.
        html = _CELL.sub(lambda cell: _WRITTEN_BREAK.sub(_line_break, cell[0]), html)
    # The box has the direction, so that a right-to-left table scrolls from its first column.
    box = f'<div class="table-box" dir="auto" {_scrolling(gettext("Table"))}>'
    html = html.replace("<table>", box + "<table>").replace("</table>", "</table></div>")
    return _EMPTY_HEADER.sub("<td></td>", html)


def _line_break(found: re.Match[str]) -> str:
    return found[1] or "<br>"


def _scrolling(label: str) -> str:
    return f'tabindex="0" role="group" aria-label="{escape(label)}"'


def _finish_code(html: str, text: str, *, draft: bool) -> str:
    highlighter, controls = Highlighter(by_line=draft), _code_controls(get_language())

    def code_block(block: re.Match[str]) -> str:
        language, code = block[1] or "", unescape(block[2]).removesuffix("\n")
        last_line = code.rpartition("\n")[2]
        is_open = draft and text.endswith(last_line) and _CLOSERS.fullmatch(html, block.end())
        open_line = last_line if is_open else ""
        coloured = highlighter.highlight(code.removesuffix(open_line), language)
        return (
            f'<div class="code-block" dir="ltr"><div class="code-header"><span>{language}</span>'
            f'{controls}<code dir="ltr">{coloured}{escape(open_line)}</code></pre></div>'
        )

    return _CODE_BLOCK.sub(code_block, html)


@functools.cache
def _code_controls(language: str) -> str:
    """Kept for each language, since translating would be a tenth of a frame's work."""
    button = f'<button type="button" class="copy-code">{escape(gettext("Copy"))}</button>'
    return f"{button}</div><pre {_scrolling(gettext('Code'))}>"
