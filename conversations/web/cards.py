"""How a call reads on its card."""

import json
from dataclasses import dataclass
from functools import cached_property

from django.utils.translation import gettext as _

from conversations.web import results
from tools.models import ToolCall
from tools.readable import cut, duration_text, indented

ONE_LINE_CHARACTERS = 60
SUMMARY_CHARACTERS = 80
SHOWN_CHARACTERS = 3000


@dataclass(frozen=True)
class State:
    label: str
    icon: str
    tone: str = "quiet"


@dataclass(frozen=True)
class Argument:
    name: str
    value: str
    is_text: bool


class Card:
    def __init__(self, call: ToolCall) -> None:
        self.call = call
        self._parsed = call.parsed_arguments
        # What a user is asked to approve is never cut.
        is_long = len(call.arguments or call.sent_arguments) > SHOWN_CHARACTERS
        self.cuts_arguments = is_long and not call.awaits_decision

    @cached_property
    def state(self) -> State:
        call, status = self.call, ToolCall.Status
        if call.awaits_decision:
            return State(_("Needs approval"), "ask", "warning")
        if call.status == status.WAITING and call.approval == ToolCall.Approval.NOT_NEEDED:
            return State(_("Requested"), "clock")
        states: dict[str, State] = {
            status.WAITING: State(_("Approved"), "clock"),
            status.RUNNING: State(_("Running"), "spinner", "busy"),
            status.SUCCEEDED: State(_("Succeeded"), "check", "success"),
            status.FAILED: State(_("Failed"), "alert", "danger"),
            status.INVALID: State(_("Invalid"), "alert", "danger"),
            status.DENIED: State(_("Denied"), "barred", "danger"),
            status.DECLINED: State(_("Declined"), "barred"),
            status.EXPIRED: State(_("Expired"), "clock"),
            status.STOPPED: State(_("Stopped"), "barred"),
            status.TIMED_OUT: State(_("Timed out"), "clock", "danger"),
            status.INTERRUPTED: State(_("Interrupted"), "alert", "warning"),
        }
        return states[call.status]

    @cached_property
    def arguments(self) -> list[Argument]:
        if self.cuts_arguments or not isinstance(self._parsed, dict):
            whole = _as_json(self._parsed)
            return [Argument("", whole[:SHOWN_CHARACTERS] if self.cuts_arguments else whole, False)]
        return [
            Argument(name, value, True)
            if isinstance(value, str)
            else Argument(name, _as_json(value), False)
            for name, value in self._parsed.items()
        ]

    @property
    def summary(self) -> str:
        """The arguments in a few words."""
        values = self._parsed.values() if isinstance(self._parsed, dict) else []
        plain = [str(value) for value in values if type(value) in (str, int, float) and value != ""]
        return cut(" ".join(", ".join(plain)[: 4 * SUMMARY_CHARACTERS].split()), SUMMARY_CHARACTERS)

    @property
    def result(self) -> str:
        if self.cuts_outcome:
            return cut(self.call.result, SHOWN_CHARACTERS)
        return _laid_out(self.call.result)

    @property
    def drawing(self) -> str:
        return results.draw(self.call)

    @property
    def image_positions(self) -> range:
        return range(self.call.image_count)

    @property
    def error(self) -> str:
        if self.call.approval == ToolCall.Approval.DECLINED:
            return _("It did not run.")  # The stored words are addressed to the model.
        return cut(self.call.error, SHOWN_CHARACTERS)

    @property
    def cuts_outcome(self) -> bool:
        return len(self.call.result or self.call.error) > SHOWN_CHARACTERS

    @property
    def duration(self) -> str:
        milliseconds = self.call.duration_ms
        return "" if milliseconds is None else duration_text(milliseconds)


def _laid_out(text: str) -> str:
    return text if len(text) <= ONE_LINE_CHARACTERS else indented(text)


def _as_json(value: object) -> str:
    return _laid_out(json.dumps(value, ensure_ascii=False))
