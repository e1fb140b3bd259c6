"""The work that scaling.py measures. Each function takes a size, and gives what to run."""

import json
import uuid
from datetime import timedelta

from django.contrib.auth.models import User
from django.contrib.sessions.models import Session
from django.test import Client
from django.utils import timezone

from conversations.api import demands
from conversations.attachments.reading import script
from conversations.finding.search import search
from conversations.markdown import MarkdownStream, render_markdown
from conversations.transfer.as_markdown import chat_markdown
from conversations.turn.recovery import CallSieve
from conversations.web import results
from conversations.web.live import open_sockets, sign_ins
from conversations.web.renderers.table import rows_of
from tests.support.exports import gpt_chat, gpt_node, run_import
from tools import arguments, documents
from tools.builtin.web import page_text

SECTION = """## Step {0}

The **parcel** {0} leaves the `depot` as a List<int>, with $x^{{{0}}}$ [more](https://a.test/{0}).

- One thing
- Another thing

| Size | Cost |
|---|--:|
| {0} | 4.50 |

```python
print({0})
```

"""


def reply(characters):
    return "".join(map(SECTION.format, range(characters // 100)))[:characters]


def in_pieces(text, consumer):
    for start in range(0, len(text), 20):
        consumer.feed(text[start : start + 20])
    return consumer.finish()


def rows(count):
    return [{"id": n, "name": f"Parcel {n}", "weight": "1.5"} for n in range(count)]


def new_user():
    return User.objects.create(username=uuid.uuid4().hex)


def exported(messages, text):
    nodes = [
        gpt_node(str(n), str(n - 1) if n else "root", ("user", "assistant")[n % 2], text, at=n)
        for n in range(messages)
    ]
    return json.dumps([gpt_chat(*nodes)]).encode()


def user_with_chat(messages, text):
    run_import(user := new_user(), exported(messages, text))
    return user, user.conversations.get()


def rendering(characters):
    text = reply(characters)
    return lambda: render_markdown(text)


def streaming(characters):
    text = reply(characters)
    return lambda: in_pieces(text, MarkdownStream())


def recovering(count):
    text = f"<tool_call>{json.dumps({'name': 'ship', 'arguments': {'rows': rows(count)}})}"
    return lambda: in_pieces(f"{text}</tool_call>", CallSieve(["ship"]))


def repairing(count):
    row = {"type": "object", "properties": {"id": {}, "name": {}, "weight": {"type": "number"}}}
    schema = {"type": "object", "properties": {"rows": {"type": "array", "items": row}}}
    sent = {"rows": rows(count)}
    return lambda: arguments.coerce(sent, schema)


def tabulating(count):
    text = json.dumps(rows(count))
    return lambda: rows_of(results.parse(text)).shown


def reading_a_request(messages):
    said = [{"role": ("user", "assistant")[n % 2], "content": reply(500)} for n in range(messages)]
    body = json.dumps({"model": "any", "messages": [*said, said[0]]}).encode()
    return lambda: demands.read(body)


def reading_a_file(characters):
    data = reply(characters).encode()
    return lambda: script.read("notes.md", data)


def reading_a_page(paragraphs):
    page = b"<p>The <b>parcel</b> leaves the depot.</p><pre>a b</pre>" * paragraphs
    return lambda: page_text.readable(page, "utf-8")


def reading_yaml(count):
    text = documents.dump(rows(count))
    return lambda: documents.read(text)


def importing(messages):
    content = exported(messages, reply(500))
    return lambda: run_import(new_user(), content)


def exporting(messages):
    _user, chat = user_with_chat(messages, reply(500))
    return lambda: sum(map(len, chat_markdown(chat)))


def opening(messages):
    user, chat = user_with_chat(messages, reply(500))
    (client := Client(headers={"host": "localhost"})).force_login(user)

    def run():
        assert client.get(f"/chats/{chat.pk}/").status_code == 200

    return run


def searching(messages):
    user, _chat = user_with_chat(messages, "甲乙丙，乙丙丁")
    return lambda: search(user, "甲乙丙丁")


def checking_sessions(count):
    users = User.objects.bulk_create(User(username=uuid.uuid4().hex) for _ in range(count))
    tomorrow = timezone.now() + timedelta(days=1)
    Session.objects.bulk_create(Session(user.username, "", tomorrow) for user in users)
    signed_in = [sign_ins.SignIn(user.pk, "", user.username) for user in users]

    def run():
        for start in range(0, count, open_sockets.BATCH):
            batch = signed_in[start : start + open_sockets.BATCH]
            assert len(sign_ins.users_of(batch)) == len(batch)

    return run


WORK = [
    ("Render a reply", 4000, "characters", rendering),
    ("Stream a reply", 4000, "characters", streaming),
    ("Recover a call from text", 100, "rows", recovering),
    ("Repair arguments", 100, "rows", repairing),
    ("Show a result as a table", 500, "rows", tabulating),
    ("Read an API request", 100, "messages", reading_a_request),
    ("Read and index a text file", 100_000, "characters", reading_a_file),
    ("Read a web page", 500, "paragraphs", reading_a_page),
    ("Read YAML", 100, "rows", reading_yaml),
    ("Import a chat", 40, "messages", importing),
    ("Export a chat as Markdown", 40, "messages", exporting),
    ("Open a chat", 40, "messages", opening),
    ("Search among near matches", 200, "messages", searching),
    ("Check idle sockets' sessions", 500, "users", checking_sessions),
]
