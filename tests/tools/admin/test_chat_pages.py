import re

CHATS = "/admin/conversations/conversation/"
LOG = "/admin/tools/toolcall/"


def test_reading_the_log_does_not_open_chats(staff, make_chat):
    chat, call = make_chat()
    reviewer = staff("view_toolcall", "change_conversation")
    assert CHATS not in reviewer.get(f"{LOG}{call.pk}/change/").text
    for path in ["", f"{chat.pk}/change/", f"{chat.pk}/history/"]:
        assert reviewer.get(CHATS + path).status_code == 403


def test_a_chat_is_shown_as_text_and_links_to_calls_for_readers_of_the_log(staff, make_chat, text):
    chat, call = make_chat()
    url = f"{CHATS}{chat.pk}/change/"
    page = staff("view_conversation").get(url)
    assert re.search(r"<b>Q0\? .* calculate Succeeded A0\.", text(page))
    assert LOG not in page.text
    assert f"{LOG}{call.pk}/" in staff("view_conversation", "view_toolcall").get(url).text


def test_a_call_links_to_its_place_in_a_long_chat(admin_client, make_chat):
    _, call = make_chat(25)
    page = admin_client.get(f"{LOG}{call.pk}/change/").text
    url, anchor = re.search(r'href="([^"]+)#([^"]+)">Read the chat', page).groups()
    chat_page = admin_client.get(url).text
    assert f'id="{anchor}"' in chat_page
    assert "Q0?" not in chat_page


def test_a_call_outlasts_its_chat_and_loses_the_link(admin_client, make_chat, text):
    chat, call = make_chat()
    chat.delete()
    page = text(admin_client.get(f"{LOG}{call.pk}/change/"))
    assert ("Kept until" in page, "Read the chat" in page) == (True, False)


def test_not_even_a_superuser_can_change_or_delete_a_chat(admin_client, make_chat):
    chat, _ = make_chat()
    for path in ["add/", f"{chat.pk}/change/", f"{chat.pk}/delete/"]:
        assert admin_client.post(CHATS + path, {"post": "yes"}).status_code == 403


def test_more_chats_and_messages_take_no_more_queries(make_chat, queries):
    def counts(chat):
        return len(queries(CHATS)), len(queries(f"{CHATS}{chat.pk}/change/"))

    assert counts(make_chat()[0]) == counts(make_chat(10)[0])


def test_a_rating_shows_beside_the_calls_of_its_reply(staff, make_chat, text):
    chat, call = make_chat()
    reviewer = staff("view_toolcall")
    assert "Bad" not in text(reviewer.get(LOG))
    chat.turns.filter(pk=call.turn_id).update(rating=-1)
    assert "Bad" in text(reviewer.get(LOG))
    assert "Rating of the reply Bad" in text(reviewer.get(f"{LOG}{call.pk}/change/"))
