"""The protocol's own reference servers, through a chat's turn."""

import json
import shutil
import subprocess
import sys

import pytest

from conversations.database import in_database
from tests.support import npm
from tests.support.scripted_ollama import call
from tools.mcp.facts import Facts
from tools.models import AccessRule, McpTool

pytestmark = pytest.mark.install

FROM_PYPI = ["mcp-server-time==2026.10.19", "mcp-server-git==2026.10.19"]
FROM_NPM = [f"@modelcontextprotocol/server-{n}@2026.8.31" for n in ("filesystem", "everything")]


@pytest.fixture
def commands(request):
    """Installed once, into pytest's cache, and apart from Callboard's own SDK."""
    if sys.platform == "win32" or not shutil.which("git"):
        pytest.skip("The reference servers need git, on Linux or macOS.")
    from_npm = npm.installed(request.config, *FROM_NPM)
    folder = request.config.cache.mkdir("reference-servers")
    stamp, wanted = folder / "installed", " ".join(FROM_PYPI)
    if not stamp.exists() or stamp.read_text() != wanted:
        for command in (
            [sys.executable, "-m", "venv", "--clear", folder / "venv"],
            [folder / "venv/bin/pip", "install", "--quiet", "--no-compile", *FROM_PYPI],
        ):
            subprocess.run(command, check=True)
        stamp.write_text(wanted)
    found = [
        *folder.glob("venv/bin/mcp-server-*"),
        *from_npm.glob("node_modules/.bin/mcp-server-*"),
    ]
    return {path.name.removeprefix("mcp-server-"): str(path) for path in found}


@pytest.fixture
def files(commands, servers, ada):
    """Connects all four, and allows Ada just the tools that only read."""
    subprocess.run(["git", "init", "--quiet", files := servers.folder / "files"], check=True)
    (files / "plan.txt").write_text("Fly on Friday")
    arguments = {"git": ["--repository", str(files)], "filesystem": [str(files)]}
    servers.connect(
        **{name: {"command": c, "args": arguments.get(name, [])} for name, c in commands.items()}
    )
    for tool in McpTool.objects.all():
        assert tool.row.held_because == "", tool.problem
        reads = Facts.read(tool.facts).hints.get("readOnlyHint", False)
        tool.row.settings = {"read_only": reads}
        tool.row.save()
        AccessRule.objects.create(tool=tool.row, user=ada, allow=reads)
    return files


async def test_their_tools_run_and_a_user_may_read_but_not_write(files, chat, ollama):
    ollama.reply(
        call("convert_time", source_timezone="UTC", time="09:00", target_timezone="Asia/Tokyo"),
        call("git_status", repo_path=str(files)),
        call("read_text_file", path=str(files / "plan.txt")),
        call("get-tiny-image"),
        call("get-structured-content", location="Chicago"),
        call("write_file", path=str(files / "plan.txt"), content="Stay home"),
        call("git_add", repo_path=str(files), files=["plan.txt"]),
    )
    ollama.reply("Done.")
    reply = await chat.say()
    assert reply.statuses == ["succeeded"] * 5 + ["denied"] * 2, [c.error for c in reply.calls]
    time, status, plan, image, weather, *_ = reply.calls
    assert "T18:00:00+09:00" in time.result
    assert "plan.txt" in status.result
    assert plan.result == (files / "plan.txt").read_text() == "Fly on Friday"
    assert image.image_count == 1
    assert "temperature" in json.loads(weather.result)

    await in_database(AccessRule.objects.filter(tool__name="write_file").update, allow=True)
    ollama.reply(call("write_file", path=str(files / "plan.txt"), content="Stay home"))
    ollama.reply("Done.")
    [waiting] = (await chat.say("Change the plan")).calls
    assert (await chat.decide(waiting, "approve")).statuses == ["succeeded"]
    assert (files / "plan.txt").read_text() == "Stay home"
