"""A signed-in person at a live server, over real HTTP and WebSockets but with no browser."""

import json
import re
import uuid
from contextlib import contextmanager

import httpx
from websockets.sync.client import connect

from tests.support.live_server import PASSWORD, submit

PATIENCE = 60


class Visitor:
    def __init__(self, url, username=None, *, cookies=None, tls=None):
        self.url, self.tls = url, tls
        self.http = httpx.Client(
            base_url=url,
            cookies=cookies,
            headers={"Origin": url},
            verify=tls or True,
            trust_env=False,
            timeout=PATIENCE,
        )
        if username:
            response = submit(self.http, "/sign-in/", username=username, password=PASSWORD)
            assert response.status_code == 302, response.text

    def at(self, url):
        """With the same session, at another server."""
        return Visitor(url, cookies=self.http.cookies)

    def post(self, path, **options):
        token = {"X-CSRFToken": self.http.cookies["callboard_csrf"]}
        return self.http.post(path, headers=token, **options)

    def upload(self, name, content):
        response = self.post("/attachments/", files={"file": (name, content)})
        assert response.status_code == 201, response.text
        return response.json()

    @contextmanager
    def chat(self, chat_id=None):
        if chat_id is None:
            chat_id = re.search(r'data-socket="/ws/chats/([^/]+)', self.http.get("/").text)[1]
        with connect(
            f"{self.url.replace('http', 'ws', 1)}/ws/chats/{chat_id}/",
            origin=self.url,
            additional_headers={
                "Cookie": f"callboard_session={self.http.cookies['callboard_session']}"
            },
            ssl=self.tls,
            proxy=None,
        ) as socket:
            yield Tab(socket, chat_id)


class Tab:
    def __init__(self, socket, chat_id):
        self.socket, self.chat_id = socket, chat_id
        self.socket.recv(PATIENCE)

    def act(self, kind, **fields):
        self.socket.send(json.dumps({"type": kind, "id": (own := str(uuid.uuid4()))} | fields))
        return own

    def until(self, text):
        received = ""
        while text not in received:
            frame = json.loads(self.socket.recv(PATIENCE))
            assert "refused" not in [change[0] for change in frame[1:]], frame
            received += json.dumps(frame, ensure_ascii=False).replace('\\"', '"')
