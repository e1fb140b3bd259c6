"""The weather exchange on a real OpenAI-compatible server. It is too slow for CI.

python -m tests.real_openai URL [MODEL]

A key is read from MODEL_SERVER_KEY. Without MODEL, the first one listed is used.
"""

import json
import os
import subprocess
import sys

from tests.support.live_server import LiveServer, submit
from tests.support.weather_stand_in import WeatherStandIn

QUESTION = "I live in Seoul. What should I wear for today's weather?"
ADD_SERVER = "/admin/conversations/modelserver/add/"


def main(url, model=None):
    with WeatherStandIn() as weather, LiveServer() as server:
        server.create_user("admin", admin=True)
        change = (
            "UPDATE tools_catalogtool SET settings = ?, revision = ? WHERE name LIKE '%weather'"
        )
        server.sql(change, json.dumps(weather.settings), "0" * 32)
        with server.client("admin") as client:
            fields = {"name": "real", "kind": "openai", "url": url, "concurrency": 1}
            submit(client, ADD_SERVER, **fields, secret=os.environ.get("MODEL_SERVER_KEY", ""))
        server.sql("UPDATE conversations_chatmodel SET enabled = 1")
        listed = server.sql(
            "SELECT name, context_size FROM conversations_chatmodel WHERE can_chat ORDER BY id"
        )
        assert listed, f"{url} listed no models"
        print(server.sql("SELECT dialect FROM conversations_modelserver"), listed)
        name = f"{model}@real" if model else listed[0][0]
        chat = server.popen("chat", "--model", name, "--json", QUESTION, stdout=subprocess.PIPE)
        print(printed := chat.communicate()[0])
    reply = json.loads(printed)
    assert reply["status"] == "done"
    assert ("get_current_weather", "succeeded") in [
        (c["name"], c["status"]) for c in reply["calls"]
    ]
    assert "rain" in reply["text"].lower()


if __name__ == "__main__":
    main(*sys.argv[1:])
