import pytest
from django.contrib import admin
from django.contrib.auth.models import Group, Permission, User

from chatsite.admin_site import ORDER
from chatsite.models import Identity
from tools import catalog
from tools.access import set_rule
from tools.models import CatalogTool

pytestmark = pytest.mark.django_db

USERS, GROUPS = "/admin/auth/user/", "/admin/auth/group/"
NEW_PASSWORD = dict.fromkeys(["password1", "password2"], "a long passphrase")


@pytest.fixture
def staff_client(client, bob):
    """Has every permission on users and groups, and no other."""
    User.objects.filter(pk=bob.pk).update(is_staff=True)
    bob.user_permissions.set(Permission.objects.filter(content_type__app_label="auth"))
    client.force_login(bob)
    return client


@pytest.fixture
def finance():
    return Group.objects.create(name="finance")


@pytest.fixture
def read_chats():
    return Permission.objects.get(codename="view_conversation")


@pytest.fixture
def tool():
    catalog.sync()
    CatalogTool.objects.filter(name="calculate").update(audience="superusers")
    return CatalogTool.objects.get(name="calculate")


def save(client, user, **fields):
    fields = {"username": user.username, "is_active": "on"} | fields
    response = client.post(f"{USERS}{user.pk}/change/", fields)
    user.refresh_from_db()
    return response.status_code


def test_every_page_has_its_place_in_the_index():
    assert {model.__name__ for model in admin.site._registry} <= set(ORDER)


def test_a_users_dates_are_shown_without_inputs(admin_client, ada):
    page = admin_client.get(f"{USERS}{ada.pk}/change/").text
    assert "Date joined" in page
    assert "vDateField" not in page


def test_only_a_superuser_sets_rank_permissions_and_address(
    staff_client, admin_client, ada, bob, read_chats
):
    more = {"is_superuser": "on", "is_staff": "on", "email": "ceo@example.com"}
    more["user_permissions"] = read_chats.pk
    for user in (ada, bob):
        assert save(staff_client, user, first_name="Saved", **more) == 302
        assert (user.first_name, user.is_superuser, user.email) == ("Saved", False, "")
        assert read_chats not in user.user_permissions.all()
    assert not ada.is_staff
    assert save(admin_client, ada, **more) == 302
    assert (ada.is_superuser, list(ada.user_permissions.all())) == (True, [read_chats])


def test_staff_neither_join_nor_leave_a_group(staff_client, bob, finance):
    bob.groups.add(interns := Group.objects.create(name="interns"))
    assert save(staff_client, bob, groups=[finance.pk]) == 302
    assert list(bob.groups.all()) == [interns]


def test_staff_give_others_only_their_own_groups(staff_client, ada, bob, finance):
    assert save(staff_client, ada, groups=[finance.pk]) == 200
    assert not ada.groups.exists()
    bob.groups.add(finance)
    assert save(staff_client, ada, groups=[finance.pk]) == 302
    assert list(ada.groups.all()) == [finance]


def test_staff_cannot_lift_from_another_a_deny_that_binds_them(
    staff_client, ada, bob, finance, tool
):
    interns = Group.objects.create(name="interns")
    for group in (finance, interns):
        group.user_set.add(ada, bob)
        set_rule(tool, group, group == finance)
    assert save(staff_client, ada, groups=[finance.pk]) == 302
    assert ada.groups.count() == 2


@pytest.mark.parametrize("is_active", [True, False])
@pytest.mark.parametrize("gain", ["superuser", "group", "permission", "tool"])
def test_staff_can_only_look_at_someone_who_has_more(
    staff_client, ada, finance, tool, read_chats, gain, is_active
):
    page = f"{USERS}{ada.pk}/"
    assert staff_client.post(f"{page}password/", NEW_PASSWORD).status_code == 302
    User.objects.filter(pk=ada.pk).update(is_active=is_active, is_superuser=gain == "superuser")
    ada.groups.set([finance] if gain == "group" else [])
    ada.user_permissions.set([read_chats] if gain == "permission" else [])
    set_rule(tool, ada, gain == "tool" or None)
    assert staff_client.get(f"{page}change/").status_code == 200
    assert save(staff_client, ada) == 403
    sent = NEW_PASSWORD | {"action": "delete_selected", "_selected_action": ada.pk, "post": "yes"}
    for path in (f"{page}password/", f"{page}delete/", USERS):
        assert staff_client.post(path, sent).status_code == 403


def test_only_a_superuser_unlinks_a_sign_in(staff_client, admin_client, ada):
    identity = Identity.objects.create(user=ada, issuer="https://id.example.com", subject="1")
    formset = admin_client.get(f"{USERS}{ada.pk}/change/").context["inline_admin_formsets"][0]
    sent = {"TOTAL_FORMS": 1, "INITIAL_FORMS": 1, "0-id": identity.pk, "0-DELETE": "on"}
    sent = {f"{formset.formset.prefix}-{name}": value for name, value in sent.items()}
    for client, left in [(staff_client, 1), (admin_client, 0)]:
        assert save(client, ada, **sent) == 302
        assert Identity.objects.count() == left


def test_staff_add_bare_groups_and_change_none(staff_client, admin_client, finance, read_chats):
    sent = {"name": "new", "permissions": read_chats.pk}
    assert staff_client.post(f"{GROUPS}add/", sent).status_code == 302
    assert not Group.objects.get(name="new").permissions.exists()
    page = f"{GROUPS}{finance.pk}/"
    assert staff_client.get(f"{page}change/").status_code == 200
    for action in ("change/", "delete/"):
        assert staff_client.post(page + action, sent | {"post": "yes"}).status_code == 403
    assert admin_client.post(f"{page}change/", sent | {"name": "finance"}).status_code == 302
    assert list(finance.permissions.all()) == [read_chats]
