import json
import re
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tools.models import CatalogTool, ToolCall, ToolDefinition
from tools.readable import indented

LOG = "/admin/tools/toolcall/"


def found(client, **query):
    return list(client.get(LOG, query).context["cl"].result_list)


def test_not_even_a_superuser_can_add_change_or_delete_a_call(admin_client, log_call):
    call = log_call()
    for path in ["add/", f"{call.pk}/change/", f"{call.pk}/delete/"]:
        assert admin_client.post(LOG + path, {"post": "yes"}).status_code == 403
    admin_client.post(LOG, {"action": "delete_selected", "_selected_action": call.pk, "post": "y"})
    assert ToolCall.objects.get() == call


def test_the_log_needs_its_own_permission_and_gives_no_other(staff, log_call):
    call = log_call()
    reviewer, other = staff("view_toolcall"), staff("view_conversation", "change_catalogtool")
    for path in ["", f"{call.pk}/change/", f"{call.pk}/sent.txt"]:
        assert (reviewer.get(LOG + path).status_code, other.get(LOG + path).status_code) == (
            200,
            403,
        )
    assert reviewer.get("/admin/tools/catalogtool/").status_code == 403
    assert reviewer.get(LOG, {"part__message__parent__text__contains": "x"}).status_code == 400


@pytest.mark.parametrize(
    ("fields", "query"),
    [
        ({"username": "gone & forgotten"}, {"username": "gone & forgotten"}),
        ({"tool_name": "old"}, {"tool_name": "old"}),
        ({"model": "big:7b"}, {"model": "big:7b"}),
        ({"status": "denied"}, {"status__exact": "denied", "username": ""}),
        ({"sent_arguments": '{"place": "서울"}'}, {"q": "서울"}),
        ({"result": "100% Sunny"}, {"q": "0% sunny"}),
        ({"error": "KeyError"}, {"q": "keyerror"}),
    ],
)
def test_a_filter_or_search_finds_its_calls_alone(admin_client, log_call, fields, query):
    log_call()
    assert [log_call(**fields)] == found(admin_client, **query)


def test_succeeded_calls_are_found_apart_from_all_others(admin_client, log_call):
    calls = {status: log_call(status=status) for status in ToolCall.Status}
    assert found(admin_client, status__exact="succeeded") == [calls["succeeded"]]


def test_a_name_that_no_call_has_finds_nothing(admin_client, log_call):
    log_call()
    assert found(admin_client, username="eve") == found(admin_client, model="\0") == []


def test_a_range_of_days_includes_both_in_the_servers_time_zone(admin_client, log_call, settings):
    settings.TIME_ZONE = "Asia/Seoul"
    times = ["01T23:59:59.9", "02T00:00", "03T23:59:59.9", "04T00:00"]
    moments = [datetime.fromisoformat(f"2030-01-{time}") for time in times]
    calls = [log_call(created_at=m.replace(tzinfo=ZoneInfo("Asia/Seoul"))) for m in moments]
    assert found(admin_client, since="2030-01-02", until="2030-01-03") == [calls[2], calls[1]]
    for day in ["yesterday", "0001-01-01"]:
        assert admin_client.get(LOG, {"since": day}).url.endswith("?e=1")


def test_the_list_loads_no_long_column_and_no_more_for_more_rows(log_call, queries):
    log_call()
    few = queries(LOG)
    for number in range(60):
        log_call(username=f"user{number}", duration_ms=number * 100)
    assert len(queries(LOG)) == len(few)
    assert not re.search(r'"(result|error|traceback|arguments|repairs)"', " ".join(few))


def test_a_calls_page_tells_its_whole_story_as_text(admin_client, log_call, text):
    call = log_call(
        sent_name="Calculate",
        sent_arguments='{"x": "9.10"}',
        arguments='{"x": 9.10}',
        repairs="Read x as a number.",
        approval="approved",
        status="failed",
        error="<script>alert(1)</script>",
        traceback="Traceback (most recent call last)",
        duration_ms=1234,
        prompt_tokens=1500,
        reply_tokens=20,
        definition=ToolDefinition.objects.create(digest="d", text='{"name":"calculate"}'),
    )
    page = text(admin_client.get(f"{LOG}{call.pk}/change/"))
    for words in [
        "Status Failed",
        "Duration 1.2 s",
        "Name as sent Calculate",
        "Approved by the user",
        "1,500 prompt, 20 reply",
        'Arguments as sent Plain text { "x": "9.10" }',
        'Arguments as validated Plain text { "x": 9.10 }',
        "Read x as a number.",
        "<script>alert(1)</script>",
        "Traceback (most recent call last)",
        'offered Plain text { "name": "calculate" }',
    ]:
        assert words in page


