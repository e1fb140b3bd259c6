"""`scripts/start` and `scripts/test`, with stand-ins for the programs that they run."""

import os
import shutil
import subprocess
import sys

import pytest

from tests.support.live_server import ROOT

pytestmark = pytest.mark.skipif(os.name != "posix", reason="the stand-ins are shell scripts")
STAND_IN = """#!/bin/sh
echo "ran $(basename "$0") $*"
case "$(basename "$0") $*" in *"${FAILING:-nothing fails}"*) exit 1;; esac
"""


@pytest.fixture
def script(tmp_path):
    shutil.copytree(ROOT / "scripts", tmp_path / "scripts")
    shutil.copy(ROOT / "pyproject.toml", tmp_path)
    programs = tmp_path / ".venv/bin"
    programs.mkdir(parents=True)
    for name in ["python", "uv", "lint-imports"]:
        (programs / name).write_text(STAND_IN)
        (programs / name).chmod(0o755)

    def run(name, *arguments, failing="", **variables):
        command = [sys.executable, tmp_path / "scripts" / name, *arguments]
        variables |= {"PATH": f"{programs}:{os.environ['PATH']}", "FAILING": failing}
        return subprocess.run(command, env=variables, capture_output=True, text=True)

    return run


def test_start_installs_only_when_something_changed(script, tmp_path):
    assert "ran uv pip install" in script("start").stdout
    again = script("start", "--port", "9").stdout
    assert again == f"ran python {tmp_path.resolve()}/manage.py serve --port 9\n"
    (tmp_path / "pyproject.toml").write_text("# changed")
    assert "ran uv pip install" in script("start").stdout


def test_start_installs_the_extras_that_the_variables_need(script):
    oidc, postgres = {"CALLBOARD_OIDC_ISSUER": "set"}, {"DATABASE_URL": "set"}
    assert "--editable .\n" in script("start", DATABASE_URL=" ").stdout
    assert "--editable .[oidc]\n" in script("start", **oidc).stdout
    assert "--editable .[oidc,postgres]\n" in script("start", **oidc, **postgres).stdout
    assert "pip install" not in script("start", **postgres).stdout
    assert "pip install" not in script("start", CALLBOARD_UPLOADS="/mnt/uploads").stdout
    assert "--editable .[s3]\n" in script("start", CALLBOARD_UPLOADS="s3://bucket").stdout


def test_a_failed_install_is_tried_again(script):
    failed = script("start", failing="pip install")
    assert failed.returncode == 1
    assert "serve" not in failed.stdout
    assert "ran uv pip install" in script("start").stdout


@pytest.mark.parametrize(
    ("failing", "name"),
    [
        ("-m ruff check", "ruff check"),
        ("-m ruff format --check", "ruff format"),
        ("-m mypy", "mypy"),
        ("lint-imports", "import-linter"),
        ("-m pytest --no-skips", "pytest, pytest on PostgreSQL, pytest in Chromium"),
        ("-m browser", "pytest in Chromium"),
        ("tests.support.postgres", "pytest on PostgreSQL"),
    ],
)
def test_each_check_can_fail_the_run(script, failing, name):
    result = script("test", "--all", failing=failing)
    assert result.returncode == 1
    assert result.stderr.endswith(f"Failed: {name}\n")


def test_a_plain_run_says_what_it_skipped(script):
    result = script("test", "-k", "sums")
    assert result.returncode == 0
    assert "-m pytest -k sums\n" in result.stdout
    assert "Skipped: the database tests on PostgreSQL" in result.stdout


def test_with_no_skips_a_skipped_test_or_module_fails(pytester, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    pytester.makepyfile(
        test_one="import pytest\ndef test_it(): pytest.skip('no')",
        test_all="import pytest\npytest.importorskip('not_a_module')",
    )
    options = ["-p", "tests.support.selection", "--continue-on-collection-errors"]
    pytester.runpytest_subprocess(*options).assert_outcomes(skipped=2)
    pytester.runpytest_subprocess(*options, "--no-skips").assert_outcomes(failed=1, errors=1)
