import pytest
from django.contrib.auth.models import Group
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse

from conversations.assistants.forms import OptionsForm
from conversations.backends.protocol import Options
from conversations.models import Assistant, Attachment, ChatModel
from tools import catalog
from tools.access import set_rule
from tools.models import CatalogTool

NEW = "/assistants/new/"


@pytest.fixture
def team(ada, bob, client):
    catalog.sync()
    client.force_login(ada)
    team = Group.objects.create(name="Team")
    team.user_set.add(ada, bob)
    return team


def tool(name):
    return CatalogTool.objects.get(name=name)


def edit_url(assistant):
    return reverse("edit-assistant", args=[assistant.pk])


def test_options_hold_only_what_is_set_and_zero_is_set():
    form = OptionsForm({"temperature": "0", "seed": "0", "thinking": "False", "repeat_penalty": ""})
    assert form.is_valid()
    assert Options(**form.options()) == Options(temperature=0, seed=0, thinking=False)
    assert len(form.options()) == 3
    assert '"False" selected' in str(OptionsForm(initial=form.options())["thinking"])


def test_a_browser_lets_every_option_stay_empty():
    assert "required" not in str(OptionsForm())


@pytest.mark.parametrize(
    "data", [{"temperature": "2.1"}, {"temperature": "nan"}, {"seed": "-1"}, {"seed": "1.5"}]
)
def test_an_option_out_of_bounds_is_refused(data):
    assert OptionsForm(data).errors.keys() == data.keys()


def test_an_assistant_is_saved_with_all_that_was_chosen(client, team, ada):
    ChatModel.objects.create(name="big")
    fields = {"name": "Tutor", "instructions": "Be\r\nkind", "model_name": "big", "seed": "7"}
    ticks = {"limits_tools": "on", "tools": [tool("calculate").pk], "groups": [team.pk]}
    document = SimpleUploadedFile("notes.txt", b"Fractions first.")
    assert client.post(NEW, fields | ticks | {"documents": document}).url == "/assistants/"
    saved = Assistant.objects.get(owner=ada, name="Tutor", model_name="big", limits_tools=True)
    assert (saved.instructions, saved.options) == ("Be\nkind", {"seed": 7})
    related = [*saved.tools.all(), *saved.groups.all(), *saved.documents.all()]
    assert [each.name for each in related] == ["calculate", "Team", "notes.txt"]


@pytest.mark.parametrize("field", ["model_name", "tools", "groups", "instructions"])
def test_what_is_not_on_offer_is_refused_and_the_form_is_kept(client, team, ada, field):
    others = Group.objects.create(name="Others")
    ChatModel.objects.create(name="theirs").groups.add(others)
    set_rule(tool("calculate"), ada, False)
    wrong = {"model_name": "theirs", "tools": tool("calculate").pk, "groups": others.pk}
    response = client.post(NEW, {"name": "Tutor", field: wrong.get(field, "a" * 20_001)})
    assert list(response.context["form"].errors) == [field]
    assert 'value="Tutor"' in response.text
    assert not [name for name in ("Others", "theirs", ">calculate<") if name in response.text]
    assert not Assistant.objects.exists()


def test_a_superuser_can_share_with_any_group(admin_client):
    others = Group.objects.create(name="Others")
    admin_client.post(NEW, {"name": "Tutor", "groups": others.pk})
    assert Assistant.objects.get().groups.get() == others


def test_choices_that_were_withdrawn_survive_an_edit(client, team, ada):
    assistant = Assistant.objects.create(owner=ada, name="Tutor", model_name="gone")
    assistant.tools.add(denied := tool("calculate"))
    assistant.groups.add(team)
    set_rule(denied, ada, False)
    ada.groups.clear()
    form = client.get(edit_url(assistant)).context["form"]
    assert (form.ticked_tools(), form.ticked_groups()) == ({denied.pk}, {team.pk})
    assert client.post(edit_url(assistant), form.initial | {"name": "Coach"}).status_code == 302
    assert Assistant.objects.filter(name="Coach", model_name="gone", tools=denied, groups=team)


def test_a_refused_file_keeps_the_form_the_other_files_and_the_old_ones(client, team):
    client.post(NEW, {"name": "Tutor", "documents": SimpleUploadedFile("old.txt", b"Old")})
    assistant, old = Assistant.objects.get(), Attachment.objects.get()
    files = [SimpleUploadedFile("bad.pdf", b"%PDF-1.4 cut"), SimpleUploadedFile("new.txt", b"New")]
    change = {"name": "Coach", "remove": old.pk}
    page = client.post(edit_url(assistant), change | {"documents": files}, follow=True).text
    assert "bad.pdf is damaged" in page
    assert 'value="Coach"' in page
    assert [each.name for each in assistant.documents.all()] == ["old.txt", "new.txt"]
    client.post(edit_url(assistant), change)
    assert assistant.documents.get().name == "new.txt"
    client.post(reverse("delete-assistant", args=[assistant.pk]))
    assert not Assistant.objects.exists()
    assert not Attachment.objects.exists()


def test_a_member_reads_a_shared_assistant_and_only_its_owner_changes_it(client, team, bob):
    assistant = Assistant.objects.create(owner=bob, name="<b>Tutor", instructions="Be <i>kind")
    detail = reverse("assistant", args=[assistant.pk])
    assert "Tutor" not in client.get("/assistants/").text
    assert client.get(detail).status_code == 404
    assistant.groups.add(team)
    assert "&lt;b&gt;Tutor" in client.get("/assistants/").text
    assert "Be &lt;i&gt;kind" in client.get(detail).text
    for url in (edit_url(assistant), reverse("delete-assistant", args=[assistant.pk])):
        assert client.get(url).status_code == client.post(url, {"name": "Mine"}).status_code == 404
    assert Assistant.objects.get().name == "<b>Tutor"
