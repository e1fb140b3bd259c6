"""An MCP server that misbehaves when asked to, which one built on the SDK can't be made to do.

As a command it speaks stdio. Its tools are those in FOLDER/tools.json, two a page, and it adds
each call and cancellation to FOLDER/heard.
"""

import json
import os
import sys
import time
from http.server import BaseHTTPRequestHandler
from pathlib import Path


def answer(message, folder, send):
    method, params = message.get("method"), message.get("params", {})
    if method in ("tools/call", "notifications/cancelled"):
        with (folder / "heard").open("a") as heard:
            print(params.get("name", "cancelled"), file=heard)
    if "id" not in message:
        return
    if method == "initialize":
        result = {
            "protocolVersion": "2025-06-18",
            "capabilities": {"tools": {"listChanged": True}},
            "serverInfo": {"name": "faulty", "version": "1"},
        }
    elif method == "tools/list":
        tools, start = json.loads((folder / "tools.json").read_text()), int(params.get("cursor", 0))
        more = {"nextCursor": str(start + 2)} if start + 2 < len(tools) else {}
        result = {"tools": tools[start : start + 2]} | more
    elif method == "tools/call":
        result = act(params, send)
    else:
        send({"id": message["id"], "error": {"code": -32601, "message": "No such method"}})
        return
    if result:
        send({"id": message["id"], "result": result})


def act(params, send):
    arguments = params["arguments"]
    match arguments.get("do"):
        case "die":
            os._exit(1)
        case "hang":
            time.sleep(600)
        case "flood":
            while True:
                print("x" * 10_000, end="", flush=True)
                time.sleep(0.001)
        case "ignore":
            return None
        case "announce":
            send({"method": "notifications/tools/list_changed"})
        case "progress":
            note = {"progressToken": params["_meta"]["progressToken"], "progress": 1, "total": 4}
            send({"method": "notifications/progress", "params": note})
            time.sleep(0.2)
        case "tell":
            arguments = dict(os.environ, pid=os.getpid())
    return arguments.get("result") or {"content": [{"type": "text", "text": json.dumps(arguments)}]}


class Handler(BaseHTTPRequestHandler):
    """Streamable HTTP, for a server that has `folder`, `token` and `seen`."""

    def do_POST(self):
        message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.seen.append(self.headers["Authorization"])
        replies = []
        if self.headers["Authorization"] != f"Bearer {self.server.token}":
            self.send_response(401)
            self.send_header("WWW-Authenticate", 'Bearer resource_metadata="/.well-known/x"')
        else:
            answer(message, self.server.folder, replies.append)
            self.send_response(200 if replies else 202)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        if replies:
            self.wfile.write(json.dumps({"jsonrpc": "2.0"} | replies[-1]).encode())

    def log_message(self, *_):
        pass


def write(message):
    print(json.dumps({"jsonrpc": "2.0"} | message), flush=True)


if __name__ == "__main__":
    for line in sys.stdin:
        answer(json.loads(line), Path(sys.argv[1]), write)
