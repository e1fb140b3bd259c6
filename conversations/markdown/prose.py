"""Keeps prose that only looks like markup away from the parser."""

import re
from collections import Counter

from conversations.markdown.stand_ins import hide

# Each branch starts with a fixed character, which lets the search skip plain text quickly.
_LOOKALIKE = re.compile(
    r"""
      \*(?:
          (?<=[A-Za-z0-9)\]]\*)(?:(?=[A-Za-z0-9(])|\*(?=[0-9]))     # 2*3*4 and x**2
        | (?<=[ (=][A-Za-z0-9]\*)\*(?=[A-Za-z(])                    # 2**n
        | (?<=[^*]/\*)(?:\*(?=/)|(?!\*)) | \*/\*(?!\*)              # src/*, a/**/b and **/*.py
        | (?<!\*\*)(?<![\w)]\*)(?=\.[A-Za-z])                       # *.py
        | (?<=\w\.\*)(?=[A-Za-z0-9])                                # a.*b
        | (?<=\(\*)(?=\)) | (?<="\*)(?=") | (?<='\*)(?=')           # COUNT(*) and "*"
      )
    | ~(?<![~\\]~)(?!~)                                             # 5~10
    | __(?<!\w__)[A-Za-z][A-Za-z0-9_]*+(?<=__)                      # __init__
    | _(?<=\$_)                                                     # $_.Name
    | \\(?:
          (?:
              (?<=\b[A-Za-z]:\\) | (?<=[A-Za-z]%\\) | (?<=\B\.\\)   # C:\a, %TEMP%\a and .\a
            | (?<![^\s(*"]\\)\\(?=[\w.?][\w.$-]*+\\)                # \\server\share
            | (?<=\w\\)(?=\.[A-Za-z])                               # My Files\.git
          )(?:[^\s`|*]|(?<=\\)\*(?!\*))*+
        | _\(ツ\)_
      )
    | \[(?<=[A-Za-z0-9)\]]\[)(?=[^][\n]*+\]\((?!<?https?:))         # handlers[name](event)
    | <(?=[A-Za-z][A-Za-z0-9+.-]*+:)(?!(?i:https?|mailto|tel):)     # vector<std::string>
    | \n(?:
          # A tag that starts a line would switch Markdown off for the lines after it.
          [ \t>+0-9.)-]*+<(?=[!?]|/?[A-Za-z][A-Za-z0-9-]*+(?:[\s>/]|\Z))
        | [0-9]{4,9}+[.)](?!\S)                                     # 1984. It was
        | >(?=[=0-9]) | >>>(?=[ ])                                  # >= 5 and Python's prompt
      )
    """,
    re.VERBOSE,
)
_TABLE_ROW = re.compile(r"\n[ >]*+\|.*")
_CODE_SPAN = re.compile(r"`[^`]*+`")
_BARE_PIPE = re.compile(r"(?<!\\)\|")
_LABEL = re.compile(r"\[([^][\n]++)\]")
_DEFINITION = re.compile(r"^([ \t>*+-]*+)\[([^][\n]++)\]:(\s*+<?(?:https?|mailto):)?", re.MULTILINE)


def hide_lookalikes(text: str, *, footnotes: bool) -> str:
    text = _LOOKALIKE.sub(_hide_lookalike, "\n" + text)
    if "|" in text and "`" in text:
        text = _TABLE_ROW.sub(lambda row: _CODE_SPAN.sub(_hide_pipes, row[0]), text)
    if "]:" in text:
        text = _hide_idle_definitions(text, footnotes=footnotes)
    return text[1:]


def _hide_lookalike(found: re.Match[str]) -> str:
    if found[0].endswith("<"):  # The marks before a tag are those of a real list or quote.
        return found[0][:-1] + hide("<")
    return hide(found[0])


def _hide_pipes(code: re.Match[str]) -> str:
    """A pipe in code would end its cell, and push the row's last cell out of the table."""
    return code[0] if code[0].startswith("` |") else _BARE_PIPE.sub(hide("|"), code[0])


def _hide_idle_definitions(text: str, *, footnotes: bool) -> str:
    """The parser drops a line such as "[Note]: careful", even if nothing refers to it."""
    mentions = Counter(label.casefold() for label in _LABEL.findall(text))

    def hide_if_idle(definition: re.Match[str]) -> str:
        opening, label, address = definition.groups()
        can_be_shown = footnotes if label.startswith("^") else address
        if can_be_shown and mentions[label.casefold()] > 1:
            return definition[0]
        return opening + hide("[") + definition[0][len(opening) + 1 :]

    return _DEFINITION.sub(hide_if_idle, text)
