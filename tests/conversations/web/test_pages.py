import html
import re
import uuid

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from conversations.models import Assistant, ChatModel, Consent, Conversation
from tests.support.scripted_ollama import MODEL
from tools.models import AccessRule, CatalogTool, OwnSwitch, ToolCall

pytestmark = pytest.mark.usefixtures("model")


@pytest.fixture
def client(client, model, ada):
    client.force_login(ada)
    return client


def next_page(text, pattern):
    found = re.search(rf'hx-get="({pattern}[^"]*)"', text)
    return found and html.unescape(found[1])


def test_a_visitor_is_sent_to_sign_in_even_through_htmx(client):
    client.logout()
    assert client.get("/").url == "/sign-in/?next=/"
    assert client.get("/", headers={"HX-Request": "true"})["HX-Redirect"] == "/sign-in/"


def test_nobody_reaches_another_users_chat_by_url(client, ada, bob, store_chat):
    chat = store_chat(bob, title="Private", result="Secret")
    call, tool = ToolCall.objects.get(), CatalogTool.objects.first()
    Consent.objects.create(conversation=chat, tool=tool, tool_revision=tool.revision)
    ada.is_superuser = True
    ada.save()
    for ending in ["", "gap/0/9/top/", "rename/", "delete/"]:
        assert client.get(f"/chats/{chat.pk}/{ending}").status_code == 404
    for ending in ["rename/", "delete/", f"tools/{tool.pk}/revoke/"]:
        assert client.post(f"/chats/{chat.pk}/{ending}", {"title": "Mine"}).status_code == 404
    for ending in ["arguments/", "outcome/"]:
        assert client.get(f"/calls/{call.pk}/{ending}").status_code == 404
    assert "Revoke" not in client.get(f"/chats/{chat.pk}/tools/").text
    assert "Private" not in client.get("/").text
    assert Conversation.objects.get().title == "Private"
    assert Consent.objects.exists()


def test_a_chat_opens_with_its_last_messages_and_pages_back(client, ada, store_chat):
    url = base = f"/chats/{store_chat(ada, exchanges=15).pk}/"
    pages = []
    while url:
        text = client.get(url).text
        pages.insert(0, [int(number) for number in re.findall(r"Answer (\d+)", text)])
        gap = re.search(r'data-before="(\d+)"', text)
        url = gap and f"{base}gap/0/{gap[1]}/bottom/"
    assert pages == [[0, 1, 2], [3, 4, 5, 6, 7, 8], [9, 10, 11, 12, 13, 14]]


def test_the_sidebar_pages_through_chats_of_the_same_moment(client, ada):
    now = timezone.now()
    made = [Conversation(user=ada, title="Chat", updated_at=now) for _ in range(70)]
    Conversation.objects.bulk_create(made)
    url, pages = "/", []
    while url:
        text = client.get(url).text
        pages.append(re.findall(r'id="row-([\w-]+)"', text))
        url = next_page(text, r"/chats/\?list=chats")
    assert list(map(len, pages)) == [30, 30, 10]
    assert {row for page in pages for row in page} == {str(chat.pk) for chat in made}
    assert client.get("/chats/?list=chats&time=soon").status_code == 400


def test_a_long_chat_takes_no_more_queries_than_a_short_one(client, ada, store_chat):
    counts = []
    for chat in [store_chat(ada, exchanges=count, result="Found") for count in (1, 1, 30)]:
        with CaptureQueriesContext(connection) as queries:
            client.get(f"/chats/{chat.pk}/")
        counts.append(len(queries))
    assert counts[1] == counts[2]


@pytest.mark.parametrize(("title", "cause"), [(" ", "required"), ("x" * 201, "at most 200")])
def test_a_bad_title_is_refused(client, ada, store_chat, title, cause):
    chat = store_chat(ada)
    assert cause in client.post(f"/chats/{chat.pk}/rename/", {"title": title}).text
    assert Conversation.objects.get().title == "A chat"


def test_the_delete_dialog_says_how_long_calls_stay(client, ada, store_chat, settings):
    settings.LOG_RETENTION_DAYS = 7
    url = f"/chats/{store_chat(ada, result='Found').pk}/delete/"
    assert "stay in the call log for 7 days" in client.get(url).text
    assert Conversation.objects.exists()
    client.post(url)
    assert not Conversation.objects.exists()
    assert ToolCall.objects.get().result == "Found"


def test_a_huge_result_is_cut_and_is_whole_as_plain_text(client, ada, store_chat):
    result = "<b>" + "x" * 1_000_000
    page = client.get(f"/chats/{store_chat(ada, result=result).pk}/").text
    whole = client.get(re.search(r"/calls/[\w-]+/outcome/", page)[0])
    assert len(page) < 30_000
    assert (whole.text, whole["Content-Type"]) == (result, "text/plain; charset=utf-8")


def test_the_panel_lists_and_switches_only_allowed_tools(client, ada):
    allowed, denied = (CatalogTool.objects.get(name=n) for n in ("calculate", "convert_units"))
    AccessRule.objects.create(tool=denied, user=ada, allow=False)
    panel = client.get(f"/chats/{uuid.uuid4()}/tools/").text
    assert "calculate" in panel
    assert "convert_units" not in panel
    assert client.post(f"/tools/{denied.pk}/switch/").status_code == 404
    for _ in range(2):
        client.post(f"/tools/{allowed.pk}/switch/")
    assert OwnSwitch.objects.get().tool == allowed
    client.post(f"/tools/{allowed.pk}/switch/", {"on": "on"})
    assert not OwnSwitch.objects.exists()


def test_prompts_use_only_enabled_tools(client, ada):
    assert "What is the current time" in client.get("/").text
    OwnSwitch.objects.create(user=ada, tool=CatalogTool.objects.get(name="get_current_time"))
    assert "What is the current time" not in client.get("/").text


def test_without_a_model_only_an_admin_is_pointed_to_setup(client, ada):
    ChatModel.objects.update(enabled=False)
    page = client.get("/").text
    assert "Ask an admin" in page
    assert "/setup/" not in page
    ada.is_superuser = True
    ada.save()
    assert "Add a model" in client.get("/").text


def test_a_chat_never_moves_to_another_model_unasked(client, ada, store_chat):
    ChatModel.objects.update(enabled=False)
    ChatModel.objects.create(name="other:latest")
    page = client.get(f"/chats/{store_chat(ada).pk}/").text
    assert f"selected>{MODEL} (no longer offered)" in page


def test_the_tool_panel_keeps_to_the_assistants_tools(client, ada, store_chat):
    assistant = Assistant.objects.create(owner=ada, name="Sums", limits_tools=True)
    assistant.tools.add(CatalogTool.objects.get(name="calculate"))
    saved = store_chat(ada)
    assert "convert_units" in client.get(f"/chats/{saved.pk}/tools/").text
    Conversation.objects.update(assistant=assistant)
    unsaved = re.search(
        r'hx-get="([^"]+/tools/[^"]*)"', client.get(f"/?assistant={assistant.pk}").text
    )
    for url in [f"/chats/{saved.pk}/tools/", unsaved[1]]:
        assert re.findall(r'data-tool="(\w+)"', client.get(url).text) == ["calculate"]
