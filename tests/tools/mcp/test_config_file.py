import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tools.mcp.config_file import MAX_BYTES, Mistake, parse
from tools.mcp.targets import Target

SAVED = """{
  // The team's servers
  "mcpServers": {
    /* "time": {"command": "old"}, */
    "time": {
      "command": "uvx",
      "args": ["zeit-ü", "https://example.org/a", 8080,],
      "env": {"DEBUG": true},
      "autoApprove": [],
    },
  },
}
"""
TIME = Target("", "uvx", ("zeit-ü", "https://example.org/a", "8080"), values={"DEBUG": "true"})


def entry(**fields):
    return parse(json.dumps({"mcpServers": {"s": {"command": "x"} | fields}}).encode()).servers["s"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_it_reads_the_same_however_it_was_saved(encoding, newline):
    assert parse(SAVED.replace("\n", newline).encode(encoding)).servers == {"time": TIME}


@pytest.mark.parametrize(
    ("old", "new", "line", "words"),
    [
        ('"uvx",', '"uvx"', 7, "Missing a comma"),
        ('"uvx"', r'"C:\Users\new"', 6, r"Write each \ of a path"),
        ('"args"', '"arg"', 7, "Did you mean “args”?"),
        ('"autoApprove"', '"args"', 9, "given twice"),
        ('"autoApprove"', '"url"', 9, "in the admin"),
        ('"command": "uvx",', "", 5, "command: Field required"),
        ('{"DEBUG": true}', "[]", 8, "env: Input should be"),
        ("true", '"${NOT_SET_ANYWHERE}"', 8, "NOT_SET_ANYWHERE is not a variable"),
        ("true", '"${env:CALLBOARD_ENCRYPTION_KEY}"', 8, "is not passed to a server"),
        ("mcpServers", "mcpservers", 1, "It should read"),
    ],
)
def test_a_mistake_is_reported_with_its_line(old, new, line, words):
    config = parse(SAVED.replace(old, new).replace("\n", "\r\n").encode("utf-16"))
    mistake = config.mistake or config.servers["time"]
    assert mistake.line == line
    assert words in mistake.message


def test_variables_are_filled_in_and_count_as_secrets(monkeypatch):
    monkeypatch.setenv("GH_TOKEN", "abc123")
    target = entry(args=["--token=${GH_TOKEN}", "${NOT_SET_ANYWHERE:-plain}"])
    assert target.args == ("--token=abc123", "plain")
    assert target.redacted(list(target.args)) == ["--token=[secret]", "plain"]


def test_a_path_that_contains_the_data_folder_or_lies_in_it_is_refused(settings, tmp_path):
    data = settings.DATA_DIR = tmp_path / "home" / "data"
    data.mkdir(parents=True)
    home, link = str(data.parent), tmp_path / "link"
    link.symlink_to(home)
    (tmp_path / "docs").mkdir()
    for path in [home, "/", link, data, data / "secret-key", f"{tmp_path}/docs/../home"]:
        for written in ["{}", "--root={}", "file://{}", "{}:/mnt", "serve {} now"]:
            assert "data folder" in entry(args=[written.format(path)]).message
    assert isinstance(entry(env={"ROOT": home}), Mistake)
    assert isinstance(entry(cwd=home), Mistake)
    assert isinstance(entry(cwd=f"{tmp_path}/docs", args=[".."]), Mistake)
    assert isinstance(entry(args=[f"{tmp_path}/docs", f"{home}/data2"], env={"HOME": home}), Target)


def test_a_file_that_is_too_large_or_too_deep_is_refused():
    assert "larger than" in parse(b" " * (MAX_BYTES + 1)).mistake.message
    assert parse(b"[" * 100_000).mistake


@given(st.integers(0, len(SAVED)), st.integers(0, 5), st.text('{}[]:,"\\/*\n\0a1', max_size=3))
def test_any_damage_gives_servers_or_a_line_in_the_file(start, length, inserted):
    text = SAVED[:start] + inserted + SAVED[start + length :]
    config = parse(text.encode())
    for found in [config.mistake, *config.servers.values()]:
        assert not isinstance(found, Mistake) or 1 <= found.line <= text.count("\n") + 1


def test_the_examples_in_the_docs_are_read():
    for page in ("docs/mcp.md", "examples/flights/README.md"):
        text = (Path(__file__).parents[3] / page).read_text(encoding="utf-8")
        config = parse(text.split("```json")[1].split("```")[0].encode())
        assert {type(found) for found in config.servers.values()} == {Target}


def test_a_file_that_is_not_unicode_is_refused_at_its_line():
    mistake = parse('{\n"mcpServers":\n{"café": {}}}'.encode("cp1252")).mistake
    assert str(mistake) == "mcp.json, line 3: This is not Unicode text. Save the file as UTF-8."
