"""The index for search, and its entries for the messages already stored.

SQLite loses a table's triggers when a later migration remakes it. The tests of
`conversations.finding` fail until that migration creates them again.
"""

from django.apps.registry import Apps
from django.db import migrations
from django.db.backends.base.schema import BaseDatabaseSchemaEditor

from conversations.finding.index import index_messages

ADD = "INSERT INTO conversations_search (rowid, terms) VALUES (new.id, new.terms)"
REMOVE = "INSERT INTO conversations_search (conversations_search, rowid, terms) VALUES ('delete', old.id, old.terms)"
CREATE = {
    "sqlite": [
        # The ASCII tokenizer parts terms at spaces, and leaves all other scripts as they are.
        """CREATE VIRTUAL TABLE conversations_search USING fts5(terms, content=conversations_searchentry, content_rowid=id, detail=none, columnsize=0, tokenize="ascii tokenchars '+#'")""",
        f"CREATE TRIGGER search_add AFTER INSERT ON conversations_searchentry BEGIN {ADD}; END",
        f"CREATE TRIGGER search_remove AFTER DELETE ON conversations_searchentry BEGIN {REMOVE}; END",
    ],
    "postgresql": [
        "CREATE INDEX conversations_search ON conversations_searchentry USING gin (terms)"
    ],
}
DROP = {
    "sqlite": [
        "DROP TRIGGER search_add",
        "DROP TRIGGER search_remove",
        "DROP TABLE conversations_search",
    ],
    "postgresql": ["DROP INDEX conversations_search"],
}


def create(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    for statement in CREATE[schema_editor.connection.vendor]:
        schema_editor.execute(statement)
    messages = apps.get_model("conversations", "Message").objects
    index_messages(messages.order_by("conversation").values_list("pk", flat=True), apps)


def drop(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    for statement in DROP[schema_editor.connection.vendor]:
        schema_editor.execute(statement)
    apps.get_model("conversations", "SearchEntry").objects.all().delete()


class Migration(migrations.Migration):
    dependencies = [("conversations", "0002_daily_use_and_servers")]
    operations = [migrations.RunPython(create, drop)]
