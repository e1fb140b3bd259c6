"""A browser's side of a chat's socket, on a live server."""

import json
import re
import time
import uuid

from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

PATIENCE = 30


def eventually(condition):
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline, "It never came true."
        time.sleep(0.02)
    return result


class LiveTab:
    """`client` is signed in, at this server or at one that shares its database."""

    def __init__(self, server, client, chat_id=None):
        self.chat_id = chat_id or re.search(r'/ws/chats/([^/"]+)', client.get("/").text)[1]
        cookie = f"callboard_session={client.cookies['callboard_session']}"
        self.socket = connect(
            f"ws://127.0.0.1:{server.port}/ws/chats/{self.chat_id}/",
            additional_headers={"Cookie": cookie},
            proxy=None,
            max_queue=None,
            legacy=True,
        )
        self.changes = []
        self._unsearched = self.read()

    def read(self):
        self.changes += (changes := json.loads(self.socket.recv(PATIENCE))[1:])
        for change in changes:
            if change[0] == "receipt":
                self.socket.send(json.dumps({"type": "receipt", "token": change[1]}))
        return json.dumps(changes, ensure_ascii=False).replace('\\"', '"')

    def until(self, *texts):
        """Read on until all of the texts have come, and give what was read."""
        received, self._unsearched = self._unsearched, ""
        while not all(text in received for text in texts):
            received += self.read()
        return received

    def until_status(self, status):
        return self.until(f'data-status="{status}"')

    def until_closed(self):
        try:
            while True:
                self.read()
        except ConnectionClosed as closed:
            return closed.rcvd and closed.rcvd.code

    def post(self, kind, **fields):
        message = {"type": kind, "id": str(uuid.uuid4())} | fields
        self.socket.send(json.dumps(message))
        return message["id"]
