import pytest
from django.contrib.auth.models import Group, User

from tools.access import set_rule
from tools.models import AccessRule, CatalogTool


@pytest.fixture
def row(db):
    return CatalogTool.objects.create(name="sums", callable_name="calculate")


@pytest.fixture
def team(ada):
    return ada.groups.create(name="team")


def url(subject, page="access"):
    return f"/admin/{subject._meta.app_label}/{subject._meta.model_name}/{subject.pk}/{page}/"


def click(client, on, row, holder, choice):
    return client.post(
        url(on), {"rule": f"{row.pk}-{holder._meta.model_name}-{holder.pk}-{choice}"}
    )


def test_a_users_page_shows_each_tool_with_its_outcome_and_reason(
    admin_client, ada, team, row, text
):
    CatalogTool.objects.create(name="other", callable_name="calculate")
    set_rule(row, team, True)
    page = text(admin_client.get(url(ada, "change")))
    assert "other Default Allow Deny Denied for superusers only by default" in page
    assert "sums Default Allow Deny Allowed allowed for the group team" in page


def test_rules_are_set_from_all_three_pages(admin_client, ada, team, row, text):
    assert "denied to the group team" in text(click(admin_client, row, row, team, "deny"))
    assert "allowed for this user" in text(click(admin_client, ada, row, ada, "allow"))
    click(admin_client, team, row, team, "default")
    assert list(map(str, AccessRule.objects.all())) == ["Allow sums for ada"]


def test_a_click_before_the_script_loads_is_saved_and_returns_to_the_page(admin_client, ada, row):
    sent = {"rule": f"{row.pk}-user-{ada.pk}-deny"}
    response = admin_client.post(url(ada), sent, headers={"Accept": "text/html,*/*;q=0.8"})
    assert (response.url, ada.tool_rules.get().allow) == (url(ada, "change") + "#access", False)


def test_a_change_is_once_in_the_history_of_both_sides(admin_client, ada, row, text):
    for _ in range(2):
        click(admin_client, ada, row, ada, "deny")
    for subject in (ada, row):
        history = text(admin_client.get(url(subject, "history")))
        assert history.count("Denied sums to the user ada.") == 1


@pytest.mark.parametrize("held", ["view", "add", "change", "delete"])
@pytest.mark.parametrize(
    ("before", "choice", "needed"),
    [(None, "allow", "add"), (False, "allow", "change"), (False, "default", "delete")],
)
def test_each_kind_of_change_needs_its_permission(staff, ada, row, held, before, choice, needed):
    row.audience = "everyone"  # Staff set rules only on tools that they have.
    row.save()
    set_rule(row, ada, before)
    response = click(staff("view_user", f"{held}_accessrule"), ada, row, ada, choice)
    now = ada.tool_rules.values_list("allow", flat=True).first()
    assert (response.status_code, now != before) == (
        (200, True) if held == needed else (403, False)
    )


def test_the_table_needs_a_permission_for_rules_and_one_for_its_page(staff, ada, row, text):
    editor = staff("change_user", "change_catalogtool")
    assert "Tool access" not in text(editor.get(url(ada, "change")))
    assert editor.get(url(ada)).status_code == 403
    assert staff("view_accessrule").get(url(row)).status_code == 403


@pytest.mark.parametrize(
    ("rule", "status"), [("", 400), ("1-user-1-maybe", 400), ("999999-user-1-deny", 404)]
)
def test_a_rule_that_makes_no_sense_is_refused(admin_client, row, rule, status):
    assert admin_client.post(url(row), {"rule": rule}).status_code == status


def test_a_tools_table_is_searched_and_narrowed_to_rules(admin_client, ada, bob, team, row):
    def holders(**query):
        return [
            cell.holder for cell in admin_client.get(url(row), query).context["access"]["cells"]
        ]

    set_rule(row, bob, False)
    set_rule(row, team, True)
    assert holders(q="A")[:2] == [team, ada]
    assert holders(ruled="on") == [team, bob]
    assert holders(q="\0%", page="x") == []


def test_a_users_table_is_narrowed_to_their_rules(admin_client, ada, bob, row):
    set_rule(row, ada, False)
    set_rule(CatalogTool.objects.create(name="other"), bob, False)
    [cell] = admin_client.get(url(ada), {"ruled": "on"}).context["access"]["cells"]
    assert (cell.tool, cell.choice) == (row, "deny")


def test_300_tools_and_1000_users_take_no_more_queries_than_a_few(
    admin_client, ada, team, row, queries
):
    pages = [url(subject, page) for subject in (ada, team, row) for page in ("change", "delete")]
    pages += ["/admin/tools/catalogtool/", "/admin/auth/user/"]
    before = [len(queries(page)) for page in pages]
    rows = CatalogTool.objects.bulk_create(
        CatalogTool(name=f"tool{n}", callable_name="calculate") for n in range(300)
    )
    users = User.objects.bulk_create(User(username=f"user{n:03}") for n in range(1000))
    Group.objects.bulk_create(Group(name=f"group{n}") for n in range(5))
    team.user_set.add(*users)
    AccessRule.objects.bulk_create(
        [AccessRule(tool=row, user=user, allow=True) for user in users]
        + [AccessRule(tool=tool, user=ada, allow=True) for tool in rows]
        + [AccessRule(tool=tool, group=team, allow=False) for tool in rows]
    )
    assert [len(queries(page)) for page in pages] == before
    assert len(click(admin_client, ada, rows[-1], ada, "deny").context["access"]["cells"]) == 301
    assert "user999" in admin_client.get(url(row), {"page": 41}).text
