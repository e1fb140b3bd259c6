"""`callboard backup` and `callboard restore`, on real processes."""

import io
import json
import os
import re
import shutil
import sqlite3
import stat
import subprocess
import tarfile
import time
from contextlib import ExitStack, closing
from types import SimpleNamespace

import psutil
import pytest
from django.core.management import CommandError, call_command

from tests.support import postgres, sample_files
from tests.support.live_server import LiveServer
from tests.support.live_tab import eventually
from tests.support.s3_stand_in import S3
from tests.support.scripted_ollama import ScriptedOllama, call
from tests.support.visitor import Visitor

TOOL = '''
from tools import tool

@tool
def pay(amount: int) -> str:
    """Pay someone."""
    return f"Paid {amount}"
'''
DOCUMENT = "Zürich’s lighthouse keeper 🕯\r\n".encode() * 100
OTHER_ROWS = """
from tools import secrets
tool, ada = CatalogTool.objects.get(name="pay"), User.objects.get(username="ada")
RowSecret.objects.create(tool=tool, name="key", value=secrets.encrypt("hunter2"))
CallImage.objects.create(call=ToolCall.objects.first(), position=0, data=bytes(range(256)))
group = Group.objects.create(pk=700, name="finance")
group.permissions.add(Permission.objects.get(codename="view_toolcall"))
ada.groups.add(group)
"""
# By Django's own serialiser, which shares no code with the backup's.
EVERY_ROW = """
import json
from django.apps import apps
from django.core import serializers
rows = {}
for model in apps.get_models(include_auto_created=True):
    found = serializers.serialize("python", model.objects.all())
    for row in found:
        if "terms" in row["fields"]:  # PostgreSQL sorts and quotes them.
            row["fields"]["terms"] = sorted(set(row["fields"]["terms"].replace("'", "").split()))
    rows[model._meta.label] = sorted(json.dumps(row, default=str, sort_keys=True) for row in found)
del rows["chatsite.CacheEntry"]
print(json.dumps(rows))
"""


@pytest.fixture
def new():
    """Makes installations that have never been started."""
    with ExitStack() as stack:

        def make(ollama_url="http://127.0.0.1:0", *, migrated=False, **env):
            server = LiveServer(ollama_url, env=env, migrated=migrated)
            stack.callback(shutil.rmtree, server.scratch, ignore_errors=True)
            return server

        yield make


@pytest.fixture(scope="module")
def used(tmp_path_factory):
    """An installation that has been used, and a backup that was made while it served."""
    with ScriptedOllama() as ollama:
        server = LiveServer(ollama.url)
        (server.data_dir / "tools").mkdir(exist_ok=True)
        (server.data_dir / "tools/paying.py").write_text(TOOL)
        (server.data_dir / "tools/work-journal").write_text("No database's journal")
        (server.data_dir / "mcp.json").write_text('{"mcpServers": {}}')
        with server, closing(sqlite3.connect(server.data_dir / "tools/notes.sqlite3")) as notes:
            notes.executescript("PRAGMA journal_mode=WAL; CREATE TABLE notes AS SELECT 'tea' AS n")
            server.create_user("ada", admin=True)
            ada = Visitor(server.url, "ada")
            document = ada.upload("keeper.txt", DOCUMENT)
            image = ada.upload("teal.png", sample_files.image())
            with ada.chat() as tab:
                ollama.reply(call("calculate", expression="6*7"))
                ollama.reply("The abandoned branch mentions an albatross.")
                first = tab.act("send", text="What is 6*7?", attachments=[document["id"]])
                tab.until('data-status="done"')
                ollama.reply(call("pay", amount=5))
                tab.act("send", text="Pay 5 to the 灯台 keeper", replaces=first)
                tab.until('data-status="waiting"')
            server.python(OTHER_ROWS)
            path = tmp_path_factory.mktemp("backup") / "backup.tar.gz"
            made = server.run("backup", str(path))
            yield SimpleNamespace(
                server=server,
                ollama=ollama,
                ada=ada,
                chat_id=tab.chat_id,
                document=document,
                image=image,
                path=path,
                made=made,
                rows=json.loads(server.python(EVERY_ROW)),
            )


