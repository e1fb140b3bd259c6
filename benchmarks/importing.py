"""What importing a large ChatGPT export costs the real server, and other people meanwhile.

python -m benchmarks.importing [--megabytes 200]
"""

import argparse
import json
import random
import statistics
import sys
import threading
import time
import uuid
import zipfile
from contextlib import contextmanager
from itertools import accumulate

import psutil

from tests.support.live_server import LiveServer

SYLLABLES = [consonant + vowel for consonant in "bdfghklmnprstvz" for vowel in "aeiou"]
# One chat in a hundred is long.
EXCHANGES = [300, *[3, 8, 20] * 33]


def write_export(path, megabytes):
    """A zip of made-up chats, with words as unevenly used as a language's. Counts what it holds."""
    chance = random.Random(0)
    words = ["".join(chance.choices(SYLLABLES, k=chance.randint(1, 4))) for _ in range(30_000)]
    weights = list(accumulate(1 / rank for rank in range(1, len(words) + 1)))

    def add(mapping, parent, role, length):
        key = str(uuid.UUID(int=chance.getrandbits(128)))
        text = " ".join(chance.choices(words, cum_weights=weights, k=length)) + " 🙂"
        message = {
            "id": key,
            "author": {"role": role, "name": None, "metadata": {}},
            "create_time": 1.7e9 + len(mapping),
            "update_time": None,
            "content": {"content_type": "text", "parts": [text]},
            "status": "finished_successfully",
            "end_turn": True,
            "weight": 1.0,
            "metadata": {"model_slug": "gpt-4o", "request_id": key, "citations": []},
            "recipient": "all",
        }
        mapping[key] = {"id": key, "message": message, "parent": parent, "children": []}
        return key

    chats = messages = size = 0
    with (
        zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as packed,
        packed.open("conversations.json", "w", force_zip64=True) as file,
    ):
        while size < megabytes * 1e6:
            mapping, last = {}, None
            for _ in range(EXCHANGES[chats % len(EXCHANGES)]):
                asked = add(mapping, last, "user", 40)
                for _ in range(2 if chance.random() < 0.1 else 1):
                    last = add(mapping, asked, "assistant", 400)
            chat = {
                "id": str(chats),
                "title": words[chats],
                "mapping": mapping,
                "current_node": last,
            }
            size += file.write((b"," if chats else b"[") + json.dumps(chat).encode())
            chats, messages = chats + 1, messages + len(mapping)
        file.write(b"]")
    return chats, messages


@contextmanager
def measured(label, server):
    process, done, sizes = psutil.Process(server.process.pid), threading.Event(), []

    def sample():
        while not done.wait(0.02):
            sizes.append(process.memory_info().rss)

    start, cpu = time.perf_counter(), sum(process.cpu_times()[:2])
    (sampler := threading.Thread(target=sample)).start()
    try:
        yield
    finally:
        done.set()
        sampler.join()
    cpu = sum(process.cpu_times()[:2]) - cpu
    seconds = time.perf_counter() - start
    print(f"| {label} | {seconds:.0f} | {cpu:.0f} | {max(sizes) / 1e6:.0f} |", flush=True)


def bring(server, client, path, meanwhile):
    client.get("/your-data/")
    with path.open("rb") as file:
        token = {"csrfmiddlewaretoken": client.cookies["callboard_csrf"]}
        client.post("/your-data/", data=token, files={"export": file})
    state = "SELECT status, error FROM conversations_job ORDER BY created_at DESC"
    while (ended := server.sql(state)[0])[0] == "running":
        meanwhile()
        time.sleep(0.2)
    if ended[0] != "done":
        sys.exit(f"The import ended as {ended}.")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--megabytes", type=int, default=200, help="Of JSON.")
    megabytes = parser.parse_args().megabytes
    with LiveServer() as server:
        export, small, archive = (server.scratch / name for name in ("large", "small", "archive"))
        chats, messages = write_export(export, megabytes)
        write_export(small, 0.001)
        server.create_user("ada")
        server.create_user("bob")
        ada, bob, waits = server.client("ada"), server.client("bob"), []
        bring(server, bob, small, lambda: None)
        [[bobs_chat]] = server.sql("SELECT id FROM conversations_conversation")

        def rename():
            address = f"/chats/{uuid.UUID(bobs_chat)}/rename/"
            fields = {"title": "New", "csrfmiddlewaretoken": bob.cookies["callboard_csrf"]}
            waits.append(bob.post(address, data=fields).raise_for_status().elapsed.total_seconds())

        print(f"{megabytes} MB of JSON: {chats:,} chats, {messages:,} messages\n")
        print("| | Time (s) | Server's CPU (s) | Server's peak (MB) |\n|---|--:|--:|--:|")
        with measured("Import", server):
            bring(server, ada, export, rename)
        with measured("Import it again", server):
            bring(server, ada, export, lambda: None)
        with (
            measured("Export everything", server),
            ada.stream("GET", "/your-data/archive/") as response,
            archive.open("wb") as file,
        ):
            file.writelines(response.iter_bytes())
        with zipfile.ZipFile(archive) as packed, packed.open("chats.jsonl") as lines:
            exported = sum(len(json.loads(line)["messages"]) for line in lines)
        if exported != messages:
            sys.exit(f"{exported:,} messages came back out of {messages:,}.")
        median, longest = 1000 * statistics.median(waits), 1000 * max(waits)
        print(f"\nAnother user's write meanwhile: median {median:.0f} ms, longest {longest:.0f} ms")


if __name__ == "__main__":
    main()
