"""A short run of run.py, and proof that each of its checks, and the soak's, can fail."""

import copy
import sys
from dataclasses import replace

import pytest

if sys.platform != "linux":
    pytest.skip("The faults need Linux.", allow_module_level=True)

import asyncio

from benchmarks import soak
from tests.faults import invariants
from tests.faults.journal import Ending, Journal
from tests.faults.run import run
from tests.support import postgres, redis

COMMON_KINDS = {
    *("kill_worker", "fail_writes", "break_stream"),
    *("drop_socket", "stall_socket", "lose_answer"),
}
# CI machines are shared. The long run allows no lateness.
SHORT = {"seed": 1, "people": 6, "interval": 0.5, "slack": 2}


def check(outcome, kinds):
    assert not outcome.breaches, f"{outcome.report()}\n{outcome.output[-5000:]}"
    assert set(outcome.faults) == kinds
    assert outcome.journal.counts["approvals that waited through a kill"]
    assert outcome.journal.counts["replies seen failed"]
    assert outcome.stored.ledger


@pytest.fixture(scope="module")
def outcome():
    return asyncio.run(run(**SHORT, faults=10, on_sqlite=True))


def test_one_worker_on_sqlite_loses_nothing(outcome):
    check(outcome, COMMON_KINDS)


@pytest.mark.skipif(not postgres.find_programs(), reason=postgres.MISSING)
@pytest.mark.skipif(not redis.find_program(), reason=redis.MISSING)
async def test_two_workers_on_postgresql_and_redis_lose_nothing():
    outcome = await run(**SHORT, faults=12, on_sqlite=False)
    check(outcome, COMMON_KINDS | {"restart_postgres", "restart_redis"})


def first(things):
    return next(iter(things))


def change_a_payment(stored, **changes):
    paid = first(c for c in stored.calls if c.tool == "pay" and c.status == "succeeded")
    stored.calls[stored.calls.index(paid)] = replace(paid, **changes)


def hide_a_message(journal):
    first(shown for shown, _held in journal.last_views if shown).pop()


FOUR_SECONDS = [(tenth / 10, tenth + 1) for tenth in range(41)]
DAMAGE = [
    ("no_accepted_message_is_lost", lambda j, s: s.messages.pop(first(j.accepted))),
    ("no_message_is_stored_twice", lambda j, s: s.messages.update(x=first(j.accepted.values()))),
    (
        "at_most_a_second_of_a_reply_is_lost",
        lambda j, s: j.endings.append(Ending("x", FOUR_SECONDS, 0)),
    ),
    ("a_finished_reply_is_whole", lambda j, s: s.replies.update({first(j.finished): "ref0"})),
    ("nothing_stays_running", lambda j, s: s.turns.update({first(s.turns): "running"})),
    ("nothing_stays_running", lambda j, s: change_a_payment(s, status="running")),
    ("no_action_runs_twice", lambda j, s: s.ledger.append(s.ledger[0])),
    ("every_action_has_a_true_record", lambda j, s: change_a_payment(s, key="another")),
    ("every_action_has_a_true_record", lambda j, s: change_a_payment(s, error="It did not run.")),
    ("every_action_has_a_true_record", lambda j, s: s.ledger.clear()),
    ("every_action_has_a_true_record", lambda j, s: j.approved.clear()),
    ("waiting_approvals_work", lambda j, s: change_a_payment(s, status="expired")),
    ("every_browser_shows_what_is_stored", lambda j, s: hide_a_message(j)),
    ("nobody_is_left_stuck", lambda j, s: j.errors.append("TimeoutError")),
]


@pytest.mark.parametrize(("name", "damage"), DAMAGE, ids=[name for name, _ in DAMAGE])
def test_each_check_finds_damage_to_a_real_run(outcome, name, damage):
    journal, stored = copy.deepcopy((outcome.journal, outcome.stored))
    assert not list(getattr(invariants, name)(journal, stored))
    damage(journal, stored)
    assert any(each.startswith(name) for each in invariants.breaches(journal, stored))


def test_no_check_goes_without_damage():
    assert {name for name, _ in DAMAGE} == {each.__name__ for each in invariants.CHECKS}


@pytest.mark.parametrize(
    ("kills", "outages", "lost"),
    [([], [], 3), ([5], [], 3), ([], [(2, 9)], 3), ([5], [(2, 9)], 1), ([5], [(0, 1)], 2)],
)
def test_text_is_excused_only_if_its_worker_died_unable_to_save_it(kills, outages, lost):
    ending = Ending("x", FOUR_SECONDS, stored_length=10, noticed_at=20)
    assert invariants.seconds_lost(ending, Journal(kills=kills, outages=outages)) == lost


@pytest.mark.parametrize("name", soak.ALLOWED_GROWTH)
def test_the_soak_tells_growth_from_warming_up(name):
    flat = soak.Sample(100, 5, 5, 5)
    warming = [replace(flat, **{name: min(number, 25)}) for number in range(100)]
    leaking = [replace(flat, **{name: number / 5}) for number in range(100)]
    assert not list(soak.growth(warming, workers=2))
    [complaint] = soak.growth(leaking, workers=2)
    assert name in complaint


def test_the_soak_counts_a_broken_reply_and_a_logged_error(outcome):
    logged = "2027-01-01 00:00:00 ERROR conversations: A turn failed"
    found = "\n".join(soak.errors(outcome.journal, outcome.stored, logged))
    assert "ended early" in found
    assert logged in found