def check_that_it_works_as_before(server, used):
    with server:
        ada = used.ada.at(server.url)
        assert ada.http.get(used.document["address"]).content == DOCUMENT
        picture = used.image["picture"]
        assert ada.http.get(picture).content == used.ada.http.get(picture).content
        for words, is_found in [("albatross", True), ("灯台", True), ("penguin", False)]:
            results = ada.http.get("/search/results/", params={"q": words}).text
            assert (used.chat_id in results) == is_found
        [[waiting]] = server.sql("SELECT id FROM tools_toolcall WHERE status = 'waiting'")
        with ada.chat(used.chat_id) as tab:
            used.ollama.reply("A penguin was paid.")
            tab.act("decide", call=str(waiting), choice="approve")
            tab.until("Paid 5")
        eventually(lambda: used.chat_id in ada.http.get("/search/results/?q=penguin").text)
        code = "from tools import secrets; print(secrets.decrypt(RowSecret.objects.get().value))"
        code += "; print(Group.objects.create(name='new').pk)"
        assert server.python(code).split() == ["hunter2", "701"]
        assert "Traceback" not in server.output


def test_a_backup_is_private_and_says_what_it_holds(used):
    assert used.made.stdout.endswith("Users: 1. Chats: 1. Files: 2. Calls: 2.\n")
    assert f"SQLite database {used.server.data_dir}" in used.made.stdout
    assert used.made.stderr == ""
    assert os.name != "posix" or stat.S_IMODE(used.path.stat().st_mode) == 0o600


def test_a_new_folder_gets_everything_back(used, new):
    server = new(used.ollama.url)
    assert server.run("restore", str(used.path)).stderr == ""
    assert json.loads(server.python(EVERY_ROW)) == used.rows
    assert (server.data_dir / "mcp.json").read_text() == '{"mcpServers": {}}'
    tools = {path.name for path in (server.data_dir / "tools").iterdir()}
    assert tools == {"paying.py", "notes.sqlite3", "work-journal"}
    with closing(sqlite3.connect(server.data_dir / "tools/notes.sqlite3")) as notes:
        assert notes.execute("SELECT n FROM notes").fetchall() == [("tea",)]
    check_that_it_works_as_before(server, used)


def test_everything_moves_to_postgresql_and_a_bucket_and_back(used, new, postgresql, tmp_path):
    with S3() as s3:
        moved = new(used.ollama.url, DATABASE_URL=postgresql.new_database(), **s3.settings)
        moved.python("print('As if it had been started once.')")
        moved.run("restore", str(used.path))
        assert json.loads(moved.python(EVERY_ROW)) == used.rows
        assert len(s3.objects) == 3
        moved.run("backup", str(tmp_path))
        check_that_it_works_as_before(moved, used)
        assert not (moved.data_dir / "uploads").exists()
    back = new(used.ollama.url, migrated=True)
    back.run("restore", str(*tmp_path.glob("callboard-*.tar.gz")))
    assert json.loads(back.python(EVERY_ROW)) == used.rows
    check_that_it_works_as_before(back, used)


def test_a_move_within_one_folder_leaves_the_sqlite_database_as_it_was(used, new, postgresql):
    folder = str(used.server.data_dir)
    moved = new(DATABASE_URL=postgresql.new_database(), CALLBOARD_DATA_DIR=folder)
    moved.run("restore", str(used.path))
    assert moved.sql("SELECT count(*) FROM conversations_message") == [(4,)]
    assert json.loads(used.server.python(EVERY_ROW)) == used.rows
    assert used.ada.http.get(used.document["address"]).content == DOCUMENT
    assert "never overwrites" in moved.run("restore", str(used.path), check=False).stderr


def refusal(server, *arguments):
    result = server.run(*map(str, arguments), check=False)
    [line] = result.stderr.splitlines()
    assert result.returncode == 1
    return line


def test_nothing_is_overwritten(used):
    before = used.path.read_bytes()
    assert "already has users" in refusal(used.server, "restore", used.path)
    assert "already there" in refusal(used.server, "backup", used.path)
    assert used.path.read_bytes() == before
    assert json.loads(used.server.python(EVERY_ROW)) == used.rows


def test_a_different_key_or_tool_is_kept_and_named(used, new):
    server = new(migrated=True, CALLBOARD_ENCRYPTION_KEY="another key, " * 4)
    (server.data_dir / "tools").mkdir(exist_ok=True)
    (server.data_dir / "tools/paying.py").write_text("# Newer work")
    (server.data_dir / "secret-key").write_text(own_key := "its own key")
    warnings = server.run("restore", str(used.path)).stderr
    assert "encrypted with another key" in warnings
    assert "paying.py is not the same" in warnings
    assert (server.data_dir / "tools/paying.py").read_text() == "# Newer work"
    assert [p.read_text() for p in server.data_dir.glob("backups/secret-key-*")] == [own_key]
    assert "CALLBOARD_ENCRYPTION_KEY is not in the backup" in server.run("backup").stdout
    with tarfile.open(*server.data_dir.glob("backups/callboard-*")) as tar:
        assert "data/encryption-key" not in tar.getnames()


