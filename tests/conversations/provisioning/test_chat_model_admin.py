from django.contrib.auth.models import Group

from conversations.models import ChatModel

LIST = "/admin/conversations/chatmodel/"


def save(client, model, **fields):
    fields = {"enabled": "on", "context_size": 4096, "keep_alive_minutes": 5} | fields
    return client.post(f"{LIST}{model.pk}/change/", fields)


def test_the_default_moves_to_another_model_in_one_save(admin_client):
    ChatModel.objects.create(name="a:1b", is_default=True)
    other = ChatModel.objects.create(name="b:1b")
    assert save(admin_client, other, default="on").status_code == 302
    default = ChatModel.objects.get(is_default=True)
    assert (default, default.context_size, default.keep_alive_minutes) == (other, 4096, 5)
    form = admin_client.get(f"{LIST}{other.pk}/change/").context["adminform"].form
    assert form["default"].value() is True


def test_an_embedding_model_cannot_be_the_default(admin_client):
    embedder = ChatModel.objects.create(name="e:1b", can_chat=False)
    assert "be the default" in save(admin_client, embedder, default="on").text
    assert not ChatModel.objects.filter(is_default=True).exists()


def test_add_leads_to_the_models_page(admin_client):
    assert admin_client.get(f"{LIST}add/").url == "/setup/"


def test_only_a_model_that_is_gone_can_be_deleted(admin_client):
    for name, installed in [("here:1b", True), ("gone:1b", False)]:
        model = ChatModel.objects.create(name=name, installed=installed)
        admin_client.post(f"{LIST}{model.pk}/delete/", {"post": "yes"})
    assert [model.name for model in ChatModel.objects.all()] == ["here:1b"]


def test_groups_are_chosen_with_plain_checkboxes(admin_client):
    model, group = ChatModel.objects.create(name="a:1b"), Group.objects.create(name="Staff")
    page = admin_client.get(f"{LIST}{model.pk}/change/").text
    assert f'type="checkbox" name="groups" value="{group.pk}"' in page
    save(admin_client, model, groups=[group.pk])
    assert model.groups.get() == group
