import pytest

from tools import catalog
from tools.models import CatalogTool

PING = '''
@tool
def ping(host: str):
    """Ping it."""
'''


def entry(name):
    return next((e for e in catalog.entries() if e.row.name == name), None)


def test_a_new_callable_is_for_superusers_and_the_basic_built_ins_for_everyone(drop_in):
    drop_in(PING, everyone=False)
    audiences = dict(CatalogTool.objects.values_list("name", "audience"))
    assert audiences["ping"] == "superusers"
    assert (audiences["calculate"], audiences["run_python"]) == ("everyone", "superusers")


def test_a_drop_in_file_cannot_give_its_tool_to_everyone(drop_in):
    options = "from tools.signature import with_options\n@with_options(for_everyone=True)"
    drop_in(options + PING, everyone=False)
    assert entry("ping").row.audience == "superusers"


def test_syncing_keeps_an_admins_edits(drop_in):
    drop_in(PING)
    CatalogTool.objects.filter(name="ping").update(name="knock", description="Knock.")
    assert catalog.sync() == []
    assert (entry("ping"), entry("knock").offer.description) == (None, "Knock.")


def test_a_deleted_row_stays_gone(drop_in):
    drop_in(PING)
    CatalogTool.objects.filter(name="ping").delete()
    drop_in(PING)
    assert entry("ping") is None


def test_a_row_outlasts_its_code_and_works_again_when_that_is_back(drop_in):
    drop_in(PING)
    row = entry("ping").row
    drop_in("")
    assert entry("ping") is None
    drop_in(PING.replace("Ping it", "Ping again"))
    assert (entry("ping").row, entry("ping").offer.description) == (row, "Ping again.")


def test_a_new_callable_does_not_take_over_a_row_that_has_its_name(drop_in):
    CatalogTool.objects.create(name="ping", callable_name="calculate")
    drop_in(PING)
    assert (entry("ping").tool.name, entry("ping_2").tool.name) == ("calculate", "ping")


def test_an_unchanged_catalog_costs_one_query_and_a_change_shows_at_once(
    drop_in, django_assert_num_queries
):
    drop_in(PING)
    catalog.entries()
    with django_assert_num_queries(1):
        catalog.entries()
    CatalogTool.objects.filter(name="ping").update(parameter_descriptions={"host": "Where."})
    assert entry("ping").offer.parameters["properties"]["host"]["description"] == "Where."


@pytest.mark.parametrize(
    ("approval", "reading_asks", "acting_asks"),
    [
        ("default", False, True),
        ("ask", True, True),
        ("every_time", True, True),
        ("never", False, False),
    ],
)
def test_the_rows_rule_decides_whether_a_call_asks(drop_in, approval, reading_asks, acting_asks):
    drop_in(PING)
    CatalogTool.objects.update(approval=approval)
    assert entry("calculate").needs_approval == reading_asks
    assert entry("ping").needs_approval == acting_asks
