"""Putting streamed calls together.

By the protocol, `index` says which call a fragment belongs to. Servers also leave it out or send
0 throughout, and they leave out, repeat or change ids and names.
"""

import json
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

from conversations.turn.recovery.literals import read_value
from conversations.turn.recovery.syntax import unreadable
from tools.definition import CallRequest


@dataclass
class Draft:
    index: int | None
    id: str
    name: str = ""
    is_maybe_an_echo: bool = False
    """It began with the last call's name again, which is a call only if arguments follow."""
    pieces: list[str] = field(default_factory=list)
    is_whole: bool = False
    _depth: int = 0
    _in_string: bool = False
    _is_escaped: bool = False

    def write(self, text: str) -> None:
        if not self.pieces and not text.strip():
            return
        self.pieces.append(text)
        for character in text:
            if self._is_escaped:
                self._is_escaped = False
            elif character == '"':
                self._in_string = not self._in_string
            elif self._in_string:
                self._is_escaped = character == "\\"
            elif character in "{}":
                self._depth += 1 if character == "{" else -1
                self.is_whole = self._depth == 0


class CallAssembler:
    def __init__(self, offered: Collection[str]) -> None:
        self.offered = offered
        self.drafts: list[Draft] = []
        self._by_index: dict[int | None, Draft] = {}
        self._by_id: dict[str, Draft] = {}

    def feed(self, fragment: Mapping[str, Any]) -> None:
        function = fragment.get("function") or {}
        index, call_id = fragment.get("index"), str(fragment.get("id") or "")
        name, arguments = str(function.get("name") or ""), function.get("arguments")
        if not isinstance(arguments, str):
            arguments = "" if arguments is None else json.dumps(arguments)
        draft = self._find(index, call_id, name)
        if draft is None or self._begins_another(draft, call_id, name):
            is_echo = bool(draft and name == draft.name and call_id in ("", draft.id))
            self.drafts.append(draft := Draft(index, call_id, is_maybe_an_echo=is_echo))
        if name != draft.name or self._is_start_of_a_name(draft.name + name):
            draft.name += name if not (draft.name and draft.pieces) else ""
        draft.id = draft.id or call_id
        draft.write(arguments)
        self._by_index[index] = self._by_id[draft.id] = draft

    def finish(self, *, cut_off: bool) -> list[CallRequest]:
        calls, seen = [], set()
        for draft in self.drafts:
            source = "".join(draft.pieces)
            identity = (draft.index, draft.id, draft.name, source.strip())
            # Some servers close the stream with each call once more, whole.
            is_echo = draft.is_maybe_an_echo and (not source or (draft.id and identity in seen))
            if (draft.name or source) and not is_echo:
                seen.add(identity)
                calls.append(_read(draft, source, cut_off and draft is self.drafts[-1]))
        return calls

    def _find(self, index: int | None, call_id: str, name: str) -> Draft | None:
        known = self._by_id.get(call_id) if call_id else None
        if known and index in (None, known.index):
            return known
        if index is not None and index in self._by_index:
            return self._by_index[index]
        last = self.drafts[-1] if self.drafts else None
        if index is None:
            return last
        # A new index with nothing to start a call: the server is counting fragments.
        is_nameless = not name and (known or not call_id)
        return last if last and is_nameless and not last.is_whole else None

    def _begins_another(self, draft: Draft, call_id: str, name: str) -> bool:
        has_new_id = bool(call_id and draft.id and call_id != draft.id)
        if not (name and draft.name):
            return has_new_id and draft.is_whole
        if has_new_id or draft.is_whole:
            return True
        if draft.pieces or name == draft.name:
            return name != draft.name
        # More of the name, or the call that follows one without arguments.
        is_known = draft.name in self.offered or name in self.offered
        return is_known and not self._is_start_of_a_name(draft.name + name)

    def _is_start_of_a_name(self, start: str) -> bool:
        return any(name.startswith(start) for name in self.offered)


def _read(draft: Draft, source: str, is_cut_off: bool) -> CallRequest:
    if is_cut_off and not draft.is_whole:
        return unreadable(draft.name, source, "it was cut off")
    if not draft.name:
        return unreadable("", source, "it has no name")
    try:
        return CallRequest(draft.name, read_value(source.strip()) if source else {})
    except (ValueError, RecursionError) as error:
        return unreadable(draft.name, source, str(error))
