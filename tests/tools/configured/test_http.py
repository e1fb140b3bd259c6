import json
from urllib.parse import parse_qs, unquote, urlsplit

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tools import catalog
from tools.builtin.http.template import Template
from tools.definition import InvalidArguments


def test_a_get_fills_its_gaps_and_keeps_part_of_the_reply(add_row, web, run):
    row = add_row(
        "http_request",
        url=f"{web.url}/orders/{{number}}?lang={{lang}}",
        parameters="limit: {type: integer, optional: true}\nlang: {optional: true}",
        keep="items[].name",
    )
    web.answer({"items": [{"name": "Tea", "cost": 1}]})
    call = run(number="a b/c", limit="2")
    assert (call.result, call.approval) == ('["Tea"]', "not_needed")
    assert web.received[0].target == "/orders/a%20b%2Fc?limit=2"
    assert catalog.entry_for(row).offer.parameters["required"] == ["number"]


def test_a_post_sends_json_and_is_an_action(add_row, web, run):
    add_row("http_request", method="POST", url=web.url, parameters="note: What to note.")
    web.answer(b"", 204)
    call = run(note='é"\n')
    assert (call.result, call.approval) == ("Done (HTTP 204).", "approved")
    assert json.loads(web.received[0].body) == {"note": 'é"\n'}


@pytest.mark.parametrize("value", ["..", ".", "", "../admin", "a/../b", "%2e%2e", "..\\x", "..;"])
def test_an_argument_cannot_climb_the_path(add_row, web, run, value):
    add_row("http_request", url=f"{web.url}/files/{{name}}/text")
    assert (run(name=value).status, web.received) == ("invalid", [])


def test_an_argument_cannot_add_a_header(add_row, web, run):
    add_row("http_request", url=web.url, headers="X-Note: {note}")
    assert (run(note="a\r\nX-Admin: 1").status, web.received) == ("invalid", [])


@given(st.text(), st.text())
def test_arguments_stay_in_their_own_gaps(step, term):
    template = Template("GET", "https://shop.example/a/{step}/b?q={term}&c=1", "", None)
    try:
        url = urlsplit(template.fill({"step": step, "term": term}, {}).url)
    except InvalidArguments:
        assert step.strip(".") == "" or ".." in unquote(step)
        return
    assert (url.netloc, url.fragment) == ("shop.example", "")
    assert list(map(unquote, url.path.split("/"))) == ["", "a", step, "b"]
    assert parse_qs(url.query, keep_blank_values=True) == {"q": [term], "c": ["1"]}


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"url": "https://{host}/a"}, "no {gap} before its path"),
        ({"url": "https://shop.example{rest}"}, "no {gap} before its path"),
        ({"headers": "Host: {host}"}, "set by Callboard"),
        ({"parameters": "a: b\nc: [d"}, "Line 2"),
        ({"parameters": "a: {type: whole}"}, "Parameter a.type"),
        ({"keep": "a["}, "keep"),
    ],
)
def test_a_row_that_makes_no_request_says_why(add_row, given, cause):
    row = add_row("http_request", **{"url": "https://shop.example/"} | given)
    assert cause in catalog.entry_for(row).problem


@pytest.mark.parametrize(
    ("status", "error"),
    [(404, "HTTP 404. gone"), (302, "not followed"), (500, "not known"), (None, "not known")],
)
def test_a_failed_action_says_whether_it_may_have_acted(add_row, web, run, status, error):
    add_row("http_request", method="DELETE", url=web.url)
    web.answer(b"gone", status, Location="/elsewhere")
    assert error in run().error
    assert len(web.received) == 1
