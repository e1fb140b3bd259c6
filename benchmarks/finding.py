"""How long search and the sidebar take as chats pile up, through the real server.

python -m benchmarks.finding [--messages 100000] [--database sqlite|postgresql]
"""

import argparse
import sys
from contextlib import ExitStack

import httpx

from benchmarks.call_log import page_milliseconds
from benchmarks.finding_seed import QUERIES, SIDEBARS
from tests.support.live_server import ROOT, LiveServer
from tests.support.postgres import MISSING, find_programs, running_postgres
from tests.support.scripted_ollama import ScriptedOllama


def measure(database, messages):
    with ExitStack() as stack:
        env = {"PYTHONPATH": str(ROOT)}
        if database == "postgresql":
            env["DATABASE_URL"] = stack.enter_context(running_postgres())
        ollama = stack.enter_context(ScriptedOllama())
        server = stack.enter_context(LiveServer(ollama.url, env=env, migrated=False))
        print(f"{database}: storing {messages:,} messages", file=sys.stderr)
        code = f"from benchmarks.finding_seed import seed; seed({messages})"
        if server.popen("shell", "-v0", "-c", code).wait():
            sys.exit("The chats could not be stored.")
        figures = {}
        with server.client("searcher") as client:
            for name, (query, is_there) in QUERIES.items():
                url = httpx.URL("/search/results/", params={"q": query})
                if ("<mark>" in client.get(url).text) != is_there:
                    sys.exit(f"The search for {name} gave the wrong answer.")
                figures[f"Search, {name}"] = page_milliseconds(client, url)
        for number, name in enumerate(SIDEBARS):
            with server.client(f"sidebar{number}") as client:
                figures[f"First page, {name}"] = page_milliseconds(client, "/")
                if "archived" in name:
                    figures["Opening that archive"] = page_milliseconds(
                        client, "/chats/?list=archive"
                    )
        return figures


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--messages", type=int, default=100_000, help="All are one user's.")
    parser.add_argument("--database", choices=["sqlite", "postgresql"], help="Default: both.")
    options = parser.parse_args()
    databases = [options.database] if options.database else ["sqlite", "postgresql"]
    if "postgresql" in databases and find_programs() is None:
        sys.exit(f"{MISSING}.")
    results = [measure(database, options.messages) for database in databases]
    print(f"| Median, ms | {' | '.join(databases)} |\n|---|{'--:|' * len(databases)}")
    for figure in results[0]:
        print(f"| {figure} | {' | '.join(f'{each[figure]:,.0f}' for each in results)} |")


if __name__ == "__main__":
    main()
