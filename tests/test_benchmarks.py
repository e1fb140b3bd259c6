"""The benchmarks' driver keeps up with Callboard. No figure is judged here."""

import sqlite3
import sys
from contextlib import closing

import pytest

from benchmarks.peers.api_path import both_paths
from benchmarks.peers.callboard_driver import Callboard
from benchmarks.peers.driver import on_scripted_model
from benchmarks.peers.measure_server import play_alone
from benchmarks.peers.script import MARKER, Script


@pytest.mark.skipif(sys.platform != "linux", reason="The benchmarks need Linux.")
async def test_the_peer_benchmark_plays_a_turn_on_callboard_and_finds_it_stored(tmp_path):
    (tmp_path / "callboard").symlink_to(sys.prefix)
    # Long enough for a list, a code block and a table, and slow enough to come as patches.
    script = Script(tokens=300, rate=500, calls=2)
    async with on_scripted_model(tmp_path / "data") as (model_url, http):
        driver = Callboard(tmp_path, tmp_path / "data", model_url, http)
        async with driver.running():
            await driver.prepare(users=1)
            turn, _cpu = await play_alone(driver, script)
            url = await driver.store_chat(["Is it kept?", "It is **kept**."])
            async with http.get(url, cookies={"callboard_session": driver.sessions[0]}) as page:
                assert "It is <strong>kept</strong>." in await page.text()

    assert list(turn.markers_seen) == [int(index) for index in MARKER.findall(script.reply)]
    assert turn.model.tool_results == ["call 0", "call 1"]
    assert not driver.failed_to_store(script)
    with closing(sqlite3.connect(driver.database)) as database, database:
        database.execute("UPDATE conversations_part SET text = substr(text, 1, length(text) - 1)")
    assert driver.failed_to_store(script)


@pytest.mark.skipif(sys.platform != "linux", reason="The benchmarks need Linux.")
async def test_the_api_benchmark_reads_a_whole_reply(tmp_path):
    script = Script(tokens=100, rate=500)
    async with both_paths(tmp_path) as paths:
        turn, _cpu = await play_alone(paths["API"], script)
    assert list(turn.markers_seen) == [int(index) for index in MARKER.findall(script.reply)]
