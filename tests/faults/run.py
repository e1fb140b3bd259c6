"""Chats under seeded faults: `python -m tests.faults.run --seed 7`.

The seed fixes the faults, their order and what each person asks. Timing is the machine's.
"""

import argparse
import asyncio
import random
import sys
import tempfile
import time
from collections import Counter
from dataclasses import dataclass

from django.conf import settings

from tests.faults import invariants
from tests.faults.cluster import Cluster
from tests.faults.journal import Journal, Stored
from tests.faults.kinds import Faults
from tests.faults.model import Model
from tests.faults.people import Pace, chatting

BUSY = Pace(pause=1, tokens=(40, 100, 160), second_tabs=0.5)
FAULT_PATIENCE = 120


@dataclass
class Outcome:
    faults: Counter
    journal: Journal
    stored: Stored
    output: str

    @property
    def breaches(self):
        return invariants.breaches(self.journal, self.stored)

    def report(self):
        journal, stored = self.journal, self.stored
        losses = [invariants.seconds_lost(ending, journal) for ending in journal.endings]
        lines = {
            f"{self.faults.total()} faults": self.faults,
            "What people saw": journal.counts,
            "Refusals": journal.refusals,
            "Calls": Counter(call.status for call in stored.calls),
        }
        return "\n".join(
            [
                *(f"{title}: {dict(sorted(counts.items()))}" for title, counts in lines.items()),
                f"{len(journal.accepted)} messages accepted, {len(stored.ledger)} actions run,"
                f" {len(journal.approved)} approvals, {len(journal.last_views)} tabs compared.",
                f"The most that a reply lost: {max(losses, default=0):.2f} s.",
                *(self.breaches or ["Every invariant holds."]),
            ]
        )


async def run(*, seed, faults, people, interval, slack, on_sqlite):
    chance, journal, done = random.Random(seed), Journal(slack), Counter()

    async def inflict(fault, chance):
        async with asyncio.timeout(FAULT_PATIENCE):
            await fault(chance)
        done[fault.__name__] += 1

    async with (
        Model() as model,
        Cluster(model.url, people=people, on_sqlite=on_sqlite) as cluster,
    ):
        kinds, deck = Faults(cluster, model, journal), []
        async with chatting(seed, BUSY, cluster, model, journal) as everyone:
            everyone[0].is_slow_to_approve = True
            await _until_under_way(journal)
            # Faults overlap: the next does not wait for the last to be over.
            async with asyncio.TaskGroup() as group:
                for _ in range(faults):
                    deck = deck or chance.sample(kinds.deck(), k=len(kinds.deck()))
                    group.create_task(inflict(deck.pop(), random.Random(chance.random())))
                    await asyncio.sleep(chance.uniform(0, 2 * interval))
        return Outcome(done, journal, await Stored.read(cluster), cluster.output)


async def _until_under_way(journal):
    async with asyncio.timeout(FAULT_PATIENCE):
        while not (journal.finished or journal.errors):  # noqa: ASYNC110
            await asyncio.sleep(0.1)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=random.randrange(10**6))
    parser.add_argument("--faults", type=int, default=204)
    parser.add_argument("--people", type=int, default=14)
    parser.add_argument("--interval", type=float, default=0.95, help="mean seconds between faults")
    parser.add_argument("--slack", type=float, default=0, help="seconds that a save may be late")
    parser.add_argument("--sqlite", dest="on_sqlite", action="store_true", help="one worker")
    options = parser.parse_args()
    settings.configure(USE_I18N=False)  # For rendering Markdown.
    print(f"Seed {options.seed}.", flush=True)
    began = time.monotonic()
    outcome = asyncio.run(run(**vars(options)))
    print(f"{outcome.report()}\nIt took {time.monotonic() - began:.0f} s.")
    if outcome.breaches:
        with tempfile.NamedTemporaryFile("w", suffix=".log", delete=False) as log:
            log.write(outcome.output)
        sys.exit(f"The workers' output is in {log.name}.")


if __name__ == "__main__":
    main()
