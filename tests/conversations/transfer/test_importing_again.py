import threading

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from conversations.models import Message, Turn
from conversations.transfer import saving_chats
from conversations.transfer.importing import Cancelled
from tests.support.exports import gpt_chat, gpt_exchange, left_out, outline, run_import
from tests.support.exports import gpt_node as node

FIRST = [node("q", "root", "user", "Where to?"), node("a", "q", "assistant", "Lisbon.", at=1)]
LATER = [node("q2", "a", "user", "When?", at=2), node("a2", "q2", "assistant", "May.", at=3)]


def test_a_second_import_adds_nothing(ada):
    run_import(ada, [gpt_exchange(), gpt_exchange()])
    report = run_import(ada, [gpt_exchange()])
    assert (report.added, report.unchanged, report.omissions) == (0, 1, [])
    assert Message.objects.count() == 2


def test_two_users_can_import_the_same_file(ada, bob):
    run_import(ada, [gpt_exchange()])
    assert run_import(bob, [gpt_exchange()]).added == 1
    assert outline(ada.conversations.get()) == outline(bob.conversations.get())


def test_a_chat_that_has_grown_gains_its_new_messages_and_keeps_its_new_name(ada):
    run_import(ada, [gpt_chat(*FIRST)])
    ada.conversations.update(title="Mine")
    assert run_import(ada, [gpt_chat(*FIRST, *LATER)]).extended == 1
    chat = ada.conversations.get(title="Mine")
    assert outline(chat) == ["*Where to?", " *Lisbon.", "  *When?", "   *May."]


def test_a_chat_that_went_on_in_both_places_keeps_both_branches(ada):
    run_import(ada, [gpt_chat(*FIRST)])
    chat = ada.conversations.get()
    asked = chat.messages.create(
        parent=chat.messages.get(depth=1), depth=2, role="user", text="Why?"
    )
    reply = chat.messages.create(parent=asked, depth=3, role="assistant")
    Turn.objects.create(conversation=chat, reply=reply, status="done")
    run_import(ada, [gpt_chat(*FIRST, *LATER)])
    assert outline(chat)[2:] == ["  -When?", "   -May.", "  *Why?", "   *"]


def test_a_message_that_was_reworded_is_listed_and_not_overwritten(ada):
    run_import(ada, [gpt_exchange()])
    report = run_import(ada, [gpt_exchange(answer="Porto.")])
    assert left_out(report) == "Trip: Other wordings of messages that are here already: 1."
    assert outline(ada.conversations.get())[1] == " *Lisbon."


def test_a_cancelled_import_leaves_a_sound_chat_that_the_next_completes(ada, monkeypatch):
    stop, export = threading.Event(), [gpt_chat(*FIRST, *LATER)]
    with monkeypatch.context() as patch:
        patch.setattr(saving_chats, "BATCH_WEIGHT", 1)
        patch.setattr(saving_chats, "index_messages", lambda ids: stop.set())
        with pytest.raises(Cancelled):
            run_import(ada, export, stop)
    assert outline(ada.conversations.get()) == ["*Where to?", " *Lisbon."]
    run_import(ada, export)
    assert len(outline(ada.conversations.get())) == 4


def test_a_very_deep_chat_is_imported_whole(ada):
    nodes = [node(str(n), str(n - 1), ["user", "assistant"][n % 2], "x", at=n) for n in range(1500)]
    run_import(ada, [gpt_chat(*nodes)])
    assert Message.objects.filter(is_on_path=True).count() == 1500


ROLES = st.sampled_from(["user", "assistant", "system"])


@settings(max_examples=40, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.tuples(st.integers(0, 9), ROLES, st.none() | st.integers(0, 3)), max_size=10))
def test_any_tree_gets_the_stored_shape_and_loses_no_text_unlisted(ada, drawn):
    ada.conversations.all().delete()
    nodes = [
        node(str(n), str(parent), role, f"<{n}>", at=at)
        for n, (parent, role, at) in enumerate(drawn)
    ]
    export = [gpt_chat(node("q", "root", "user", "Hi"), *nodes)]
    report = run_import(ada, export)
    stored = outline(ada.conversations.get())
    lost = [
        n
        for n, (_, role, _) in enumerate(drawn)
        if role != "system" and f"<{n}>" not in str(stored)
    ]
    assert not lost or "form a loop" in left_out(report)
    assert run_import(ada, export).unchanged == 1
    assert outline(ada.conversations.get()) == stored
