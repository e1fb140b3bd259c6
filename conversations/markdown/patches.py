"""The edits that turn one piece of sanitised HTML into another. static/js/patch.js applies them.

Every position is counted from the end, so two documents can be compared by their endings alone.
"""

import re
from collections.abc import Iterator
from html import unescape
from string import ascii_letters, digits

Path = int | list[int]
Patch = tuple[Path, int, int, str] | tuple[Path, str]
"""`(path, keep, drop, html)`, or `(path, html)` when both numbers are 0.

Each step of `path` enters a child element: 0 is the last, 1 the one before it. A number stands for
that many steps of 0. There, the last `keep` units stay, and the `drop` units before them give way
to `html`. A unit is an element, or one UTF-16 code unit of text.
"""

_TAG = re.compile(r"<(/|br|hr|input|)[^>]*>")
_DEPTH_CHANGES = {"": 1, "/": -1}
_CUT_MARKUP = re.compile(r"[^<>]*>|\w*;|")
# How far to look, in the old nodes and the new, for the place where they agree again.
_DETOURS = sorted(((old, new) for old in range(8) for new in range(8)), key=sum)[1:]


def patch(path: list[int], keep: int, drop: int, html: str) -> Patch:
    short_path = path if any(path) else len(path)
    return (short_path, keep, drop, html) if keep or drop else (short_path, html)


def diff(old: str, new: str) -> list[Patch]:
    """Compare two documents, or two endings that follow the same beginning."""
    start = _shared_start(old, new)
    old_levels, new_levels = _levels(old[start:]), _levels(new[start:])
    path = [_elements(nodes) if nodes else 0 for nodes in reversed(old_levels)]
    patches = []
    # Working from the inside out, and from left to right, leaves later positions as they were.
    for old_nodes, new_nodes in zip(old_levels, new_levels, strict=True):
        path = path[:-1]
        if old_nodes != new_nodes:
            patches += [patch(path, *edit) for edit in _edits(old_nodes, new_nodes)]
    return patches


def shared_ending(one: str, other: str) -> str:
    """The longest ending of both that cuts no tag or entity."""
    ending = one[len(one) - _shared_length(one[::-1], other[::-1]) :]
    return _CUT_MARKUP.sub("", ending, count=1)


def _shared_length(one: str, other: str) -> int:
    low, high = 0, min(len(one), len(other))
    while low < high:
        middle = (low + high + 1) // 2
        if other.startswith(one[low:middle], low):
            low = middle
        else:
            high = middle - 1
    return low


def _shared_start(old: str, new: str) -> int:
    """Where the two part, moved back so as to cut no tag, entity or changed word."""
    end = _shared_length(old, new)
    if (tag := old.rfind("<", 0, end)) > old.rfind(">", 0, end):
        return tag
    if old.startswith("<", end):
        return end
    return len(old[:end].rstrip(ascii_letters + digits).removesuffix("&"))


def _levels(ending: str) -> list[list[str]]:
    """The nodes left in each element that `ending` closes, innermost first, then at the top."""
    levels: list[list[str]] = [[]]
    depth = start = 0
    for tag in _TAG.finditer(ending):
        opening, end = tag.span()
        if depth == 0 and start < opening:
            levels[-1].append(ending[start:opening])
            start = opening
        depth += _DEPTH_CHANGES.get(tag[1], 0)
        if depth == 0:
            levels[-1].append(ending[start:end])
            start = end
        elif depth < 0:
            levels.append([])
            depth, start = 0, end
    if start < len(ending):
        levels[-1].append(ending[start:])
    return levels


def _edits(old: list[str], new: list[str]) -> Iterator[tuple[int, int, str]]:
    if not old:  # Most frames only add.
        yield 0, 0, "".join(new)
        return
    keep = _units(old)
    at_old = at_new = 0
    while at_old < len(old) or at_new < len(new):
        if _agree(old, at_old, new, at_new):
            keep -= _units([old[at_old]])
            at_old, at_new = at_old + 1, at_new + 1
            continue
        dropped, added = _detour(old, at_old, new, at_new)
        drop = _units(old[at_old : at_old + dropped])
        keep -= drop
        yield keep, drop, "".join(new[at_new : at_new + added])
        at_old, at_new = at_old + dropped, at_new + added


def _detour(old: list[str], at_old: int, new: list[str], at_new: int) -> tuple[int, int]:
    """How many nodes to drop and to add. Looking only nearby keeps long documents linear."""
    old_left, new_left = len(old) - at_old, len(new) - at_new
    if min(old_left, new_left) > 0 and not set(old[at_old : at_old + 8]).isdisjoint(
        new[at_new : at_new + 8]
    ):
        return next((a, b) for a, b in _DETOURS if _agree(old, at_old + a, new, at_new + b))
    return (8, 8) if min(old_left, new_left) > 8 else (old_left, new_left)


def _agree(old: list[str], at_old: int, new: list[str], at_new: int) -> bool:
    return at_old < len(old) and at_new < len(new) and old[at_old] == new[at_new]


def _elements(nodes: list[str]) -> int:
    return sum(node[0] == "<" for node in nodes)


def _units(nodes: list[str]) -> int:
    return sum(
        1 if node[0] == "<" else len(unescape(node).encode("utf-16-le")) // 2 for node in nodes
    )
