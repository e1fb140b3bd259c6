from datetime import UTC, datetime

from conversations.finding.search import search
from conversations.models import Attachment, Turn
from tests.support import sample_files
from tests.support.exports import (
    called,
    gpt_chat,
    gpt_exchange,
    left_out,
    outline,
    parts_of,
    run_import,
    zipped,
)
from tests.support.exports import gpt_node as node
from tools.models import ToolCall

BRANCHED = [
    node("system", "root", "system", at=None, is_visually_hidden_from_conversation=True),
    node("q1", "system", "user", "Where to?", at=1),
    node("a1", "q1", "assistant", "Lisbon.", at=2),
    node("a2", "q1", "assistant", "Porto.", at=5),
    node("q2", "a1", "user", "When?", at=3),
    node("a3", "q2", "assistant", "May.", at=4),
    node("q3", "system", "user", "Where else?", at=6),
]


def test_branches_dates_and_the_shown_branch_are_kept(ada):
    report = run_import(ada, [gpt_chat(*BRANCHED, current="a3", is_archived=True)])
    chat = ada.conversations.get()
    assert outline(chat) == [
        *("*Where to?", " *Lisbon.", "  *When?", "   *May.", " -Porto."),
        *("-Where else?", " -"),
    ]
    assert (chat.title, chat.is_archived, chat.model_name) == ("Trip", True, "")
    assert chat.updated_at == datetime(2024, 3, 1, 12, 1, 0, 250_000, UTC)
    assert chat.messages.get(text="When?").created_at == datetime(
        2024, 3, 1, 12, 0, 3, 500_000, UTC
    )
    turn = Turn.objects.get(reply__depth=3)
    assert (turn.model_name, turn.interface, turn.owner) == ("gpt-4o", "import", None)
    assert (report.added, report.omissions) == (1, [])


def test_imported_words_can_be_found_by_their_owner_alone(ada, bob):
    run_import(ada, [gpt_exchange()])
    assert search(ada, "lisbon") != search(ada, "zanzibar")
    assert search(bob, "lisbon") == search(bob, "zanzibar")


def test_thinking_a_call_and_its_result_become_one_reply_and_no_log_row(ada):
    thoughts = {"content_type": "thoughts", "thoughts": [{"summary": "Sum", "content": "Add."}]}
    recap = {"content_type": "reasoning_recap", "content": "Thought for 2s"}
    code = {"content_type": "code", "language": "unknown", "text": "2+2"}
    output = {"content_type": "execution_output", "text": "4"}
    chat = gpt_chat(
        node("q", "root", "user", "2+2?"),
        node("t", "q", "assistant", content=thoughts),
        node("r", "t", "assistant", content=recap),
        node("c", "r", "assistant", content=code, to="python"),
        node("o", "c", "tool", content=output, name="python"),
        node("a", "o", "assistant", "Four."),
    )
    assert run_import(ada, [chat]).omissions == []
    expected = [("thinking", "Add."), called("python", "2+2", "4"), ("text", "Four.")]
    assert parts_of(ada.conversations.get()) == expected
    assert not ToolCall.objects.exists()


def test_a_reply_that_forks_midway_becomes_two_whole_replies(ada):
    chat = gpt_chat(
        node("q", "root", "user", "Hi"),
        node("start", "q", "assistant", "Well,"),
        node("one", "start", "assistant", "yes", at=1),
        node("two", "start", "assistant", "no", at=2),
        current="one",
    )
    run_import(ada, [chat])
    assert outline(ada.conversations.get()) == ["*Hi", " *Well,|yes", " -Well,|no"]


def test_citations_become_links_and_other_marks_go(ada):
    marker = "\ue200cite\ue202turn0search1\ue201"
    references = [{"matched_text": marker, "alt": "([Port](https://example.org))"}]
    text = f"Sunny. {marker}\ue200navlist\ue202x\ue201 Dry【4†source】 【注意】"
    chat = gpt_chat(
        node("q", "root", "user", "Hi"),
        node("a", "q", "assistant", text, content_references=references),
    )
    run_import(ada, [chat])
    expected = "Sunny. ([Port](https://example.org)) Dry 【注意】"
    assert parts_of(ada.conversations.get()) == [("text", expected)]


def test_custom_instructions_become_the_chats_instructions(ada):
    context = node(
        *("context", "root", "user"),
        content={"content_type": "user_editable_context", "user_instructions": "Wrapped"},
        user_context_message_data={"about_model_message": "Be brief."},
    )
    run_import(ada, [gpt_chat(context, node("q", "context", "user", "Hi"))])
    chat = ada.conversations.get()
    assert (chat.instructions, outline(chat)) == ("Be brief.", ["*Hi", " *"])


def test_a_split_zip_in_a_folder_is_read_with_its_uploads(ada):
    def pointer(key):
        part = {"content_type": "image_asset_pointer", "asset_pointer": f"sediment://{key}"}
        return {"content_type": "multimodal_text", "parts": [part, ""]}

    with_photo = gpt_chat(
        node("q", "root", "user", content=pointer("file_00ab")),
        node("q2", "q", "user", content=pointer("file_gone")),
        key="c2",
        title=None,
    )
    files = {
        "export/conversations-001.json": [with_photo],
        "export/conversations-000.json": [gpt_exchange()],
        "export/user.json": {"id": "user-1"},
        "export/shared_conversations.json": [{"id": "s", "title": "Trip"}],
        "export/file_00ab.dat": sample_files.image(),
        "export/file-Zz-notes.json": b"{broken",
        "__MACOSX/export/._conversations-000.json": b"\0\5\26\7",
    }
    report = run_import(ada, zipped(files))
    assert report.added == 2
    assert left_out(report) == "Chat 2: The file file_gone, which is not in the export."
    assert Attachment.objects.get(messages__depth=0).kind == "image"
    assert outline(ada.conversations.get(title="Imported chat"))[2] == "  *[file_gone]"


def test_what_is_skipped_is_listed_and_the_rest_comes_in(ada):
    odd = node("a", "q", "assistant", content={"content_type": "hologram"})
    export = [
        gpt_chat(key="empty", title="Empty"),
        gpt_exchange(key="bad", title="Bad") | {"mapping": {"x": {"message": {"author": 3}}}},
        7,
        gpt_chat(node("q", "root", "user", "Hi"), odd, title="Odd"),
    ]
    report = run_import(ada, export)
    assert [chat.title for chat in ada.conversations.all()] == ["Odd"]
    empty, bad, number, kind = left_out(report).splitlines()
    assert empty == "Empty: The chat was skipped. It has no messages."
    assert bad.startswith("Bad: The chat was skipped. mapping.x.message.author")
    assert number == "Chat 3: The chat was skipped. It is not in the form of a chat."
    assert kind == "Odd: A message of the kind “hologram”."


def test_chats_without_ids_are_not_merged_for_having_the_same_root(ada):
    chats = [gpt_chat(node(text, "root", "user", text), key=None) for text in ("One", "Two")]
    assert run_import(ada, chats).added == 2
