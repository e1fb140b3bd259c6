from dataclasses import replace

import pytest
from django.contrib.auth.models import Group, User
from hypothesis import given
from hypothesis import strategies as st

from chatsite.models import Identity
from chatsite.oidc.claims import Claims, Refused
from chatsite.oidc.config import Config
from chatsite.oidc.people import admit

ADA = Claims("1", "ada@example.com", is_email_verified=True, username="ada")


@pytest.fixture
def ada(ada, settings):
    settings.OIDC = Config("https://id.example.com", "chat", "hush", "Acme", [], "groups", "")
    ada.email = "Ada@Example.com"
    ada.save()
    return ada


def groups_after(*names):
    return {group.name for group in admit(replace(ADA, groups=frozenset(names))).groups.all()}


def test_a_verified_address_links_the_account_and_the_subject_keeps_it(ada):
    assert admit(ADA) == admit(Claims("1", "renamed@example.com")) == ada


def test_an_unverified_address_opens_nothing(ada):
    with pytest.raises(Refused, match="does not prove"):
        admit(replace(ADA, is_email_verified=False))
    assert not Identity.objects.exists()


def test_an_unverified_address_is_not_kept_for_its_real_owner_to_walk_into(ada):
    squatter = admit(Claims("2", "ceo@example.com"))
    assert admit(Claims("3", "ceo@example.com", is_email_verified=True)) != squatter


@pytest.mark.parametrize(
    ("wanted", "given"), [("ada", "ada-2"), ("ADA", "ADA-2"), ("Zoë B/x", "Zoë-B-x"), ("", "user")]
)
def test_a_username_is_only_a_wish(ada, wanted, given):
    user = admit(Claims("2", username=wanted))
    assert (user.username, user.is_staff, user.has_usable_password()) == (given, False, False)


def test_an_address_that_only_folds_to_the_same_letters_is_another(ada):
    User.objects.update(email="kim@example.com")
    for number, email in enumerate(["kım@example.com", "\N{KELVIN SIGN}im@example.com"]):
        assert admit(Claims(str(number), email, is_email_verified=True)) != ada


def test_an_address_that_two_accounts_share_opens_neither(ada, bob):
    User.objects.update(email=ADA.email)
    with pytest.raises(Refused):
        admit(ADA)


def test_an_address_that_passed_to_someone_else_does_not_open_the_account(ada):
    admit(ADA)
    with pytest.raises(Refused, match="another sign-in"):
        admit(replace(ADA, subject="2"))


def test_a_subject_of_another_issuer_is_someone_else(ada, settings):
    admit(ADA)
    settings.OIDC = replace(settings.OIDC, issuer="https://other.example.com")
    assert admit(Claims("1")) != ada


def test_a_sign_in_cannot_be_linked_to_two_accounts(ada, bob):
    admit(ADA)
    with pytest.raises(Refused, match="already belongs"):
        admit(ADA, link_to=bob)


@pytest.mark.parametrize("linked_before", [False, True])
def test_a_disabled_user_stays_out(ada, linked_before):
    if linked_before:
        admit(ADA)
    User.objects.update(is_active=False)
    with pytest.raises(Refused, match="disabled"):
        admit(ADA)
    assert User.objects.count() == 1


def test_nobody_gets_an_account_before_the_first_admin(ada):
    ada.delete()
    with pytest.raises(Refused, match="no admin yet"):
        admit(ADA)


def test_groups_follow_the_claim_and_those_given_by_hand_stay(ada):
    ada.groups.add(Group.objects.create(name="by hand"), Group.objects.create(name="both"))
    assert groups_after("both", "sales") == {"by hand", "both", "sales"}
    assert groups_after("finance") == {"by hand", "both", "finance"}
    assert groups_after() == {"by hand", "both"}


def test_a_group_that_an_admin_takes_and_gives_again_is_given_by_hand(ada):
    groups_after("sales", "finance")
    sales = Group.objects.get(name="sales")
    sales.user_set.remove(ada)
    ada.groups.add(sales)
    assert groups_after() == {"sales"}


def test_leaving_the_required_group_shuts_the_door_and_takes_the_groups(ada, settings):
    settings.OIDC = replace(settings.OIDC, required_group="chat")
    assert groups_after("chat", "finance") == {"chat", "finance"}
    for claims in [ADA, Claims("2")]:
        with pytest.raises(Refused, match="not in the group"):
            admit(claims)
    assert (ada.groups.count(), User.objects.count()) == (0, 1)


@pytest.mark.parametrize(
    ("name", "claims", "expected"),
    [
        ("groups", {"groups": ["a", "b c", 7, "x" * 151]}, {"a", "b c"}),
        ("groups", {"groups": "a, b"}, {"a, b"}),
        ("groups", {}, set()),
        ("realm.roles", {"realm": {"roles": ["a"]}}, {"a"}),
        ("https://example.com/g", {"https://example.com/g": {"a": {}}}, {"a"}),
    ],
)
def test_groups_are_read_from_either_answer_as_providers_send_them(name, claims, expected):
    bare = {"sub": "1"}
    assert Claims.read(bare | claims, bare, name).groups == expected
    assert Claims.read(bare, bare | claims, name).groups == expected


@pytest.mark.parametrize(
    ("id_token", "userinfo", "expected"),
    [
        ({}, {"email_verified": True}, True),
        ({}, {"email_verified": "true"}, True),
        ({}, {"email_verified": "false"}, False),
        ({}, {}, False),
        ({"email": "a@example.com", "email_verified": True}, {}, True),
        ({"email": "b@example.com", "email_verified": True}, {}, False),
    ],
)
def test_an_address_is_verified_only_by_its_own_mark(id_token, userinfo, expected):
    userinfo = {"sub": "1", "email": "a@example.com"} | userinfo
    assert Claims.read({"sub": "1"} | id_token, userinfo, "groups").is_email_verified is expected


@pytest.mark.parametrize(
    "id_token", [{}, {"sub": "2"}, {"sub": "1", "_claim_names": {"groups": "src1"}}]
)
def test_an_answer_that_is_unclear_or_incomplete_is_refused(id_token):
    with pytest.raises(Refused):
        Claims.read(id_token, {"sub": "1"}, "groups")


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=5,
)


@given(st.dictionaries(st.sampled_from(["email", "email_verified", "given_name", "g"]), VALUES))
def test_any_claims_give_text_that_can_be_stored(claims):
    read = Claims.read({"sub": "1"}, {"sub": "1"} | claims, "g")
    assert "\0" not in "".join([read.email, read.first_name, *read.groups])
