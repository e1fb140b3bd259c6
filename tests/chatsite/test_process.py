"""What the command does to its own process: the limit on files, and the end."""

import sys

import psutil
import pytest

from tests.support.live_server import CALLBOARD, LiveServer

KEEPS_A_LOG = '''
from tools import tool

log = open("log.txt", "w")
log.write("Never flushed.")

@tool
def note() -> None:
    """Write a note."""
'''


@pytest.mark.skipif(sys.platform != "linux", reason="It reads another process's limits.")
def test_a_server_started_from_a_shell_may_open_thousands_of_sockets():
    shell = ("sh", "-c", 'ulimit -S -n 256 && exec "$@"', "sh", *CALLBOARD)
    with LiveServer(command=shell) as server:
        allowed, most = psutil.Process(server.process.pid).rlimit(psutil.RLIMIT_NOFILE)
    assert allowed == min(most, 65_536)


def test_a_file_that_a_tool_left_open_is_written_when_a_command_ends():
    with LiveServer() as server:
        (server.data_dir / "tools").mkdir(exist_ok=True)
        (server.data_dir / "tools/log.py").write_text(KEEPS_A_LOG)
        server.python("pass")
        assert (server.scratch / "log.txt").read_text() == "Never flushed."
