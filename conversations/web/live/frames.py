"""The socket's protocol, and a bound on what a slow browser can leave unread.

A page names its socket in `data-socket`: /ws/chats/<id>/. It needs the session cookie. A page
that already shows messages adds `?last=ID&depth=D&version=V`, taken from its last reply. The
socket closes with 4401 when the session has ended, and with 4404 when the user has no such chat.
After any other code, such as 4429 for one socket too many, the browser tries again.

The browser sends JSON objects (see actions.py). Each `id` is a new UUID, and gets one `ok` or
`refused`. An action with no answer is sent again after a reconnect, and takes effect once.

    {"type": "send", "id", "text", "model"?, "picked_tools"?, "attachments"?, "time_zone"?,
     "replaces"?,                           the message of which it is an edit
     "assistant"?, "settings"?}             for a chat's first message
    {"type": "regenerate", "id", "reply", "model"?}
    {"type": "show", "id", "message"}       switch to that message's branch
    {"type": "decide", "id", "call", "choice": "approve" | "always" | "decline"}
    {"type": "resume", "id", "model"?,      Retry or Continue
     "version"?}                            only if the last reply's footer still has this one
    {"type": "stop", "id", "reply"?}        only if that reply is still the last
    {"type": "typing", "model"?}            no answer
    {"type": "receipt", "token"}            no answer

The server sends `[number, change, ...]`, numbered from 1 on each connection. The first frame
brings the page up to date, and may hold no change.

    ["put", parent, html]     replace the element with the same id, or else append to `parent`
    ["remove", id]
    ["cut", depth]            remove the messages from this depth on: the branch has changed
    ["text", patches]         patch the last reply's last part (see markdown/patches.py)
    ["thinking", text]        append to the last reply's last part
    ["chat", html]            this chat's row, for the top of the sidebar
    ["ok", id]
    ["refused", id, reason]   the id is null if it could not be read
    ["receipt", token]        send the token back, or frames soon pause

A reply's footer has `data-status`. It is "running" until the turn ends or waits for approval.
"""

import json
import secrets
from collections.abc import Sequence

from tools.storable import storable

Change = Sequence[object]

SIGNED_OUT = 4401
NO_SUCH_CHAT = 4404
TOO_FAR_BEHIND = 4408
TOO_MANY_SOCKETS = 4429
SERVER_ERROR = 4500
# The browser connects again, and sends whatever has had no answer.
GOING_AWAY = 4503

# In characters.
RECEIPT_EVERY = 64_000
MOST_UNREAD = 256_000

_encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


class Closed(Exception):
    def __init__(self, code: int) -> None:
        self.code = code


class Frames:
    def __init__(self) -> None:
        self.count = 0
        self._since_receipt = 0
        self._unread: dict[str, int] = {}

    @property
    def is_paused(self) -> bool:
        return sum(self._unread.values()) >= MOST_UNREAD

    def pack(self, changes: list[Change]) -> str:
        self.count += 1
        frame = storable(_encode([self.count, *changes]))
        self._since_receipt += len(frame)
        if self._since_receipt < RECEIPT_EVERY:
            return frame
        token = secrets.token_hex(4)
        self._unread[token], self._since_receipt = self._since_receipt, 0
        return f"{frame[:-1]},{_encode(['receipt', token])}]"

    def mark_read(self, token: str) -> None:
        self._unread.pop(token, None)
