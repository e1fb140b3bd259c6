import socket
import struct
import sys

import psutil
import pytest

from tests.support.live_server import LiveServer
from tests.support.live_tab import eventually

RESET_ON_CLOSE = struct.pack("ii", 1, 0)


def is_healthy(server):
    with server.client() as client:
        return client.get("/healthz").is_success


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no uvloop.")
def test_a_connection_that_is_reset_right_after_its_last_words_is_let_go():
    with LiveServer() as server:
        process = psutil.Process(server.process.pid)

        def sockets():
            """Counted by file, since the kernel no longer lists a connection that was reset."""
            return process.num_fds() - len(process.open_files())

        assert is_healthy(server)
        before = sockets()
        for last_words in [b"GET /heal", b"GET /healthz HTTP/1.1\r\nHost: 127.0.0.1\r\n\r\n"] * 5:
            with socket.create_connection(("127.0.0.1", server.port)) as client:
                client.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, RESET_ON_CLOSE)
                process.suspend()  # As a busy server would, it learns of both at once.
                client.sendall(last_words)
            process.resume()
        assert is_healthy(server)
        eventually(lambda: sockets() <= before)
        assert "Traceback" not in server.output
