import html
import re
import unicodedata

import pytest
from django.core.management import call_command
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from conversations.finding.index import PIECE_CHARACTERS, index_messages
from conversations.finding.matching import candidates
from conversations.finding.search import search
from conversations.finding.snippets import highlighted
from conversations.finding.terms import Query, fold, terms_of
from conversations.models import Conversation, Message, Part, SearchEntry

FOUND = [
    ("The Quick brown fox", "BROWN qui", ["Qui", "brown"]),
    ("Un café à Noël", "cafe noel", ["café", "Noël"]),
    ("A plain cafe", "CAFÉ", ["cafe"]),
    (unicodedata.normalize("NFD", "Tiếng Việt"), "viet", [unicodedata.normalize("NFD", "Việt")]),
    ("Große Straße", "strasse", ["Straße"]),
    (
        "İstanbul ve Diyarbakır, Łódź",
        "istanbul DIYARBAKIR lodz",
        ["İstanbul", "Diyarbakır", "Łódź"],
    ),
    ("Ёлка в Москве", "елка МОСКВ", ["Ёлка", "Москв"]),
    ("Οδυσσεύς", "ΟΔΥΣΣΕΥΣ", ["Οδυσσεύς"]),
    ("我明天去北京看猫。", "猫", ["猫"]),
    ("我明天去北京看猫。", "北京", ["北京"]),
    ("我明天去北京看猫。", "天去北京看", ["天去北京看"]),
    ("我用Python写代码", "python 代码", ["Python", "代码"]),
    ("ｶﾞｲﾄﾞブックを読む", "ガイド", ["ｶﾞｲﾄﾞ"]),
    ("ジョン・スミス", "ジョン スミス", ["ジョン", "スミス"]),
    ("서울에서 만나요", "서울", ["서울"]),
    ("서울에서 만나요", "요", ["요"]),
    ("ฉันชอบกินข้าวผัดมาก", "ข้าวผัด", ["ข้าวผัด"]),
    ("ฉันชอบกินข้าวผัดมาก", "มา", ["มา"]),
    ("मुझे हिन्दी किताबें पसंद हैं।", "किताब हैं", ["किताब", "हैं"]),
    ("قرأتُ الكِتَاب، في المدرسة", "كتاب مدرسه", ["كِتَاب", "مدرسة"]),
    ("I write C++ and not C", "c++", ["C++"]),
    ("Call get_user(42) now", "get_user(42)", ["get", "user", "42"]),
    ("this or not that", '"this" OR NOT -that* & | ! :* \\ \'', ["this", "or", "not", "that"]),
    ("Launched🚀 for 5€", "🚀 €", ["🚀", "€"]),
    ("x" * 3000, "x" * 60, ["x" * 60]),
]
NOT_FOUND = [
    ("concatenate", "cat"),
    ("red apples", "red OR pears"),
    ("Plain C and cobol", "c++"),
    ("東京都と京都府", "東京都府"),
    ("मुझे किताब दो", "ताब"),
    ("Anything", '*"%'),
]


def snippets(user, text, **options):
    chats = search(user, text, **options).chats
    return [snippet for found in chats for snippet in found.snippets.values()]


def titles(user, text):
    return [found.chat.title for found in search(user, text).chats]


def test_any_script_is_found_and_highlighted(ada, store):
    for text, query, marked in FOUND:
        chat = store(ada, "?", text)
        found = snippets(ada, query)
        assert [[part.text for part in each if part.is_match] for each in found] == [marked], query
        chat.delete()


def test_what_only_resembles_the_query_is_not_found(ada, store):
    for text, query in NOT_FOUND:
        chat = store(ada, text, title=text)
        assert titles(ada, query) == [], query
        chat.delete()


MIXED = st.text(st.one_of(st.characters(codec="utf-8"), st.sampled_from("aß é猫がข้कि한ك+#'\"\\:*")))


