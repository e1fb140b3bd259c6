import re
from datetime import timedelta

import pytest
from django.contrib.auth.models import Group, Permission, User
from django.contrib.sessions.models import Session
from django.test import Client
from django.utils import timezone

from chatsite.accounts import links
from chatsite.models import Invitation, ResetLink
from tools import catalog
from tools.access import set_rule
from tools.models import CatalogTool

pytestmark = pytest.mark.django_db

INVITE = "/admin/chatsite/invitation/add/"
RESET = "/admin/chatsite/resetlink/add/"
PASSWORD = "a long passphrase"
NEWCOMER = {"username": "cleo", "password1": PASSWORD, "password2": PASSWORD}
NEW_PASSWORD = {"new_password1": PASSWORD, "new_password2": PASSWORD}


def issue(client, page, **fields):
    """The link, or None if the admin refuses."""
    response = client.post(page, {"note": "Cleo", "days": 7} | fields)
    found = re.search(r'id="issued-link"[^>]* value="([^"]+)"', response.text)
    return found and found[1]


@pytest.fixture
def staff(bob):
    User.objects.filter(pk=bob.pk).update(is_staff=True)
    codenames = ["add_invitation", "add_resetlink"]
    bob.user_permissions.set(Permission.objects.filter(codename__in=codenames))
    return bob


@pytest.fixture
def staff_client(staff):
    (client := Client()).force_login(staff)
    return client


@pytest.fixture
def finance():
    return Group.objects.create(name="finance")


@pytest.fixture
def tool():
    catalog.sync()
    CatalogTool.objects.filter(name="calculate").update(audience="superusers")
    return CatalogTool.objects.get(name="calculate")


def test_an_invitation_makes_one_ordinary_account_in_its_groups(admin_client, client, finance):
    link = issue(admin_client, INVITE, groups=[finance.pk])
    assert client.get(link).status_code == 200
    assert client.post(link, NEWCOMER | {"is_superuser": "on", "email": "a@b.test"}).url == "/"
    cleo = User.objects.get(username="cleo")
    assert (cleo.is_staff, cleo.is_superuser, cleo.email) == (False, False, "")
    assert list(cleo.groups.all()) == [finance]
    assert client.get("/preferences/").status_code == 200
    assert Client().post(link, NEWCOMER | {"username": "eve"}).status_code == 404
    assert ">Used<" in admin_client.get("/admin/chatsite/invitation/").text


def test_two_who_open_an_invitation_together_make_one_account(admin_client, monkeypatch):
    link = issue(admin_client, INVITE)
    seen_by_both = Invitation.objects.get()
    monkeypatch.setattr(links, "find", lambda *_: seen_by_both)
    assert Client().post(link, NEWCOMER).status_code == 302
    assert Client().post(link, NEWCOMER | {"username": "eve"}).status_code == 404
    assert not User.objects.filter(username="eve").exists()


@pytest.mark.parametrize("mistake", [{"username": "ADA"}, {"password2": "other"}, {"username": ""}])
def test_a_mistake_does_not_use_up_an_invitation(admin_client, client, ada, mistake):
    link = issue(admin_client, INVITE)
    assert 'role="alert"' in client.post(link, NEWCOMER | mistake).text
    assert client.post(link, NEWCOMER).status_code == 302


@pytest.mark.parametrize(("page", "model"), [(INVITE, Invitation), (RESET, ResetLink)])
class TestBothKinds:
    def test_it_names_the_public_address_and_is_kept_nowhere(
        self, admin_client, ada, settings, page, model
    ):
        settings.PUBLIC_URL = "https://chat.example.com"
        link = issue(admin_client, page, username="ada")
        assert link.startswith("https://chat.example.com/")
        sessions = [session.get_decoded() for session in Session.objects.all()]
        assert link.split("/")[-2] not in repr([*model.objects.values(), sessions])

    def test_it_expires(self, admin_client, client, ada, page, model):
        link = issue(admin_client, page, username="ada")
        assert client.get(link).status_code == 200
        model.objects.update(expires_at=timezone.now() - timedelta(seconds=1))
        assert client.get(link).status_code == 404

    def test_it_can_be_revoked(self, admin_client, client, ada, page, model):
        link = issue(admin_client, page, username="ada")
        listing, row = page.removesuffix("add/"), model.objects.get()
        admin_client.post(listing, {"action": "revoke", "_selected_action": row.pk})
        assert client.get(link).status_code == 404
        assert ">Revoked<" in admin_client.get(listing).text
        assert ">Revoked<" in admin_client.get(f"{listing}{row.pk}/change/").text

    @pytest.mark.parametrize("change", [{"is_active": False}, {"is_staff": False}])
    def test_it_ends_with_its_issuers_standing(self, staff_client, ada, page, model, change):
        link = issue(staff_client, page, username="ada")
        assert Client().get(link).status_code == 200
        User.objects.filter(username="bob").update(**change)
        assert Client().get(link).status_code == 404

    def test_it_takes_a_permission(self, staff, staff_client, ada, page, model):
        staff.user_permissions.clear()
        assert staff_client.post(page, {"note": "x", "days": 1}).status_code == 403


def test_staff_invite_only_into_groups_whose_access_they_have(staff, staff_client, finance, tool):
    assert not issue(staff_client, INVITE, groups=[finance.pk])
    staff.groups.add(finance)
    set_rule(tool, finance, True)
    link = issue(staff_client, INVITE, groups=[finance.pk])
    assert Client().get(link).status_code == 200
    set_rule(tool, staff, False)
    assert Client().get(link).status_code == 404
    assert not issue(staff_client, INVITE, groups=[finance.pk])


@pytest.mark.parametrize("gain", ["superuser", "group", "permission", "tool"])
def test_staff_cannot_reset_someone_who_has_more(staff_client, ada, finance, tool, gain):
    earlier = issue(staff_client, RESET, username="ada")
    {
        "superuser": lambda: User.objects.filter(pk=ada.pk).update(is_superuser=True),
        "group": lambda: ada.groups.add(finance),
        "permission": lambda: ada.user_permissions.add(
            Permission.objects.get(codename="change_user")
        ),
        "tool": lambda: set_rule(tool, ada, True),
    }[gain]()
    assert not issue(staff_client, RESET, username="ada")
    assert Client().post(earlier, NEW_PASSWORD).status_code == 404


def test_a_reset_sets_the_password_once_and_ends_every_session(admin_client, client, ada):
    (elsewhere := Client()).force_login(ada)
    client.force_login(ada)
    link = issue(admin_client, RESET, username="ada")
    assert "Your password is set" in client.post(link, NEW_PASSWORD, follow=True).text
    assert elsewhere.get("/preferences/").status_code == 302
    assert client.login(username="ada", password=PASSWORD)
    assert client.get(link).status_code == 404


def test_a_newer_link_or_a_new_password_ends_a_reset_link(admin_client, client, ada):
    first, second = (issue(admin_client, RESET, username="ada") for _ in range(2))
    assert [client.get(link).status_code for link in (first, second)] == [404, 200]
    ada.set_password("remembered after all")
    ada.save()
    assert client.get(second).status_code == 404


def test_a_disabled_or_unknown_user_gets_no_reset_link(admin_client, ada):
    User.objects.filter(pk=ada.pk).update(is_active=False)
    for name in ["ada", "nobody"]:
        assert "No active user" in admin_client.post(RESET, {"username": name}).text
