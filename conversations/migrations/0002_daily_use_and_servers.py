import uuid

import django.core.validators
import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models

import conversations.models.search


class Migration(migrations.Migration):
    dependencies = [
        ("auth", "0012_alter_user_first_name_max_length"),
        ("conversations", "0001_initial"),
        ("tools", "0002_api_keys_in_the_log"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="IndexShard",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("number", models.PositiveSmallIntegerField()),
                (
                    "postings",
                    models.TextField(
                        help_text="JSON: for each term, a passage's position for each use."
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Lookup",
            fields=[
                (
                    "message",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="+",
                        serialize=False,
                        to="conversations.message",
                    ),
                ),
                (
                    "passages",
                    models.JSONField(
                        help_text="Pairs of a document's id and a position, best first."
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="MessageFile",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="ModelServer",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "name",
                    models.SlugField(
                        help_text="It becomes part of its models' names, as in gpt-4o@openai, and can't change.",
                        max_length=40,
                        unique=True,
                    ),
                ),
                ("kind", models.CharField(max_length=30)),
                (
                    "url",
                    models.CharField(
                        help_text="Such as http://127.0.0.1:8080/v1, or for Ollama http://gpu-2:11434.",
                        max_length=2000,
                        verbose_name="URL",
                    ),
                ),
                ("enabled", models.BooleanField(default=True, verbose_name="switched on")),
                (
                    "is_local",
                    models.BooleanField(
                        default=False,
                        help_text="It runs on your own machines. Otherwise its models start as not offered, and the picker says that they are not local.",
                        verbose_name="local",
                    ),
                ),
                (
                    "concurrency",
                    models.PositiveIntegerField(
                        default=4,
                        help_text="Requests sent to it at once. For Ollama, match its OLLAMA_NUM_PARALLEL.",
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(1000),
                        ],
                    ),
                ),
                ("dialect", models.CharField(blank=True, max_length=30, verbose_name="software")),
                (
                    "model_names",
                    models.TextField(
                        blank=True,
                        help_text="Only for a server that does not list its models: one a line.",
                    ),
                ),
            ],
            options={
                "ordering": ["name"],
            },
        ),
        migrations.CreateModel(
            name="Passage",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("position", models.PositiveIntegerField()),
                (
                    "first",
                    models.PositiveIntegerField(
                        help_text="The page, line or paragraph where it starts."
                    ),
                ),
                ("last", models.PositiveIntegerField()),
                ("text", models.TextField()),
            ],
        ),
        migrations.CreateModel(
            name="Preferences",
            fields=[
                (
                    "user",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="+",
                        serialize=False,
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                ("model_name", models.CharField(blank=True, max_length=255)),
                ("instructions", models.TextField(blank=True)),
                (
                    "time_zone",
                    models.CharField(blank=True, help_text="Empty: the browser's.", max_length=64),
                ),
                (
                    "theme",
                    models.CharField(
                        choices=[("system", "As the system"), ("light", "Light"), ("dark", "Dark")],
                        default="system",
                        max_length=16,
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="SearchEntry",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("written_at", models.DateTimeField()),
                ("terms", conversations.models.search.TermsField()),
            ],
        ),
        migrations.CreateModel(
            name="ServerKey",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("destination", models.TextField()),
                ("value", models.TextField()),
            ],
            options={
                "default_permissions": [],
            },
        ),
        migrations.CreateModel(
            name="Snapshot",
            fields=[
                (
                    "id",
                    models.UUIDField(
                        default=uuid.uuid4, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("title", models.CharField(max_length=200)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
            ],
            options={
                "ordering": ["-created_at"],
            },
        ),
        migrations.CreateModel(
            name="SnapshotMessage",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("depth", models.PositiveIntegerField()),
                ("content", models.JSONField()),
            ],
            options={
                "ordering": ["depth"],
            },
        ),
        migrations.AddField(
            model_name="chatmodel",
            name="facts_from",
            field=models.CharField(
                blank=True, choices=[("server", "Server"), ("admin", "Admin")], max_length=10
            ),
        ),
        migrations.AddField(
            model_name="chatmodel",
            name="is_remote",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="chatmodel",
            name="on_ollama_host",
            field=models.BooleanField(default=True),
        ),
        migrations.AddField(
            model_name="chatmodel",
            name="servers_revision",
            field=models.CharField(blank=True, max_length=32),
        ),
        migrations.AddField(
            model_name="chatmodel",
            name="supports_vision",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="conversation",
            name="import_key",
            field=models.CharField(blank=True, help_text="Its id where it began.", max_length=200),
        ),
        migrations.AddField(
            model_name="conversation",
            name="instructions",
            field=models.TextField(blank=True),
        ),
        migrations.AddField(
            model_name="conversation",
            name="is_archived",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="conversation",
            name="is_pinned",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="conversation",
            name="options",
            field=models.JSONField(
                blank=True, default=dict, help_text="Fields of protocol.Options."
            ),
        ),
        migrations.AddField(
            model_name="job",
            name="report",
            field=models.JSONField(default=dict, help_text="What it had done when it ended."),
        ),
        migrations.AddField(
            model_name="job",
            name="user",
            field=models.ForeignKey(
                help_text="Empty: the whole site's.",
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddField(
            model_name="message",
            name="is_on_path",
            field=models.BooleanField(default=True, help_text="On the branch that the chat shows."),
        ),
        migrations.AddField(
            model_name="turn",
            name="is_cut_off",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="turn",
            name="is_regenerated",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="turn",
            name="rating",
            field=models.SmallIntegerField(
                choices=[(-1, "Bad"), (0, "None"), (1, "Good")], default=0
            ),
        ),
        migrations.AddField(
            model_name="turn",
            name="usage",
            field=models.JSONField(
                default=dict, help_text="Fields of usage.Usage, for its last request."
            ),
        ),
        migrations.AlterField(
            model_name="part",
            name="kind",
            field=models.CharField(
                choices=[
                    ("text", "Text"),
                    ("thinking", "Thinking"),
                    ("call", "Call"),
                    ("notice", "Notice"),
                    ("imported_call", "Imported Call"),
                ],
                max_length=16,
            ),
        ),
        migrations.CreateModel(
            name="ApiKey",
            fields=[
                (
                    "id",
                    models.UUIDField(
                        default=uuid.uuid4, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("name", models.CharField(max_length=100)),
                ("digest", models.CharField(editable=False, max_length=64, unique=True)),
                ("ending", models.CharField(editable=False, max_length=4)),
                (
                    "allowed_tools",
                    models.JSONField(
                        default=dict,
                        editable=False,
                        help_text="Rows that run without approval: their revisions, by their ids.",
                    ),
                ),
                (
                    "requests_per_minute",
                    models.PositiveIntegerField(
                        default=120,
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(1000000),
                        ],
                    ),
                ),
                (
                    "created_at",
                    models.DateTimeField(
                        default=django.utils.timezone.now, editable=False, verbose_name="created"
                    ),
                ),
                (
                    "minute_began",
                    models.DateTimeField(editable=False, null=True, verbose_name="last used"),
                ),
                ("requests_in_minute", models.PositiveIntegerField(default=0, editable=False)),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "verbose_name": "API key",
                "ordering": ["-created_at"],
                "default_permissions": ["view", "change", "delete"],
            },
        ),
        migrations.CreateModel(
            name="Assistant",
            fields=[
                (
                    "id",
                    models.UUIDField(
                        default=uuid.uuid4, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("name", models.CharField(max_length=100)),
                ("instructions", models.TextField(blank=True)),
                ("model_name", models.CharField(blank=True, max_length=255)),
                (
                    "options",
                    models.JSONField(
                        blank=True, default=dict, help_text="Fields of protocol.Options."
                    ),
                ),
                (
                    "limits_tools",
                    models.BooleanField(default=False, help_text="Whether `tools` applies."),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("groups", models.ManyToManyField(blank=True, related_name="+", to="auth.group")),
                (
                    "owner",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "tools",
                    models.ManyToManyField(blank=True, related_name="+", to="tools.catalogtool"),
                ),
            ],
            options={
                "ordering": ["name"],
            },
        ),
        migrations.AddField(
            model_name="conversation",
            name="assistant",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="+",
                to="conversations.assistant",
            ),
        ),
        migrations.CreateModel(
            name="Attachment",
            fields=[
                (
                    "id",
                    models.UUIDField(
                        default=uuid.uuid4, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("name", models.CharField(max_length=255)),
                (
                    "kind",
                    models.CharField(
                        choices=[("image", "Image"), ("document", "Document")], max_length=16
                    ),
                ),
                ("media_type", models.CharField(max_length=100)),
                ("size", models.PositiveBigIntegerField()),
                ("file", models.FileField(upload_to="")),
                (
                    "picture",
                    models.FileField(
                        blank=True,
                        help_text="An image, drawn anew for pages and models.",
                        upload_to="",
                    ),
                ),
                (
                    "unit",
                    models.CharField(
                        blank=True,
                        choices=[("page", "Page"), ("line", "Line"), ("paragraph", "Paragraph")],
                        max_length=16,
                    ),
                ),
                ("length", models.PositiveIntegerField(default=0, help_text="In its unit.")),
                ("tokens", models.PositiveIntegerField(default=0)),
                ("passage_count", models.PositiveIntegerField(default=0)),
                ("scanned_pages", models.PositiveIntegerField(default=0)),
                (
                    "heading",
                    models.TextField(
                        blank=True, help_text="A table's top, which names its columns."
                    ),
                ),
                ("guessed_encoding", models.CharField(blank=True, max_length=32)),
                (
                    "is_draft",
                    models.BooleanField(default=True, help_text="Not yet known to be in use."),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "assistant",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="documents",
                        to="conversations.assistant",
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "ordering": ["created_at"],
            },
        ),
        migrations.CreateModel(
            name="Folder",
            fields=[
                (
                    "id",
                    models.UUIDField(
                        default=uuid.uuid4, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("name", models.CharField(max_length=100)),
                (
                    "user",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "ordering": ["name"],
            },
        ),
        migrations.AddField(
            model_name="conversation",
            name="folder",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="chats",
                to="conversations.folder",
            ),
        ),
        migrations.AddIndex(
            model_name="conversation",
            index=models.Index(
                condition=models.Q(("folder", None), ("is_archived", False), ("is_pinned", False)),
                fields=["user", "-updated_at", "-id"],
                name="chats_dated",
            ),
        ),
        migrations.AddIndex(
            model_name="conversation",
            index=models.Index(
                condition=models.Q(
                    ("folder__isnull", False), ("is_archived", False), ("is_pinned", False)
                ),
                fields=["user", "folder", "-updated_at", "-id"],
                name="chats_in_folder",
            ),
        ),
        migrations.AddIndex(
            model_name="conversation",
            index=models.Index(
                condition=models.Q(("is_archived", False), ("is_pinned", True)),
                fields=["user", "-updated_at", "-id"],
                name="chats_pinned",
            ),
        ),
        migrations.AddIndex(
            model_name="conversation",
            index=models.Index(
                condition=models.Q(("is_archived", True)),
                fields=["user", "-updated_at", "-id"],
                name="chats_archived",
            ),
        ),
        migrations.AddConstraint(
            model_name="conversation",
            constraint=models.UniqueConstraint(
                condition=models.Q(("import_key", ""), _negated=True),
                fields=("user", "import_key"),
                name="imported_once",
            ),
        ),
        migrations.AddField(
            model_name="indexshard",
            name="attachment",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="+",
                to="conversations.attachment",
            ),
        ),
        migrations.AddField(
            model_name="messagefile",
            name="attachment",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="+",
                to="conversations.attachment",
            ),
        ),
        migrations.AddField(
            model_name="messagefile",
            name="message",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="+",
                to="conversations.message",
            ),
        ),
        migrations.AddField(
            model_name="attachment",
            name="messages",
            field=models.ManyToManyField(
                related_name="attachments",
                through="conversations.MessageFile",
                to="conversations.message",
            ),
        ),
        migrations.AddField(
            model_name="chatmodel",
            name="servers",
            field=models.ManyToManyField(
                blank=True, related_name="chat_models", to="conversations.modelserver"
            ),
        ),
        migrations.AddField(
            model_name="passage",
            name="attachment",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="passages",
                to="conversations.attachment",
            ),
        ),
        migrations.AddField(
            model_name="searchentry",
            name="conversation",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="+",
                to="conversations.conversation",
            ),
        ),
        migrations.AddField(
            model_name="searchentry",
            name="message",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="+",
                to="conversations.message",
            ),
        ),
        migrations.AddField(
            model_name="serverkey",
            name="server",
            field=models.OneToOneField(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="key",
                to="conversations.modelserver",
            ),
        ),
        migrations.AddField(
            model_name="snapshot",
            name="conversation",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="snapshots",
                to="conversations.conversation",
            ),
        ),
        migrations.AddField(
            model_name="snapshotmessage",
            name="snapshot",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="messages",
                to="conversations.snapshot",
            ),
        ),
        migrations.AddConstraint(
            model_name="folder",
            constraint=models.UniqueConstraint(fields=("user", "name"), name="one_folder_per_name"),
        ),
        migrations.AddConstraint(
            model_name="indexshard",
            constraint=models.UniqueConstraint(
                fields=("attachment", "number"), name="one_shard_per_number"
            ),
        ),
        migrations.AddConstraint(
            model_name="messagefile",
            constraint=models.UniqueConstraint(
                fields=("attachment", "message"), name="attached_once"
            ),
        ),
        migrations.AddIndex(
            model_name="attachment",
            index=models.Index(
                condition=models.Q(("is_draft", True)), fields=["created_at"], name="drafts"
            ),
        ),
        migrations.AddConstraint(
            model_name="passage",
            constraint=models.UniqueConstraint(
                fields=("attachment", "position"), name="one_passage_per_place"
            ),
        ),
        migrations.AddIndex(
            model_name="searchentry",
            index=models.Index(
                fields=["conversation", "message"], name="conversatio_convers_34df1e_idx"
            ),
        ),
        migrations.AddConstraint(
            model_name="snapshotmessage",
            constraint=models.UniqueConstraint(
                fields=("snapshot", "depth"), name="one_message_per_depth"
            ),
        ),
    ]