def test_a_huge_value_is_cut_and_the_whole_is_plain_text(admin_client, log_call):
    call = log_call(result="<p>é" * 1_000_000)
    page = admin_client.get(f"{LOG}{call.pk}/change/").text
    assert len(page) < 100_000
    link = re.search(r'href="([^"]+)">All 4,000,000 characters', page)[1]
    whole = admin_client.get(link)
    assert (whole.text, whole["Content-Type"]) == (call.result, "text/plain; charset=utf-8")
    assert whole["X-Content-Type-Options"] == "nosniff"
    assert admin_client.get(f"{LOG}{call.pk}/username.txt").status_code == 404
    assert admin_client.get(f"{LOG}not-an-id/change/").status_code == 404


@given(
    st.recursive(
        st.none() | st.integers() | st.floats() | st.text(),
        lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
        max_leaves=8,
    )
)
def test_json_is_indented_as_the_standard_library_does_it(value):
    compact = json.dumps(value, ensure_ascii=False)
    assert indented(compact) == json.dumps(value, ensure_ascii=False, indent=2)


@pytest.mark.parametrize(
    "value",
    [
        "It is 3:15, or so",
        "[1] a note, and {more}",
        "[" * 5000,
        "[2024-01-02, 12:00] the job began",
        '{"a": 1}\nThe rest is words',
        '{"a": 1} or',
        '{"a": 1}\n{"a": 2}\n{"a',
    ],
)
def test_other_text_is_left_as_it_is(value):
    assert indented(value) == indented(value, is_cut=True) == value


def test_json_that_was_cut_is_still_indented():
    assert indented('[{"a":1,"b":"x, y', is_cut=True) == '[\n  {\n    "a": 1,\n    "b": "x, y'


def test_json_is_indented_wherever_it_was_cut():
    whole = json.dumps({"a": [-1.5e-9, True, None, {}, {"b": 'é "x"\\ y'}], "c": []})
    for end in range(len('{"a":'), len(whole)):
        assert indented(whole[:end], is_cut=True).startswith('{\n  "a":')


def test_deleting_a_tool_keeps_its_calls(admin_client, log_call, text):
    row = CatalogTool.objects.create(name="sums")
    call = log_call(tool=row, tool_name="sums")
    admin_client.post(f"/admin/tools/catalogtool/{row.pk}/delete/", {"post": "yes"})
    assert "sums (not in the catalog)" in text(admin_client.get(f"{LOG}{call.pk}/change/"))


@pytest.mark.parametrize("from_the_list", [False, True])
def test_deleting_a_user_takes_their_chats_unread_and_keeps_their_calls(
    staff, ada, make_chat, text, from_the_list
):
    chat, call = make_chat(2)
    client = staff("view_user", "delete_user", "view_toolcall")
    url = "/admin/auth/user/" + ("" if from_the_list else f"{ada.pk}/delete/")
    sent = {"action": "delete_selected", "_selected_action": ada.pk}
    question = text(client.post(url, sent) if from_the_list else client.get(url))
    assert "Chats: 1" in question
    assert chat.title not in question
    assert client.post(url, sent | {"post": "yes"}).status_code == 302
    assert [c.expires_at is not None for c in found(client, username="ada")] == [True, True]
    assert "ada (deleted)" in text(client.get(f"{LOG}{call.pk}/change/"))


def test_pages_follow_on_and_counting_stops_at_a_limit(admin_client, log_call, text, monkeypatch):
    calls = [log_call() for _ in range(70)]
    assert found(admin_client) + found(admin_client, p=2) == calls[::-1]
    assert "1–50 of 70 calls Next" in text(admin_client.get(LOG))
    assert "1–50 of more than 50 calls" in text(admin_client.get(LOG, {"q": "ADA calc"}))
    monkeypatch.setattr("tools.admin.calls.paging.MOST_COUNTED", 60)
    assert "1–50 of more than 60 calls" in text(admin_client.get(LOG))
    assert "Previous 51–70 of 70 calls" in text(admin_client.get(LOG, {"p": 2}))
    for page in (0, 3, 10**30):
        assert admin_client.get(LOG, {"p": page}).url.endswith("?e=1")


def test_a_search_takes_names_ids_and_phrases_and_every_term_must_match(admin_client, log_call):
    rain, other = log_call(username="Émile", result="light rain"), log_call(result="rain, light")
    for query in ['"light rain"', "émile rain", str(rain.pk)]:
        assert found(admin_client, q=query) == [rain]
    assert found(admin_client, q="light rain") == [other, rain]
    assert found(admin_client, q="r_in") == found(admin_client, q="rain " * 200) == []


def test_sorting_by_duration_lists_the_calls_that_ran(admin_client, log_call):
    slow, quick, _ = (log_call(duration_ms=ms) for ms in (900, 2, None))
    assert found(admin_client, o="-5") == [slow, quick]
