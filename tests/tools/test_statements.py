import uuid
from datetime import timedelta

from django.contrib.auth.models import User
from django.forms.models import model_to_dict
from django.utils import timezone

from conversations.models import Conversation
from tools import statements


def chats(owners, title, since, is_pinned):
    found = Conversation.objects.filter(user__in=owners, updated_at__gt=since, is_pinned=is_pinned)
    return (found if title is None else found.filter(title=title)).order_by("title")


def chat_of(user, **fields):
    return Conversation(user=user, **{"title": "A", "options": {"seed": 1}} | fields)


def test_a_prepared_query_gives_what_the_orm_gives(ada, bob):
    awkward = "100% 'sure' %s; --"
    for user, title, is_pinned in [(ada, "A", False), (bob, awkward, False), (ada, "C", True)]:
        chat_of(user, title=title, is_pinned=is_pinned).save()
    prepared, earlier = statements.prepared(chats), timezone.now() - timedelta(minutes=1)
    counts = []
    for arguments in [
        ([ada.pk], None, earlier, False),
        ([bob.pk], None, earlier, False),
        ([ada.pk, bob.pk], None, earlier, False),
        ([ada.pk, bob.pk], awkward, earlier, False),
        ([ada.pk], None, earlier, True),
        ([ada.pk], None, timezone.now(), True),
        ([], None, earlier, False),
    ]:
        found = prepared(*arguments)
        assert list(map(model_to_dict, found)) == list(map(model_to_dict, chats(*arguments)))
        counts.append(len(found))
    assert counts == [1, 1, 2, 1, 1, 0, 0]


def test_a_query_is_built_once_and_its_values_keep_their_types(ada):
    built, chat = [], chat_of(ada)
    chat.save()

    @statements.prepared
    def facts(chat_id):
        built.append(chat_id)
        return Conversation.objects.filter(pk=chat_id).values_list("pk", "updated_at", "options")

    assert facts(uuid.uuid4()) == []
    assert facts(chat.pk) == [(chat.pk, chat.updated_at, {"seed": 1})]
    assert len(built) == 1


def test_an_insert_writes_only_the_named_columns_of_a_row_that_is_there(ada):
    chat = chat_of(ada)
    statements.insert([chat])
    assert model_to_dict(Conversation.objects.get()) == model_to_dict(chat)
    again = chat_of(ada, pk=chat.pk, title="B", model_name="other")
    statements.insert([again], if_there=())
    assert Conversation.objects.values_list("title", "model_name").get() == ("A", "")
    statements.insert([again], if_there=("title",))
    assert Conversation.objects.values_list("title", "model_name").get() == ("B", "")


def test_an_update_changes_only_the_rows_that_match_every_condition(ada, bob):
    assert statements.update(User, {"id": ada.pk, "is_active": False}, {"first_name": "X"}) == 0
    assert statements.update(User, {"id": ada.pk, "is_active": True}, {"first_name": "Y"}) == 1
    assert dict(User.objects.values_list("pk", "first_name")) == {ada.pk: "Y", bob.pk: ""}
