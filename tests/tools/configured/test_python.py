import pytest

from tools.builtin import python


@pytest.fixture(autouse=True)
def row(add_row):
    add_row("run_python")


def test_it_gives_what_was_printed_and_the_last_value(run):
    assert run(code="print('sum')\nsum(n * n for n in range(4))").result == "sum\n14"


def test_an_error_comes_with_its_line(run):
    error = run(code="print('so far')\n1 / 0").error
    assert all(words in error for words in ("line 2", "ZeroDivisionError", "so far"))


def test_nothing_is_left_for_the_next_call(run):
    run(code="kept = 1")
    assert "NameError" in run(code="kept").error


@pytest.mark.parametrize(
    "code",
    [
        "open({file!r}).read()",
        "from pathlib import Path\nPath({file!r}).read_text()",
        "import socket",
        "import subprocess",
        "import os\nos.environ['PATH']",
        "while True: pass",
        "x = 'a' * 10**9",
        "a = [0]\nfor _ in range(30): a = [a, a]\na",
        "while True: print('a' * 1000)",
    ],
)
def test_files_network_time_and_memory_are_closed_or_limited(run, code, tmp_path, monkeypatch):
    monkeypatch.setattr(python, "SECONDS", 0.5)
    (tmp_path / "private").write_text("private words")
    call = run(code=code.format(file=str(tmp_path / "private")))
    assert call.status == "failed"
    assert "private words" not in call.error
