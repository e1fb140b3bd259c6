import base64
import html
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from conversations.models import Attachment, ChatModel, Turn
from conversations.transfer.formats.open_webui_markup import split
from tests.support import sample_files
from tests.support.exports import (
    called,
    left_out,
    outline,
    parts_of,
    run_import,
    webui_chat,
    zipped,
)
from tests.support.exports import webui_message as message

QUESTION = message("q", None, "user", "Weather?")
PARTS = [
    ("thinking", "Look <it> up."),
    called("weather", '{"city": "Oslo"}', 'It\'s "cold"'),
    ("text", "Cold."),
]


def call_tag(name, arguments, result):
    arguments, result = html.escape(json.dumps(arguments)), html.escape(json.dumps(result))
    return (
        f'<details type="tool_calls" done="true" id="1" name="{name}" arguments="{arguments}" '
        f'result="{result}" files="">\n<summary>Tool Executed</summary>\n</details>\n'
    )


MARKUP = (
    '<details type="reasoning" done="true" duration="2">\n<summary>Thought</summary>\n'
    "&gt; Look &lt;it&gt; up.\n</details>\n"
    + call_tag("weather", '{"city": "Oslo"}', 'It\'s "cold"')
    + "Cold."
)
OUTPUT = [
    {"type": "reasoning", "summary": None, "content": [{"text": "Look <it> up."}]},
    {"type": "function_call", "call_id": "1", "name": "weather", "arguments": '{"city": "Oslo"}'},
    {
        "type": "function_call_output",
        "call_id": "1",
        "output": [{"type": "input_text", "text": 'It\'s "cold"'}],
    },
    {"type": "message", "content": [{"type": "output_text", "text": "Cold."}]},
]


@pytest.mark.parametrize(
    ("content", "output"),
    [(MARKUP, None), ("", OUTPUT), (MARKUP, OUTPUT), ("Cold.", OUTPUT[:-1])],
    ids=["markup", "output", "both", "text beside output"],
)
def test_every_way_of_storing_a_call_reads_the_same(ada, content, output):
    run_import(ada, [webui_chat(QUESTION, message("a", "q", "assistant", content, output=output))])
    assert parts_of(ada.conversations.get()) == PARTS


@given(st.text(st.characters(codec="utf-8", exclude_characters="\0"), min_size=1))
def test_any_result_comes_out_of_the_markup_as_it_went_in(result):
    [part] = split(call_tag("echo", "{}", result))
    assert part.result == result


def test_markup_that_a_reply_only_writes_about_stays_text():
    text = f"Like so:\n```html\n{call_tag('a', '', '')}```\n<details><summary>x</summary></details>"
    assert [(part.kind, part.text) for part in split(text)] == [("text", text)]


def test_replies_of_one_second_keep_their_order_models_and_ratings(ada):
    ChatModel.objects.create(name="llama3:8b")
    chat = webui_chat(
        QUESTION,
        message("z", "q", "assistant", "First", model="llama3:8b", annotation={"rating": -1}),
        message("a", "q", "assistant", "Second", model="qwen3:4b"),
        current="z",
        pinned=True,
    )
    run_import(ada, [chat])
    chat = ada.conversations.get()
    assert outline(chat) == ["*Weather?", " *First", " -Second"]
    assert (chat.model_name, chat.is_pinned) == ("llama3:8b", True)
    assert dict(Turn.objects.values_list("model_name", "rating")) == {
        "llama3:8b": -1,
        "qwen3:4b": 0,
    }


def test_only_valid_options_are_kept_and_the_others_are_listed(ada):
    params = {"system": "Be dry.", "temperature": 0, "think": False, "seed": "x", "mirostat": 1}
    report = run_import(ada, [webui_chat(QUESTION, params=params | {"top_k": None})])
    chat = ada.conversations.get()
    assert (chat.instructions, chat.options) == ("Be dry.", {"temperature": 0, "thinking": False})
    assert "out of range: mirostat, seed." in left_out(report)


def test_chats_of_one_folder_stay_together_and_a_folder_s_export_names_it(ada):
    ids = {"a": "0123abcd-1", "b": "0123abcd-1", "c": "ffff0000-2", "d": None, "e": "9"}
    *chats, named = [webui_chat(QUESTION, key=key, folder_id=id_) for key, id_ in ids.items()]
    assert "Its folder's name" in left_out(run_import(ada, chats))
    report = run_import(ada, zipped({"folder-Tax-2026-export-1767225600000 (1).json": [named]}))
    assert report.omissions == []
    folders = ada.conversations.order_by("import_key").values_list("folder__name", flat=True)
    assert list(folders) == [*["Open WebUI 0123abcd"] * 2, "Open WebUI ffff0000", None, "Tax-2026"]


def test_an_image_in_the_export_is_attached_and_a_file_left_behind_is_listed(ada):
    address = "data:image/png;base64," + base64.b64encode(sample_files.image()).decode()
    files = [
        {"type": "image", "url": address},
        {"type": "file", "name": "plan.pdf", "url": "/api/1"},
    ]
    report = run_import(ada, [webui_chat(QUESTION | {"files": files})])
    assert Attachment.objects.get(messages__text="Weather?").name == "image.png"
    assert left_out(report) == "Weather: The file plan.pdf, which is not in the export."


def test_json_lines_and_a_chat_without_its_row_or_its_history_are_read(ada):
    said = [{"role": "user", "content": "Old?"}, {"role": "assistant", "content": "Very."}]
    lines = [webui_chat(QUESTION), {"title": "Old", "models": [], "messages": said}]
    assert run_import(ada, "\n".join(map(json.dumps, lines)).encode()).added == 2
    assert outline(ada.conversations.get(title="Old")) == ["*Old?", " *Very."]
