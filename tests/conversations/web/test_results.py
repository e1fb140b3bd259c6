import asyncio
import json

import pytest
from django.template.loader import render_to_string
from django.urls import reverse

from conversations.database import in_database
from conversations.models import Part
from conversations.web.renderers import sources
from conversations.web.renderers.table import rows_of
from conversations.web.results import parse
from tests.support.scripted_ollama import call
from tools.models import ToolCall

TOOLS = '''
from tools import Image

@tool(read_only=True)
def report() -> str:
    """List rows."""
    return '[{"item": "=1+1", "cost": -9.10}, {"item": "Thé; jam", "cost": null}]'

@tool(read_only=True)
def draw() -> list:
    """Draw."""
    return ["Drawn.", Image(b"dots"), Image(b"<svg/>", "image/svg+xml")]
'''


def draw(result):
    logged = ToolCall(sent_arguments="{}", status="succeeded", result=json.dumps(result))
    return render_to_string("chat/part.html", {"part": Part(kind="call", call=logged)})


def test_rows_are_a_table_of_text():
    card = draw({"rows": [{"<b>": "<i>"}] * 60, "note": "More."})
    assert (card.count("<td>&lt;i&gt;</td>"), "<b>" in card) == (50, False)
    assert "60 rows, not all shown here · note: More." in card


def test_sources_are_links_only_to_the_web():
    assert 'href="https://a.example/"' in draw([{"title": "A", "url": "https://a.example/"}])
    assert 'href="javascript' not in draw([{"title": "A", "url": "javascript:a()"}])


@pytest.mark.parametrize("result", [{"a": 1}, [1, 2], [{"a": {"b": 1}}], [], [{}], "text"])
def test_anything_else_stays_folded(result):
    assert 'class="shown' not in draw(result)


async def test_only_the_owner_gets_a_calls_csv_and_images(chat, ollama, drop_in, client, ada, bob):
    await in_database(drop_in, TOOLS)
    ollama.reply(call("report"), call("draw"))
    ollama.reply("There.")
    report, drawing = (await chat.say()).calls
    assert (drawing.image_count, "can't be shown" in drawing.result) == (1, True)
    urls = [reverse("call-rows", args=[report.pk]), reverse("call-image", args=[drawing.pk, 0])]

    def fetch_as(user):
        client.force_login(user)
        return list(map(client.get, urls))

    rows, image = await asyncio.to_thread(fetch_as, ada)
    assert rows.text == '\ufeff"item","cost"\r\n"\'=1+1","-9.10"\r\n"Thé; jam",""\r\n'
    assert (image.content, image["Content-Type"]) == (b"dots", "image/png")
    assert [each.status_code for each in await asyncio.to_thread(fetch_as, bob)] == [404, 404]


def test_a_renderer_that_fails_gives_way_to_the_next(monkeypatch, caplog):
    monkeypatch.setattr(sources, "draw", lambda call, value: 1 / 0)
    assert "<tbody>" in draw([{"item": "tea"}])
    assert "ZeroDivisionError" in caplog.text


def test_half_a_surrogate_pair_in_a_result_can_be_drawn():
    assert "cut \ufffd".encode() in draw([{"text": "cut \ud83d"}]).encode().split(b"<tbody>")[1]


@pytest.mark.parametrize("number", ["-9.10", "0.00000001", "-1e5", "1e9999999999999999999999"])
def test_a_download_has_each_number_as_it_was_written(number):
    rows = rows_of(parse(f'[{{"n": {number}, "text": "cut \\ud83d"}}]'))
    assert rows.as_csv().splitlines()[1] == f'"{number}","cut \ufffd"'
