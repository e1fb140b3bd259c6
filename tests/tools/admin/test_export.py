import csv
import io
import json
import time
from datetime import UTC, datetime

import pytest

from tools.admin.calls import export

EXPORT = "/admin/tools/toolcall/export"


def test_batches_lose_and_repeat_no_call_of_the_same_moment(
    admin_client, log_call, download, monkeypatch
):
    monkeypatch.setattr(export, "BATCH_ROWS", 3)
    monkeypatch.setattr(export, "FETCHED_ROWS", 2)
    monkeypatch.setattr(export, "BATCH_CHARACTERS", 5000)
    days = [datetime(2030, 1, 1 + n // 5, tzinfo=UTC) for n in range(20)]
    calls = [log_call(created_at=d, result="é\u2028\n" * n * 50) for n, d in enumerate(days)]
    log_call(created_at=days[7], username="bob")
    query = {"username": "ada", "since": "2030-01-02", "until": "2030-01-03"}
    rows = map(json.loads, download(admin_client, "jsonl", **query).splitlines())
    wanted = sorted(calls[5:15], key=lambda call: (call.created_at, call.pk), reverse=True)
    assert [(row["id"], row["result"]) for row in rows] == [(str(c.pk), c.result) for c in wanted]


@pytest.mark.parametrize("formula", ["=1+1", "+1", "-1", "@SUM(A1)", " =1", "\t=1", "＝1"])
def test_a_cell_is_never_a_formula(admin_client, log_call, download, formula):
    log_call(result=formula, tool_name=formula, error='서울;=1,"x"\n', duration_ms=1.5)
    text = download(admin_client, "csv")
    [row] = csv.DictReader(io.StringIO(text.removeprefix("\ufeff"), newline=""))
    assert (text[0], row["result"], row["tool_name"]) == ("\ufeff", f"'{formula}", f"'{formula}")
    assert (row["error"], row["duration_ms"]) == ('서울;=1,"x"\n', "1.5")


def test_an_export_needs_the_permission_and_sound_filters(admin_client, staff):
    assert staff("view_conversation").get(f"{EXPORT}.csv").status_code == 403
    for query in [{"until": "soon"}, {"min_ms": "slow"}, {"result__contains": "x"}]:
        assert admin_client.get(f"{EXPORT}.csv", query).status_code == 400


def test_the_server_reads_no_further_than_its_reader_has_come(server):
    server.create_user("root", admin=True)
    server.python(
        "ToolCall.objects.bulk_create("
        "ToolCall(result='x' * 100_000, status='succeeded') for _ in range(400))"
    )
    with server.client("root") as client:
        with client.stream("GET", f"{EXPORT}.jsonl") as response:
            time.sleep(2)
            server.sql("UPDATE tools_toolcall SET result = 'later' WHERE rowid <= 20")
            results = [json.loads(line)["result"][:5] for line in response.iter_lines()]
        assert results == ["xxxxx"] * 380 + ["later"] * 20
        with client.stream("GET", f"{EXPORT}.csv") as abandoned:
            next(abandoned.iter_raw())
        assert client.get("/healthz").status_code == 200
    assert "Traceback" not in server.output
