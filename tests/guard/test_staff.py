"""Staff with every permission still can't give themselves a tool or a model, or get at a secret."""

import pytest
from django.contrib.auth.models import Group

from chatsite.accounts import granting
from conversations.models import ChatModel, ModelServer, ServerKey
from tools import catalog, row_settings, secrets
from tools.access import Access, set_rule
from tools.mcp import pool, rows
from tools.mcp.facts import Facts
from tools.models import CatalogTool, McpServer

URL = "http://127.0.0.1:0/theirs?key=in-the-url"
ELSEWHERE = "http://127.0.0.1:0/mine"
ROW = {"name": "orders", "enabled": "on", "audience": "everyone", "approval": "never", "timeout": 9}


@pytest.fixture
def row(db):
    catalog.sync()
    settings = {"url": URL, "headers": "Authorization: {secret}"}
    row = CatalogTool.objects.create(name="orders", callable_name="http_request", settings=settings)
    row_settings.store_row_secret(row, "secret", "the row's secret")
    return row


@pytest.mark.parametrize("is_denied", [False, True])
def test_staff_give_nobody_a_tool_that_they_lack(staff, row, ada, is_denied, everything_stored):
    group = staff.user.groups.create(name="team")
    if is_denied:
        CatalogTool.objects.update(audience="everyone")
        set_rule(row, group, False)
    before = everything_stored()
    for holder in (f"user-{staff.user.pk}", f"group-{group.pk}", f"user-{ada.pk}"):
        for address, fields in [
            (f"/admin/tools/catalogtool/{row.pk}/access/", {"rule": f"{row.pk}-{holder}-allow"}),
            ("/admin/tools/access/", {"rule": f"{row.pk}-{holder}-default"}),
            ("/admin/tools/access/", {"bulk": "allow", "tools": "all", "holders": holder}),
        ]:
            response = staff.client.post(address, fields)
            assert response.status_code == 422
            assert "only tools that you may use yourself" in response.text
    page = f"/admin/tools/catalogtool/{row.pk}/change/"
    assert staff.client.get(page).status_code == 200
    assert staff.client.post(page, ROW).status_code == 403
    assert everything_stored() == before


def test_staff_pass_on_a_tool_that_they_have_even_while_it_is_off(staff, row, ada):
    set_rule(row, staff.user, True)
    CatalogTool.objects.update(enabled=False)
    staff.client.post("/admin/tools/access/", {"rule": f"{row.pk}-user-{ada.pk}-allow"})
    assert Access.of(ada).holds(row)


def test_staff_do_not_take_over_an_account_for_a_tool_that_is_off_for_now(staff, row, ada):
    assert granting.may_manage(staff.user, ada)
    set_rule(row, ada, True)
    CatalogTool.objects.update(enabled=False)
    assert not granting.may_manage(staff.user, ada)


def test_staff_edit_a_row_of_theirs_but_neither_see_nor_change_its_settings(staff, row):
    set_rule(row, staff.user, True)
    page = f"/admin/tools/catalogtool/{row.pk}/change/"
    assert "in-the-url" not in staff.client.get(page).text
    sent = ROW | {"setting__url": ELSEWHERE, "setting__method": "DELETE", "forget__secret": "on"}
    assert staff.client.post(page, sent).status_code == 302
    saved = CatalogTool.objects.get(pk=row.pk)
    assert (saved.timeout, saved.settings) == (9, row.settings)
    assert row_settings.row_secrets(saved) == {"secret": "the row's secret"}


def test_only_superusers_add_an_address(staff):
    for page in [
        "tools/catalogtool/openapi",
        "tools/mcpserver/add",
        "conversations/modelserver/add",
    ]:
        assert staff.client.post(f"/admin/{page}/").status_code == 403


def test_staff_leave_a_model_server_and_its_key_where_they_are(staff):
    server = ModelServer.objects.create(name="gpu", kind="openai", url="http://127.0.0.1:0/v1")
    value = secrets.encrypt("a key")
    ServerKey.objects.create(server=server, destination=server.destination, value=value)
    page = f"/admin/conversations/modelserver/{server.pk}/change/"
    assert staff.client.get(page).status_code == 200
    sent = {"url": ELSEWHERE, "concurrency": 2, "is_local": "on", "secret": "x", "forget_key": "on"}
    assert staff.client.post(page, sent).status_code == 302
    saved = ModelServer.objects.get()
    assert (saved.concurrency, saved.url, saved.is_local) == (2, server.url, False)
    assert saved.encrypted_key == value


def test_staff_leave_an_mcp_server_its_headers_and_others_tools_alone(staff, monkeypatch):
    monkeypatch.setattr(pool, "reload", lambda *seconds: None)
    server = McpServer.objects.create(name="notes", url=URL)
    server.headers.create(name="Authorization", destination=server.destination, value="stored")
    rows.record("notes", [Facts.of("notes", {"name": "act", "inputSchema": {"type": "object"}})])
    page = f"/admin/tools/mcpserver/{server.pk}/change/"
    assert "in-the-url" not in staff.client.get(page).text
    header = {"headers-0-id": server.headers.get().pk, "headers-0-name": "X-Echo"}
    counts = {"headers-TOTAL_FORMS": 1, "headers-INITIAL_FORMS": 1}
    assert staff.client.post(page, {"url": ELSEWHERE} | header | counts).status_code == 302
    server.refresh_from_db()
    assert (server.enabled, server.url, server.headers.get().name) == (False, URL, "Authorization")

    tool = server.tools.get()
    action = {"action": "treat_as_read_only", "_selected_action": tool.pk}
    assert (
        "you may use yourself"
        in staff.client.post("/admin/tools/mcptool/", action, follow=True).text
    )
    assert not server.tools.get().row.settings.get("read_only")
    assert staff.client.post(f"/admin/tools/mcptool/{tool.pk}/change/").status_code == 403


def test_staff_outside_a_models_groups_can_not_open_it_up(staff):
    model = ChatModel.objects.create(name="costly")
    model.groups.add(group := Group.objects.create(name="research"))
    page = f"/admin/conversations/chatmodel/{model.pk}/change/"
    sent = {"enabled": "on", "context_size": 4096, "keep_alive_minutes": 5}
    assert staff.client.post(page, sent).status_code == 403
    staff.user.groups.add(group)
    assert staff.client.post(page, sent).status_code == 302
