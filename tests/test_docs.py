"""The examples in the docs and in examples/ run, and do what is said of them."""

import json
import re
import shlex
import sys
import tomllib
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest
from asgiref.sync import async_to_sync
from django.contrib.auth.models import Group
from django.core.management import call_command

from tools import arguments, catalog, executor, registry, running, threads
from tools.admin.calls.values import SHOWN_CHARACTERS
from tools.definition import CallRequest
from tools.models import AccessRule, CatalogTool

ROOT = Path(__file__).parents[1]
GUIDE = (ROOT / "docs/writing-tools.md").read_text(encoding="utf-8")
ADMINISTRATION = (ROOT / "docs/administration.md").read_text(encoding="utf-8")


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page, re.M | re.S)


EXAMPLES = {
    re.findall(r"def (\w+)", source)[0]: (source, calls)
    for source, calls in zip(blocks(GUIDE, "python"), blocks(GUIDE, "text"), strict=True)
}


def outcome(user, name, sent):
    """Make a call as a turn does, and say how it ended."""
    caller = executor.Caller(user, "a model", "test", ZoneInfo("Europe/Paris"), can_ask=True)
    call = executor.draft(caller, CallRequest(name, sent))
    for cleared in executor.admit(caller, executor.current_access(user), [call], [name]):
        async_to_sync(running.run)(cleared, caller, lambda note: None)
    return f"{call.status}: {call.result or call.error}".removesuffix(": ")


def check(user, calls):
    assert registry.current().errors == []
    for exchange in calls.strip().split("\n\n"):
        request, stated = exchange.split("\n")
        name, sent = request.split(" ", 1)
        assert outcome(user, name, json.loads(sent)) == stated


@pytest.fixture
def copy_in(drop_in):
    """Loads a file exactly as it is written, with no imports added."""

    def write(source):
        registry.drop_in_folder().mkdir(exist_ok=True)
        (registry.drop_in_folder() / "example.py").write_text(source, encoding="utf-8")
        drop_in("")

    return write


@pytest.mark.parametrize("name", EXAMPLES)
def test_an_example_of_the_guide_gives_the_stated_results(name, ada, copy_in):
    source, calls = EXAMPLES[name]
    copy_in(source)
    check(ada, calls)


def test_the_guides_package_is_found_by_its_entry_point(ada, drop_in, tmp_path):
    [project] = blocks(GUIDE, "toml")
    [(group, points)] = tomllib.loads(project)["project"]["entry-points"].items()
    [(label, module)] = points.items()
    source, calls = EXAMPLES["count_words"]
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(tmp_path)
        registry.reload()
        (tmp_path / f"{module}.py").write_text(source)
        (record := tmp_path / "acme-1.0.dist-info").mkdir()
        (record / "METADATA").write_text("Name: acme\nVersion: 1.0\n")
        (record / "entry_points.txt").write_text(f"[{group}]\n{label} = {module}\n")
        drop_in("")
        del sys.modules[module]
    assert registry.current().sources["count_words"] == "package acme_tools"
    check(ada, calls)


def test_the_stated_limits_are_those_of_the_code():
    timeout = CatalogTool._meta.get_field("timeout")
    longest = timeout.validators[1].limit_value
    for limit in [
        f"| {arguments.MAX_CHARACTERS:,} characters, nested {arguments.MAX_DEPTH} deep |",
        f"| {timeout.default} seconds; an admin can set up to {longest:,} |",
        f"| Result | {running.MAX_RESULT_CHARACTERS:,} characters |",
        f"| Error message | {running.MAX_ERROR_CHARACTERS:,} characters |",
        f"| {threads.MAX_ABANDONED} for each row |",
    ]:
        assert limit in GUIDE
    assert f"cut after {SHOWN_CHARACTERS:,}" in (ROOT / "docs/review.md").read_text("utf-8")


def test_the_commands_for_access_run_as_written(ada):
    catalog.sync()
    Group.objects.create(name="finance")
    [script] = blocks(ADMINISTRATION, "sh")
    for line in script.splitlines():
        call_command(*shlex.split(line, comments=True)[1:])
    assert sorted(map(str, AccessRule.objects.all())) == [
        "Allow calculate for finance",
        "Allow convert_units for finance",
    ]


def test_the_shipping_example_follows_its_settings(ada, copy_in):
    copy_in((ROOT / "examples/tools/shipping.py").read_text())
    express = {"weight_kg": 2, "speed": "express"}
    assert outcome(ada, "quote_shipping", express) == "succeeded: 10.00 EUR"
    CatalogTool.objects.filter(name="quote_shipping").update(settings={"offer_express": False})
    assert outcome(ada, "quote_shipping", express).startswith("failed: Express shipping is not")


def test_the_notes_example_asks_first_and_keeps_users_apart(ada, bob, copy_in):
    copy_in((ROOT / "examples/tools/notes.py").read_text())
    assert outcome(ada, "save_note", {"text": "tea"}) == "waiting"
    CatalogTool.objects.filter(name="save_note").update(approval="never")
    assert outcome(ada, "save_note", {"text": "tea"}) == "succeeded: Saved."
    assert outcome(ada, "list_notes", {}) == 'succeeded: ["tea"]'
    assert outcome(bob, "list_notes", {}) == "succeeded: []"
