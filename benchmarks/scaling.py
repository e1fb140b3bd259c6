"""Whether time and memory grow faster than the input, from a usual size to ten times that.

python -m benchmarks.scaling [--only WORD]

Time is the least CPU time of a few runs. Memory is the peak of Python's heap, and so leaves out
what the Markdown, HTML and JSON libraries hold in native code. It exits with 1 if either grew by
more than noise explains.
"""

import argparse
import gc
import os
import sys
import time
import tracemalloc

import django

FACTOR = 10
MOST_GROWTH = 15
RUNS = 3


def cost(run):
    seconds = []
    for _ in range(RUNS):
        gc.collect()
        began = time.process_time()
        run()
        seconds.append(time.process_time() - began)
    gc.collect()
    tracemalloc.start()
    run()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return min(seconds) * 1e3, peak / 1e3


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--only", default="", help="A word in the names of the rows to measure.")
    only = parser.parse_args().only
    os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"  # Which makes a scratch data folder.
    django.setup()
    from django.conf import settings
    from django.core.management import call_command

    from benchmarks.scaling_work import WORK
    from tests.support.live_server import NO_OLLAMA

    settings.OLLAMA_HOST = NO_OLLAMA
    call_command("migrate", verbosity=0)
    print("| Work | Usual size | CPU, ms | At ×10 | Growth | Memory, kB | At ×10 | Growth |")
    print("|---|---|--:|--:|--:|--:|--:|--:|")
    too_steep = []
    for name, size, unit, prepare in WORK:
        if only in name:
            pairs = list(zip(cost(prepare(size)), cost(prepare(FACTOR * size)), strict=True))
            cells = " | ".join(f"{a:,.1f} | {b:,.1f} | ×{b / a:.1f}" for a, b in pairs)
            print(f"| {name} | {size:,} {unit} | {cells} |", flush=True)
            too_steep += [name for usual, large in pairs if large > MOST_GROWTH * usual]
    if too_steep:
        sys.exit(f"Grew more than {MOST_GROWTH} times: {', '.join(too_steep)}.")


if __name__ == "__main__":
    main()