@settings(max_examples=60, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(text=MIXED)
def test_any_text_finds_itself_in_the_database(ada, store, text):
    text = text.replace("\0", "")
    chat = store(ada, text)
    assert len(snippets(ada, text)) == bool(Query(text).prefixes)
    chat.delete()


@given(MIXED, st.data())
def test_the_index_misses_no_match_and_highlighting_loses_no_text(text, data):
    query = Query(text[data.draw(st.slices(len(text)))])
    terms = terms_of(fold(text))
    if query.matches(fold(text)):
        assert all(any(term.startswith(prefix) for term in terms) for prefix in query.prefixes)
    assert "".join(stretch.text for stretch in highlighted(text, query)) == text


def test_only_ones_own_chats_are_searched_archived_and_other_branches_too(ada, bob, store):
    theirs = store(bob, "A walrus", title="Bob's walrus")
    store(ada, "A walrus", title="Archived", is_archived=True, days_ago=1)
    store(ada, "?", "A walrus", title="Branch").messages.update(is_on_path=False)
    assert titles(ada, "walrus") == ["Branch", "Archived"]
    assert snippets(ada, "walrus", chat_id=theirs.pk) == []


def test_titles_come_first_and_follow_a_rename(client, ada, store):
    store(ada, "About taxes", title="Recent")
    old = store(ada, "Hello", title="Taxes", days_ago=90)
    assert titles(ada, "tax") == ["Taxes", "Recent"]
    client.post(f"/chats/{old.pk}/rename/", {"title": "Duties"})
    assert (titles(ada, "tax"), titles(ada, "duties")) == (["Recent"], ["Duties"])


def test_indexing_again_follows_a_replys_text_and_skips_its_thinking(ada, store):
    reply = store(ada, "?", "Draft").messages.get(depth=1)
    reply.parts.update(text="Final")
    Part.objects.create(message=reply, position=1, round=0, kind="thinking", text="Musing")
    for _ in range(2):
        index_messages([reply.pk])
    counts = [len(indexed(ada.pk, word)) for word in ("draft", "final", "musing")]
    assert counts == [0, 1, 0]


def test_a_huge_message_is_found_at_its_end_and_across_a_seam(ada, store):
    filler = "".join(chr(0x4E00 + n * n % 20_011) for n in range(PIECE_CHARACTERS - 4))
    store(ada, f"{filler} walrus tusk {filler[::-1] * 3} narwhal")
    for query in ["walrus tusk", "narwhal"]:
        [snippet] = snippets(ada, query)
        assert [part.text for part in snippet if part.is_match] == query.split()
        assert sum(len(part.text) for part in snippet) < 210


def indexed(user_id, word):
    if connection.vendor == "postgresql":
        return candidates(user_id, [word], chat_id=None, offset=0, limit=9)
    # Past the join, which would hide terms that were left behind.
    with connection.cursor() as cursor:
        cursor.execute("SELECT rowid FROM conversations_search(%s)", [f'"{user_id}#{word}"'])
        return cursor.fetchall()


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize("route", ["chat", "query", "user", "flush"])
def test_deleting_by_any_route_empties_the_index(ada, store, route):
    chat, user_id = store(ada, "walrus", "walrus", title="walrus"), ada.pk
    assert len(indexed(user_id, "walrus")) == 3
    {
        "chat": chat.delete,
        "query": Conversation.objects.all().delete,
        "user": ada.delete,
        "flush": lambda: call_command("flush", interactive=False),
    }[route]()
    assert indexed(user_id, "walrus") == []
    assert not SearchEntry.objects.exists()


def links(client, url):
    """Every message that scrolling to the end would show, and the last page."""
    found = []
    while url:
        text = client.get(url).text
        found += re.findall(r'\?at=([\w-]+)"', text)
        rest = re.search(r'class="rest" hx-get="([^"]+)"', text)
        url = rest and html.unescape(rest[1])
    return found, text


def test_scrolling_reaches_every_chat_once(client, ada, store):
    for _ in range(45):
        store(ada, "walrus")
    found, _ = links(client, "/search/results/?q=walrus")
    assert found == [str(message.pk) for message in Message.objects.order_by("-created_at")]


def test_a_long_chat_leaves_room_for_others_and_opens_whole(client, ada, store):
    long = store(ada, *["walrus"] * 30)
    store(ada, "walrus", days_ago=1)
    found, text = links(client, "/search/results/?q=walrus")
    assert len(found) == 4
    more = html.unescape(re.search(r'<button hx-get="([^"]+)"', text)[1])
    assert sorted(links(client, more)[0]) == sorted(str(each.pk) for each in long.messages.all())


def test_markup_in_a_snippet_a_title_or_the_query_stays_text(client, ada, store):
    markup = '"><img src=x> **walrus**'
    store(ada, markup, title=markup)
    text = client.get("/search/results/", {"q": markup}).text
    assert "<img" not in text
    assert "&lt;<mark>img</mark> <mark>src</mark>=<mark>x</mark>&gt; <mark>walrus</mark>" in text


@pytest.mark.parametrize(("query", "cause"), [("x" * 201, "at most 200"), ("a\0", "Null")])
def test_a_bad_query_is_refused_with_its_cause(client, query, cause):
    assert cause in client.get("/search/results/", {"q": query}).text


@pytest.mark.django_db(transaction=True)
def test_messages_stored_before_search_existed_are_found(ada):
    first = ("conversations", "0001_initial")
    try:
        MigrationExecutor(connection).migrate([first])
        old = MigrationExecutor(connection).loader.project_state(first).apps

        def create(name, **fields):
            return old.get_model("conversations", name).objects.create(**fields)

        chat = create("Conversation", user_id=ada.pk, title="Arctic")
        create("Message", conversation=chat, depth=0, role="user", text="海象是什么")
        reply = create("Message", conversation=chat, depth=1, role="assistant")
        create("Part", message=reply, position=0, round=0, kind="text", text="A walrus.")
    finally:
        call_command("migrate", verbosity=0)
    assert [titles(ada, query) for query in ("arctic", "海象", "walrus")] == [["Arctic"]] * 3
