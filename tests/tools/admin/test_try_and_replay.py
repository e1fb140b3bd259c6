import html
import json
import re
import uuid

import pytest
from django.urls import reverse

from conversations.turn.prompting import tokens
from tools import catalog
from tools.models import CatalogTool, ToolCall

LOG = "/admin/tools/toolcall/"


@pytest.fixture(autouse=True)
def tools(drop_in):
    drop_in('''
        @tool(read_only=True)
        def echo(text: str, times: int = 1, tags: list[str] | None = None) -> str:
            """Repeat <b>text</b>."""
            return repr((text * times, tags))

        @tool
        def send(to: str) -> str:
            """Send."""
            return f"Sent to {to}."
    ''')


def row(name):
    return CatalogTool.objects.get(name=name)


def page(name):
    return reverse("admin:tools_try", args=[row(name).pk])


def answer(question):
    fields = re.findall(r'type="hidden" name="([^"]+)" value="([^"]*)"', question.text)
    return {name: html.unescape(value) for name, value in fields}


def test_a_tools_page_shows_the_exact_offer_and_its_cost(admin_client, text):
    offer = catalog.entry_for(row("echo")).offer
    response = admin_client.get(page("echo"))
    shown = re.search(r"<pre[^>]*>([^<]*)</pre>", response.text)[1]
    assert json.loads(html.unescape(shown)) == json.loads(offer.text)
    assert f"About {tokens.of_offers([offer])} tokens" in text(response)


def test_a_read_only_tool_runs_at_once_and_is_logged(staff, text):
    sent = {"argument-text": " a\r\n", "argument-times": "2", "argument-tags": '["x"]'}
    response = staff("view_catalogtool").post(page("echo"), sent, follow=True)
    assert r"(' a\n a\n', ['x'])" in text(response)
    assert ToolCall.objects.values_list("interface", "status").get() == ("admin", "succeeded")
    assert staff("view_catalogtool").get(response.redirect_chain[0][0]).status_code == 404


def test_a_form_with_a_mistake_runs_nothing(admin_client, text):
    words = text(admin_client.post(page("echo"), {"argument-times": "x"}))
    assert "This field is required." in words
    assert "Enter a whole number." in words
    assert not ToolCall.objects.exists()


@pytest.mark.parametrize(("name", "approval"), [("send", "never"), ("echo", "ask")])
def test_it_asks_first_and_an_answer_sent_twice_runs_once(admin_client, name, approval):
    CatalogTool.objects.update(approval=approval)
    question = admin_client.post(page(name), {"argument-to": "a", "argument-text": "a"})
    assert not ToolCall.objects.exists()
    first, second = (admin_client.post(page(name), answer(question)) for _ in range(2))
    assert (ToolCall.objects.get().status, first.url) == ("succeeded", second.url)


def test_a_tool_that_changed_since_the_question_asks_again(admin_client, text):
    question = admin_client.post(page("send"), {"argument-to": "bob"})
    row("send").save()
    assert "Run send?" in text(admin_client.post(page("send"), answer(question)))


def test_access_binds_the_admin_too(staff, text):
    CatalogTool.objects.update(audience="superusers")
    response = staff("view_catalogtool").post(page("echo"), {"argument-text": "a"}, follow=True)
    assert "echo may not be used: for superusers only" in text(response)


def test_a_replay_asks_runs_as_the_admin_and_shows_both_results(admin_client, ada, log_call, text):
    call = log_call(user=ada, tool=row("send"), arguments='{"to": "bob"}', result="Sent before.")
    url = f"{LOG}{call.pk}/replay/"
    assert url in admin_client.get(f"{LOG}{call.pk}/change/").text
    question = admin_client.post(url)
    assert ToolCall.objects.count() == 1
    words = text(admin_client.post(url, answer(question), follow=True))
    assert re.search("Original .* Sent before. Replay .* Sent to bob.", words)
    replay = ToolCall.objects.get(replay_of=call.pk)
    assert (replay.username, replay.interface) == ("admin", "replay")
    assert str(replay.pk) in admin_client.get(f"{LOG}{call.pk}/change/").text


def test_a_reviewer_can_neither_try_nor_replay(staff, log_call):
    call, reviewer = log_call(tool=row("echo")), staff("view_toolcall")
    assert "/replay/" not in reviewer.get(f"{LOG}{call.pk}/change/").text
    for url in (page("echo"), f"{LOG}{call.pk}/replay/"):
        assert reviewer.post(url).status_code == 403


def test_what_cannot_run_says_why(admin_client, log_call, text):
    CatalogTool.objects.create(name="gone", callable_name="gone")
    assert "code is missing" in text(admin_client.post(page("gone")))
    replayed = admin_client.post(f"{LOG}{log_call().pk}/replay/", follow=True)
    assert "The tool is not in the catalog." in text(replayed)


def test_a_calls_neighbours_are_those_of_its_turn_in_order(admin_client, log_call, text, queries):
    turn = uuid.uuid4()
    url = f"{LOG}{log_call(turn_id=turn, tool_name='first').pk}/change/"
    few = queries(url)
    log_call(turn_id=uuid.uuid4(), tool_name="stranger")
    for name in ("second", "third"):
        log_call(turn_id=turn, tool_name=name)
    words = text(admin_client.get(url)).partition("In this turn")[2]
    assert re.findall("first|second|third|stranger", words) == ["first", "second", "third"]
    assert len(queries(url)) == len(few)
