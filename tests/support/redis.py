"""A real Redis on loopback, which keeps nothing on disk.

with Redis() as redis:
    redis.url
    redis.kill(); redis.start()       # the same port, and empty
"""

import secrets
import shutil
import socket
import subprocess
import time

MISSING = "Redis (redis-server) is not on PATH"


def find_program():
    return shutil.which("redis-server")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class Redis:
    def __init__(self):
        self.port, self.password = free_port(), secrets.token_hex()
        self.url = f"redis://:{self.password}@127.0.0.1:{self.port}/0"
        self.process = None

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()

    def start(self):
        command = [find_program(), "--bind", "127.0.0.1", "--port", str(self.port)]
        command += ["--requirepass", self.password, "--save", ""]
        self.process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
        while not self._answers():
            assert self.process.poll() is None, "Redis did not start."
            time.sleep(0.02)

    def kill(self):
        self.process.kill()
        self.process.wait()

    def restart(self):
        self.kill()
        self.start()

    def _answers(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0