def test_a_folder_with_no_database_is_not_backed_up(new):
    server = new()
    assert "nothing to back up" in refusal(server, "backup")
    assert not any((server.data_dir / "backups").iterdir())


def repacked(path, change):
    with tarfile.open(path) as tar:
        members = {info.name: tar.extractfile(info).read() for info in tar}
    manifest = json.loads(members["backup.json"])
    change(members, manifest)
    members["backup.json"] = json.dumps(manifest).encode()
    with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w:gz") as tar:
        for name, content in members.items():
            (info := tarfile.TarInfo(name)).size = len(content)
            tar.addfile(info, io.BytesIO(content))
    return packed.getvalue()


def test_a_bad_file_is_refused_with_its_cause_before_the_database_is_opened(used, tmp_path):
    """Without the `db` fixture, any query fails."""

    def of_a_later_format(_, manifest):
        manifest.update(callboard_backup=2, version="9.0", tables="in another shape")

    def with_a_later_migration(_, manifest):
        manifest["migrations"].append(["tools", "0999_later"])

    whole = used.path.read_bytes()
    flipped = bytearray(whole)
    flipped[-200] ^= 1
    for cause, content in {
        "No such file": None,
        "cut short": whole[:-4],
        "damaged": flipped,
        "not a file that `callboard backup` made": b"SQLite format 3\0",
        "newer Callboard (9.0), and has format 2": repacked(used.path, of_a_later_format),
        "the migration tools.0999_later": repacked(used.path, with_a_later_migration),
    }.items():
        if content:
            (tmp_path / "bad").write_bytes(content)
        with pytest.raises(CommandError, match=re.escape(cause)):
            call_command("restore", tmp_path / "bad")


def test_a_restore_that_fails_midway_says_why_and_changes_nothing(used, new, tmp_path):
    groups = "rows/auth_group/0.jsonl"
    changes = {
        "0 of the 1 rows of auth_group": lambda files, _: files.pop(groups),
        "the id 701": lambda files, _: files.update({groups: b'[700,"same"]\n[701,"same"]\n'}),
        "does not belong": lambda files, _: files.update({"data/tools/../../outside": b""}),
    }
    server = new(migrated=True)
    (server.data_dir / "secret-key").write_text(key := "its own key")
    for cause, change in changes.items():
        (tmp_path / "bad").write_bytes(repacked(used.path, change))
        assert cause in refusal(server, "restore", tmp_path / "bad")
        assert server.sql("SELECT count(*) FROM auth_user") == [(0,)]
        assert (server.data_dir / "secret-key").read_text() == key
    assert not (server.scratch / "outside").exists()
    server.run("restore", str(used.path))


def test_a_row_that_postgresql_cannot_hold_stops_the_move_whole(used, new, postgresql, tmp_path):
    def lengthen(files, _):
        name = "rows/auth_group/0.jsonl"
        files[name] = files[name].replace(b"finance", b"f" * 200)

    (tmp_path / "long").write_bytes(repacked(used.path, lengthen))
    server = new(DATABASE_URL=(url := postgresql.new_database()))
    line = refusal(server, "restore", tmp_path / "long")
    assert "auth_group" in line
    assert "the id 700" in line
    assert "too long" in line
    assert postgres.sql(url, "SELECT * FROM pg_tables WHERE schemaname = 'public'") == []


