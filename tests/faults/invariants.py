"""What must hold after a run, whatever went wrong in it. Each check yields what does not."""

from collections import Counter

ACTIONS = ("pay", "note")
# A worker connects again, and tries its write again, within this.
RECOVERY_SECONDS = 1


def no_accepted_message_is_lost(journal, stored):
    for pk, text in journal.accepted.items():
        if stored.messages.get(pk) != text:
            yield f"{text!r} was accepted, and is not stored."


def no_message_is_stored_twice(journal, stored):
    for text, count in Counter(stored.messages.values()).items():
        if count > 1:
            yield f"{text!r} is stored {count} times."


def at_most_a_second_of_a_reply_is_lost(journal, stored):
    for ending in journal.endings:
        if (lost := seconds_lost(ending, journal)) > 1 + journal.slack:
            yield f"Reply {ending.reply_id} lost {lost:.2f} s."


def a_finished_reply_is_whole(journal, stored):
    for pk, text in journal.finished.items():
        if stored.replies.get(pk) != text:
            yield f"Reply {pk} is stored as {stored.replies.get(pk)!r}, not {text!r}."


def nothing_stays_running(journal, stored):
    for pk, status in stored.turns.items():
        if status in ("queued", "running"):
            yield f"The turn of reply {pk} is {status}."
    for call in stored.calls:
        if call.status in ("waiting", "running"):
            yield f"Call {call.key} is {call.status}."


def no_action_runs_twice(journal, stored):
    for key, count in Counter(stored.ledger).items():
        if count > 1:
            yield f"{key} ran {count} times."


def every_action_has_a_true_record(journal, stored):
    ran = set(stored.ledger)
    admitted = {call.key for call in stored.calls if "It did not run" not in call.error}
    for key in ran - admitted:
        yield f"{key} ran, and no record says that it may have."
    for call in stored.calls:
        if call.tool in ACTIONS and call.status == "succeeded" and call.key not in ran:
            yield f"{call.key} is recorded as done, and never ran."
        if call.tool == "pay" and call.key in ran and call.id not in journal.approved:
            yield f"{call.key} ran without approval."


def waiting_approvals_work(journal, stored):
    calls = {call.id: call for call in stored.calls}
    for pk in journal.approved:
        call = calls.get(pk)
        # Once approved, it can still lose its process, or find the disk full.
        has_started = call and call.status in ("succeeded", "failed", "interrupted")
        if not (has_started and call.approval == "approved"):
            yield f"Call {pk} was approved, and is {call}."


def every_browser_shows_what_is_stored(journal, stored):
    for shown, held in journal.last_views:
        if shown != held:
            extra, missing = (
                [m for m in shown if m not in held],
                [m for m in held if m not in shown],
            )
            yield f"A tab shows {extra} where the database has {missing}."


def nobody_is_left_stuck(journal, stored):
    yield from journal.errors


CHECKS = [
    no_accepted_message_is_lost,
    no_message_is_stored_twice,
    at_most_a_second_of_a_reply_is_lost,
    a_finished_reply_is_whole,
    nothing_stays_running,
    no_action_runs_twice,
    every_action_has_a_true_record,
    waiting_approvals_work,
    every_browser_shows_what_is_stored,
    nobody_is_left_stuck,
]


def breaches(journal, stored):
    return [f"{check.__name__}: {each}" for check in CHECKS for each in check(journal, stored)]


def seconds_lost(ending, journal):
    """For how long the model went on writing past what was stored.

    What a worker can't save while the database is away dies with it, so after a kill that time
    does not count.
    """
    lost = [at for at, length in ending.sent if length > ending.stored_length]
    if not lost:
        return 0
    seconds = lost[-1] - lost[0]
    if any(lost[0] < at < ending.noticed_at for at in journal.kills):
        counted_to = lost[0]
        for began, ended in sorted(journal.outages):
            start, end = max(began, counted_to), min(ended + RECOVERY_SECONDS, lost[-1])
            if end > start:
                seconds, counted_to = seconds - (end - start), end
    return seconds
