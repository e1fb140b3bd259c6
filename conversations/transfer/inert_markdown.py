"""Markdown for other programs, which unlike the chat may run its HTML and fetch its images."""

import re

import comrak

_SAFE = r"(?:https?://|mailto:|tel:|#)"
_CODE_OR_ACTIVE = re.compile(
    r"(?P<kept>^[ >]*+(?P<fence>`{3,}+|~{3,}+).*?(?:^[ >]*+(?P=fence)|\Z)"
    r"|(?P<ticks>`++)[^`]*+(?P=ticks)(?!`)|`++|\\.)"
    rf"|<(?!{_SAFE})(?=[!?/]|[a-z][\w+.-]*+(?:[\s/>:]|\Z))"
    r"|(?<=!)\["
    rf"|(?<=\])\((?!<?{_SAFE})",
    re.DOTALL | re.MULTILINE | re.IGNORECASE,
)
_LOADS_OR_RUNS = re.compile(r'<img |<a href="(?!https?:|mailto:|tel:)[^"/#?]*:', re.IGNORECASE)
_LABEL = re.compile(r"\[(?:[^][\\]|\\.)++\]", re.DOTALL)
_END = "END"


def inert(text: str) -> str:
    """With its HTML, images and script links as text. If escapes can't do that, it is all code."""
    escaped = _CODE_OR_ACTIVE.sub(lambda found: found["kept"] or f"\\{found[0]}", text)
    for candidate in (text, escaped):
        # A table's cells cut through code, and not every program has tables.
        if _is_inert(candidate, tables=True) and _is_inert(candidate, tables=False):
            return candidate
    return fenced(text)


def fenced(text: str) -> str:
    fence = "`" * max([2, *map(len, re.findall("`+", text))]) + "`"
    return f"{fence}\n{text}\n{fence}"


def _is_inert(text: str, *, tables: bool) -> bool:
    # A block that is left open would turn the next fence inside out.
    html = _render(f"{text}\n\n{_END}", tables, raw_html=True)
    if not html.endswith(f"<p>{_END}</p>\n") or html != _render(f"{text}\n\n{_END}", tables):
        return False
    # A link or image can be defined in one message and used in another.
    references = "".join(f"\n\n{label}\n\n{label}: #" for label in set(_LABEL.findall(text)))
    return not _LOADS_OR_RUNS.search(_render(text + references, tables))


def _render(text: str, tables: bool, *, raw_html: bool = False) -> str:
    extensions, output = comrak.ExtensionOptions(), comrak.RenderOptions()
    extensions.table = tables
    output.unsafe_, output.escape = True, not raw_html
    return comrak.render_markdown(text, extensions, render_options=output)
