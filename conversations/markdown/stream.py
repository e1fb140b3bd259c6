"""Markdown that arrives in pieces, as patches whose cost follows the new text.

Only a short excerpt of the reply, the window, is rendered for each frame. Its HTML starts with a
lead-in, such as a table's header, and ends with the same HTML as the client's document. Changes
to that shared ending are the patches. What an excerpt can't know (a link defined far away, a
string of many lines) is put right at the end, when the reply is rendered whole.
"""

from django.utils.safestring import SafeString

from conversations.markdown.appending import plain_addition
from conversations.markdown.excerpt import begins_anew, excerpt
from conversations.markdown.patches import Patch, diff, patch, shared_ending
from conversations.markdown.render import render_draft, render_markdown

# The window is shortened each time that it has grown by this much.
WINDOW_STEP = 200
LONGEST_WINDOW = 8_000
# How many times over the reply may be rendered again before it ends.
REDRAWS = 4


class MarkdownStream:
    def __init__(self) -> None:
        self._source: list[str] = []
        self._redraw_allowance = 0
        # The client holds `_settled`, then `_ending`. The window gives `_lead_in`, then `_ending`.
        self._settled: list[str] = []
        self._window = self._lead_in = self._ending = ""
        self._shorten_at = WINDOW_STEP

    @property
    def html(self) -> SafeString:
        """What a client holds once it has applied every patch so far."""
        return SafeString("".join(self._settled) + self._ending)

    def feed(self, text: str) -> list[Patch]:
        # A blank line most often ends a block, and then the window can be emptied at no cost.
        before, blank_line, rest = text.rpartition("\n\n")
        patches = self._add(before + blank_line)
        if self._window.endswith("\n\n") and begins_anew(self._ending, rest):
            self._start_afresh()
        patches += self._add(rest)
        if len(self._window) > self._shorten_at:
            self._shorten_window()
        return patches

    def finish(self) -> list[Patch]:
        """Make the client's document the same as `render_markdown` gives for the whole text."""
        return self._redraw(render_markdown("".join(self._source)))

    def _add(self, text: str) -> list[Patch]:
        if not text:
            return []
        self._source.append(text)
        self._redraw_allowance += REDRAWS * len(text)
        addition = plain_addition(self._window, self._ending, text)
        if addition is None:
            return self._render_window(text)
        path, html, closers = addition
        self._window += text
        self._ending = self._ending.removesuffix(closers) + html + closers
        return [patch(path, 0, 0, html)] if html else []

    def _render_window(self, text: str) -> list[Patch]:
        self._window += text
        html = render_draft(self._window)
        if html.startswith(self._lead_in):
            old, self._ending = self._ending, html[len(self._lead_in) :]
            return diff(old, self._ending)
        # The new text changed something before the shared ending, as a heading's underline can.
        length = sum(map(len, self._source))
        if length > self._redraw_allowance:
            self._start_afresh()
            return self._render_window(text)
        self._redraw_allowance -= length
        return self._redraw(render_draft("".join(self._source)))

    def _redraw(self, html: str) -> list[Patch]:
        patches = diff(self.html, html)
        self._window = "".join(self._source)
        self._settled, self._lead_in, self._ending = [], "", html
        return patches

    def _shorten_window(self) -> None:
        window = excerpt(self._window)
        if window != self._window:
            html = render_draft(window)
            ending = shared_ending(self._ending, html)
            self._settled.append(self._ending.removesuffix(ending))
            self._window, self._lead_in, self._ending = window, html.removesuffix(ending), ending
        if len(self._window) > LONGEST_WINDOW:  # Freak text, which is put right at the end.
            self._start_afresh()
        self._shorten_at = len(self._window) + WINDOW_STEP

    def _start_afresh(self) -> None:
        """Draw the rest as a document of its own."""
        self._settled.append(self._ending)
        self._window = self._lead_in = self._ending = ""
        self._shorten_at = WINDOW_STEP