def test_an_old_database_is_copied_before_it_is_migrated_and_its_backup_restores(new, tmp_path):
    old = new()
    old.run("migrate", "conversations", "0001")
    assert not (old.data_dir / "backups").exists(), "There was nothing to copy."
    old.run("migrate", "auth")
    old.create_user("ada")
    old.sql(
        "INSERT INTO conversations_conversation (id, user_id, title, model_name, created_at,"
        " updated_at) VALUES (?, 1, 'Albatross', 'm', '2020-01-01', '2020-01-01')",
        "a" * 32,
    )
    old.run("backup", str(tmp_path / "old"))
    (old.data_dir / "backups").mkdir(exist_ok=True)
    for year in (2001, 2002, 2003):
        (old.data_dir / f"backups/before-migration-{year}.sqlite3").touch()
    migrations = old.sql("SELECT * FROM django_migrations")

    said = old.run("shell", "-c", "pass").stderr
    copies = sorted(old.data_dir.glob("backups/before-migration-*"))
    assert (len(copies), str(copies[-1]) in said) == (3, True)
    with closing(sqlite3.connect(copies[-1])) as copy:
        assert copy.execute("SELECT * FROM django_migrations").fetchall() == migrations
        assert copy.execute("SELECT username FROM auth_user").fetchall() == [("ada",)]
    assert old.run("shell", "-c", "pass").stderr == ""

    restored = new(migrated=True)
    restored.run("restore", str(tmp_path / "old"))
    assert restored.sql("SELECT title, is_pinned FROM conversations_conversation") == [
        ("Albatross", 0)
    ]


def test_a_database_that_cannot_be_copied_is_not_migrated(new):
    server = new(migrated=True)
    (server.data_dir / "backups").write_text("A file is in the way.")
    assert "was not migrated" in refusal(server, "migrate", "-v0", "sessions", "zero")
    assert server.sql("SELECT count(*) FROM django_session") == [(0,)]


@pytest.mark.parametrize("database", ["sqlite", "postgresql"])
def test_a_backup_is_of_one_moment_and_its_memory_is_flat(database, new, tmp_path, request):
    def installation():
        if database == "sqlite":
            return new(migrated=True)
        return new(DATABASE_URL=request.getfixturevalue("postgresql").new_database())

    def peak_megabytes(server, *arguments, meanwhile=lambda: None):
        process, peak = server.popen(*arguments, stdout=subprocess.DEVNULL), 0
        while process.poll() is None:
            peak = max(peak, psutil.Process(process.pid).memory_info().rss)
            meanwhile()
            time.sleep(0.05)
        assert process.returncode == 0
        return peak / 2**20

    def add_a_group_and_a_tool_definition():
        name = str(time.monotonic_ns())
        source.sql("INSERT INTO auth_group (name) VALUES (?)", name)
        source.sql("INSERT INTO tools_tooldefinition (digest, text) VALUES (?, '')", name)

    source = installation()
    if database == "postgresql":
        source.run("migrate")
    small = peak_megabytes(source, "backup", str(tmp_path / "small"))
    source.sql(
        "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 2000)"
        " INSERT INTO tools_tooldefinition (digest, text) SELECT i, ? FROM n",
        "x" * 50_000,
    )
    large = str(tmp_path / "large")
    backing_up = peak_megabytes(
        source, "backup", large, meanwhile=add_a_group_and_a_tool_definition
    )
    restoring = peak_megabytes(target := installation(), "restore", large)
    assert max(backing_up, restoring) < small + 40, "The rows are 100 MB."

    [[groups]] = target.sql("SELECT count(*) FROM auth_group")
    [[definitions]] = target.sql("SELECT count(*) FROM tools_tooldefinition WHERE text = ''")
    assert groups - definitions in (0, 1)
    assert 0 < groups < source.sql("SELECT count(*) FROM auth_group")[0][0]


def test_an_upload_that_has_gone_is_named_and_the_rest_is_kept(used, new, tmp_path):
    shutil.copytree(used.server.data_dir / "uploads", uploads := tmp_path / "uploads")
    server = new(CALLBOARD_DATA_DIR=str(used.server.data_dir), CALLBOARD_UPLOADS=str(uploads))
    [[name]] = server.sql("SELECT file FROM conversations_attachment WHERE name = 'keeper.txt'")
    (uploads / name).unlink()
    assert f"{name} is left out" in server.run("backup", str(tmp_path / "backup")).stderr


def test_a_backup_without_the_servers_key_and_uploads_fails_but_keeps_the_rows(used, new, tmp_path):
    (server := new()).data_dir.mkdir()
    used.server.sql("VACUUM INTO ?", str(server.data_dir / "callboard.sqlite3"))
    result = server.run("backup", str(tmp_path / "backup"), check=False)
    assert result.returncode == 1
    assert "Set CALLBOARD_UPLOADS and CALLBOARD_ENCRYPTION_KEY as on the server" in result.stderr
    with tarfile.open(tmp_path / "backup") as tar:
        assert "rows/auth_user/0.jsonl" in tar.getnames()
