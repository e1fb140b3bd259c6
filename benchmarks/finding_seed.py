"""Made-up chats for benchmarks.finding. `seed` runs in Callboard's shell."""

import itertools
import random
import sys
import time
from datetime import UTC, datetime, timedelta

MESSAGES_PER_CHAT = 20
# In words. Most replies are a few paragraphs, and one in ten is long.
QUESTION, REPLIES = 20, [120] * 9 + [600]

QUERIES = {
    "a word in nearly every message": ("the", True),
    "two such words": ("the and", True),
    "one letter": ("t", True),
    "a word in one message": ("zanzibar", True),
    "a common and a rare word": ("the zanzibar", True),
    "no match": ("quixotic", False),
    "one Chinese character": ("的", True),
    "a Chinese phrase": ("北京天气预报", True),
}
# How many chats are in the main list, and how many newer ones are elsewhere.
SIDEBARS = {
    "10 chats": (10, 0, None),
    "31 chats": (31, 0, None),
    "10,000 chats": (10_000, 0, None),
    "10 chats and 9,990 archived": (10, 9_990, "is_archived"),
    "10 chats and 9,990 in a folder": (10, 9_990, "folder"),
    "10 chats and 9,990 pinned": (10, 9_990, "is_pinned"),
}


class Writer:
    """Draws words by Zipf's law, as a language does."""

    def __init__(self):
        self.random = random.Random(0)
        letters = "etaoinshrdlcumwfgypb"
        made_up = (self.random.choices(letters, k=self.random.randint(3, 9)) for _ in range(50_000))
        self.english = self.vocabulary(["the", "and", *map("".join, made_up)])
        self.chinese = self.vocabulary(["的", *map(chr, range(0x4E00, 0x4E00 + 3000))])

    @staticmethod
    def vocabulary(words):
        return words, list(itertools.accumulate(1 / rank for rank in range(1, len(words) + 1)))

    def text(self, length, is_chinese):
        words, weights = self.chinese if is_chinese else self.english
        drawn = self.random.choices(words, cum_weights=weights, k=length)
        return ("" if is_chinese else " ").join(drawn)


def seed(messages):
    from django.contrib.auth.models import User
    from django.db import connection

    from conversations.finding.index import index_messages
    from conversations.models import Conversation, Folder, Message, Part
    from tests.support.live_server import PASSWORD

    writer, now = Writer(), datetime.now(UTC)
    user = User.objects.create_user("searcher", password=PASSWORD)
    chats, stored, parts = [], [], []
    for number in range(messages):
        when, depth = now - timedelta(minutes=messages - number), number % MESSAGES_PER_CHAT
        if not depth:
            is_chinese = len(chats) % 10 == 0
            chats.append(Conversation(user=user, title=writer.text(6, is_chinese), updated_at=when))
        stored.append(message := Message(conversation=chats[-1], depth=depth, created_at=when))
        if depth % 2:
            message.role = "assistant"
            text = writer.text(writer.random.choice(REPLIES), is_chinese)
            parts.append(Part(message=message, position=0, round=0, kind="text", text=text))
        else:
            message.role, message.text = "user", writer.text(QUESTION, is_chinese)
    stored[0].text += " the zanzibar 北京天气预报"

    for number, (listed, elsewhere, field) in enumerate(SIDEBARS.values()):
        user = User.objects.create_user(f"sidebar{number}", password=PASSWORD)
        folder = Folder.objects.create(user=user, name="Work")
        for count in range(listed + elsewhere):
            fields = {field: folder if field == "folder" else True} if count >= listed else {}
            chats.append(Conversation(user=user, title=writer.text(6, False), **fields))
    for rows in (chats, stored, parts):
        type(rows[0]).objects.bulk_create(rows, batch_size=2000)
    start = time.perf_counter()
    index_messages([message.pk for message in stored])
    print(f"Indexed in {time.perf_counter() - start:.0f} s", file=sys.stderr)
    if connection.vendor == "postgresql":
        # As autovacuum would have by now.
        connection.cursor().execute("VACUUM ANALYZE")
