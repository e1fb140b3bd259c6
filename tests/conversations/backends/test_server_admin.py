import pytest
from django.contrib.auth.models import Permission
from playwright.sync_api import expect

from conversations.models import ChatModel, ModelServer, ServerKey
from tests.support.browser import sign_in
from tests.support.chat_page import ChatPage
from tests.support.scripted_openai import MODEL, ScriptedOpenAi, add_server, call

LIST = "/admin/conversations/modelserver/"
KEY = "sk-a-long-secret"


def save(client, url, page=f"{LIST}add/", **fields):
    usual = {"name": "Cloud", "kind": "openai", "url": url, "concurrency": 4, "enabled": "on"}
    return client.post(page, usual | fields, follow=True).text


def change_page():
    return f"{LIST}{ModelServer.objects.get().pk}/change/"


def test_a_key_is_stored_encrypted_and_never_shown(openai, admin_client):
    openai.key = KEY
    assert "has 1 model." in save(admin_client, openai.url.removesuffix("v1"), secret=KEY)
    server, stored = ModelServer.objects.get(), ServerKey.objects.get().value
    assert (server.name, server.url, server.dialect) == ("cloud", openai.url, "openai")
    shown = admin_client.get(change_page()).text + save(
        admin_client, "x", change_page(), secret=KEY
    )
    assert KEY not in stored + shown and stored not in shown
    assert "Connected" in save(admin_client, openai.url, change_page())


def test_a_wrong_key_fails_the_test_though_the_list_is_public(openai, admin_client):
    openai.key = KEY
    shown = save(admin_client, openai.url, secret="sk-wrong")
    assert "did not accept the key" in shown and "sk-wrong" not in shown


def test_a_key_does_not_follow_its_server_to_another_host(openai, admin_client):
    save(admin_client, openai.url, secret=KEY)
    with ScriptedOpenAi() as other:
        assert "key was dropped" in save(admin_client, other.url, change_page())
        assert set(other.authorizations) == {None}
    assert not ServerKey.objects.exists()


def test_the_admin_is_told_why_there_was_no_connection(openai, admin_client):
    assert "is not answering. ([SSL" in save(admin_client, openai.url.replace("http", "https"))


def test_the_wrong_kind_or_path_is_explained(openai, ollama, admin_client):
    assert "reported an error" in save(admin_client, ollama.url, name="a")
    assert "reported an error" in save(admin_client, openai.url, name="b", kind="ollama")
    assert not ChatModel.objects.exists()


@pytest.mark.parametrize(
    "url", ["127.0.0.1:8080", "file:///v1", "http://", "http://a:b@127.0.0.1", "http://[", "a b"]
)
def test_a_bad_url_is_refused(admin_client, url):
    assert "Give " in save(admin_client, url)
    assert not ModelServer.objects.exists()


def test_models_can_be_named_for_a_server_without_a_list(openai, admin_client):
    save(admin_client, openai.url, model_names="one\r\n\r\n two ")
    assert [each.name for each in ChatModel.objects.all()] == ["one@cloud", "two@cloud"]


def test_switching_off_keeps_the_models_settings_and_deleting_does_not(openai, admin_client):
    save(admin_client, openai.url)
    ChatModel.objects.update(enabled=True)
    save(admin_client, openai.url, change_page(), enabled="")
    assert not ChatModel.objects.get().installed
    save(admin_client, openai.url, change_page())
    assert ChatModel.objects.filter(installed=True, enabled=True).exists()
    admin_client.post(change_page().replace("change", "delete"), {"post": "yes"})
    assert not ChatModel.objects.exists() and not ModelServer.objects.exists()


def test_an_admin_says_what_an_openai_model_can_do(openai, admin_client):
    save(admin_client, openai.url)
    fields = {"context_size": 9000, "parameter_count": 0, "can_chat": "on", "supports_vision": "on"}
    page = f"/admin/conversations/chatmodel/{ChatModel.objects.get().pk}/change/"
    admin_client.post(page, fields)
    assert ChatModel.objects.filter(supports_vision=True, supports_tools=False).exists()


def test_someone_who_may_only_look_cannot_test(openai, client, ada):
    server = add_server(openai.url, key=KEY)
    ada.is_staff = True
    ada.save()
    ada.user_permissions.add(Permission.objects.get(codename="view_modelserver"))
    client.force_login(ada)
    assert client.get(change_page()).status_code == 200
    assert client.post(f"{LIST}{server.pk}/test/").status_code == 403
    assert not openai.authorizations


@pytest.mark.browser
def test_an_admin_adds_a_server_offers_its_model_and_chats_with_it(server, page):
    with ScriptedOpenAi() as openai:
        openai.key = KEY
        server.create_user("ada", admin=True)
        sign_in(page, server.url, "ada")
        page.goto(f"{server.url}/setup/")
        page.get_by_role("link", name="Add a model server").click()
        page.get_by_label("Name:", exact=True).fill("cloud")
        page.get_by_label("URL").fill(openai.url)
        page.get_by_label("API key").fill(KEY)
        page.get_by_role("button", name="Save and continue editing").click()
        page.get_by_role("button", name="Test the connection").click()
        page.get_by_role("link", name="Choose which are offered").click()
        page.wait_for_load_state()  # A script makes this box tick the others.
        page.locator("#action-toggle").check()
        page.locator("select[name=action]").select_option("offer")
        page.get_by_role("button", name="Go", exact=True).click()
        expect(page.get_by_text("Offered: 1 model.")).to_be_visible()
        page.goto(server.url)
        page.get_by_label("Model", exact=True).select_option(label=f"{MODEL}@cloud (not local)")
        openai.reply(*call("get_current_time", location="Seoul"))
        openai.reply("It is late.")
        chat = ChatPage(page, "ada")
        chat.say("What time is it in Seoul?")
        expect(chat.text).to_have_text("It is late.")
        expect(chat.cards).to_contain_text("get_current_time")
