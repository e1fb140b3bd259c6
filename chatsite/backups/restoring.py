"""Restoring a backup, into an installation that has nothing to lose."""

import filecmp
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path

from django.apps import apps
from django.conf import settings
from django.contrib.auth.models import User
from django.core.exceptions import FieldDoesNotExist, ValidationError
from django.core.files import File
from django.core.files.storage import default_storage
from django.core.management import CommandError, call_command
from django.core.management.color import no_style
from django.db import IntegrityError, connection, transaction
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.recorder import MigrationRecorder
from django.db.models import Model

from chatsite import data_folder, schema
from chatsite.backups import archive, places, rows
from chatsite.backups.archive import Damaged, Member
from chatsite.keys import KEYS
from tools import secrets
from tools.models import RowSecret, ToolCall

# SQLite's full-text index, which is no model's table. Triggers fill it as rows arrive.
SEARCH_INDEX = "conversations_search"


def restore(path: Path, warn: Callable[[str], None]) -> archive.Manifest:
    manifest = archive.verified_manifest(path)
    if unknown := rows.unknown(manifest.migrations):
        raise archive.Newer(manifest, f"the migration {unknown[0]}")
    with schema.changing():
        # Both databases can roll back a change of schema, so a failure leaves nothing half done.
        with connection.constraint_checks_disabled(), transaction.atomic():
            _refuse_if_in_use()
            _rebuild_schema(manifest.migrations)
            _unpack(path, manifest, warn)
            MigrationRecorder(connection).record_applied(*schema.UNFINISHED)
        call_command("migrate", interactive=False, verbosity=0)
        if connection.vendor == "postgresql":
            connection.cursor().execute("ANALYZE")
    try:
        secrets.check_key()
    except secrets.WrongKey as error:
        warn(str(error))
    return manifest


def _refuse_if_in_use() -> None:
    tables = connection.introspection.table_names()
    for model in (User, ToolCall, RowSecret):
        if model._meta.db_table in tables and model._base_manager.exists():
            raise CommandError(
                f"The database {connection.settings_dict['NAME']} already has "
                f"{model._meta.verbose_name_plural}, and a restore never overwrites. Set "
                + (
                    "DATABASE_URL to an empty database."
                    if connection.vendor == "postgresql"
                    else "CALLBOARD_DATA_DIR to a new folder."
                )
            )


def _rebuild_schema(migrations: rows.Migrations) -> None:
    """As it was at the backup. Callboard may have been started here, and made a later one."""
    recorder = MigrationRecorder(connection)
    if recorder.applied_migrations():
        cascade = "CASCADE" if connection.vendor == "postgresql" else ""
        models = apps.get_models(include_auto_created=True)
        with connection.cursor() as cursor:
            for table in [*(model._meta.db_table for model in models), SEARCH_INDEX]:
                cursor.execute(f"DROP TABLE IF EXISTS {connection.ops.quote_name(table)} {cascade}")
        recorder.migration_qs.filter(app__in=list(apps.app_configs)).delete()
    executor = MigrationExecutor(connection)
    everything = executor.migration_plan(executor.loader.graph.leaf_nodes())
    plan = [step for step in everything if (step[0].app_label, step[0].name) in migrations]
    executor.migrate(migrations, plan)
    if connection.vendor == "postgresql":
        # Adding a column turns its constraint's checks on, and rows come in any order.
        connection.cursor().execute("SET CONSTRAINTS ALL DEFERRED")


def _unpack(path: Path, manifest: archive.Manifest, warn: Callable[[str], None]) -> None:
    models = rows.models_at(manifest.migrations)
    keys: dict[str, str] = {}
    for member in archive.members(path):
        top = member.name.partition("/")[0]
        if member.section == "rows" and top in models and top in manifest.tables:
            _load_rows(member, models[top], manifest.tables[top].columns)
        elif member.section == "uploads":
            _store_upload(member)
        elif member.section == "data" and member.name in (key.file for key in KEYS):
            keys[member.name] = member.content.read(archive.MEGABYTE).decode()
        elif member.section == "data" and top in archive.FOLDER_ENTRIES:
            _write_file(member, warn)
        else:
            raise Damaged(f"{member.section}/{member.name} does not belong in it.")
    _check_rows(manifest, models)
    with connection.cursor() as cursor:
        for statement in connection.ops.sequence_reset_sql(no_style(), list(models.values())):
            cursor.execute(statement)
    _adopt_keys(keys)


def _load_rows(member: Member, model: type[Model], columns: list[str]) -> None:
    try:
        rows.load(model, columns, member.content)
    except (ValidationError, ValueError, FieldDoesNotExist) as error:
        cause = str(error).partition("\n")[0]
        raise CommandError(f"A row of {model._meta.db_table} can't be stored: {cause}") from error


def _check_rows(manifest: archive.Manifest, models: dict[str, type[Model]]) -> None:
    for name, table in manifest.tables.items():
        count = models[name]._base_manager.count() if name in models else 0
        if count != table.rows:
            raise Damaged(f"it has {count:,} of the {table.rows:,} rows of {name}.")
    try:
        connection.check_constraints()
    except IntegrityError as error:
        raise Damaged(" ".join(str(error).split())) from error


def _store_upload(member: Member) -> None:
    """An upload never changes, and its name is random. So one that is there is this one."""
    if default_storage.exists(member.name):
        if default_storage.size(member.name) != member.size:
            raise CommandError(f"The upload {member.name} is already there, with another size.")
        return
    # A storage may seek, and going back in the archive would unpack all of it again.
    with tempfile.SpooledTemporaryFile(archive.MEGABYTE, dir=str(settings.DATA_DIR)) as spooled:
        shutil.copyfileobj(member.content, spooled)
        try:
            default_storage.save(member.name, File(spooled, member.name))
        except (OSError, KeyboardInterrupt):
            default_storage.delete(member.name)
            raise


def _write_file(member: Member, warn: Callable[[str], None]) -> None:
    path: Path = settings.DATA_DIR / member.name
    with tempfile.TemporaryDirectory(dir=data_folder.scratch(settings.DATA_DIR / "tmp")) as tmp:
        with (copy := Path(tmp, "copy")).open("wb") as file:
            shutil.copyfileobj(member.content, file)
        if not path.exists():
            copy.chmod(0o700 if member.is_executable else 0o600)
            path.parent.mkdir(parents=True, exist_ok=True)
            shutil.move(copy, path)
        elif not filecmp.cmp(copy, path, shallow=False):
            warn(f"{path} is not the same as in the backup, and was left as it is.")


def _adopt_keys(keys: dict[str, str]) -> None:
    for key in KEYS:
        path: Path = settings.DATA_DIR / key.file
        value = keys.get(key.file)
        if value is None or (path.exists() and path.read_text("utf-8").strip() == value):
            continue
        if path.exists():  # Another database may depend on it.
            with places.new_file(places.folder() / f"{key.file}-{places.stamp()}") as kept:
                path.replace(kept)
        with places.new_file(path) as partial:
            partial.write_text(value, "utf-8")
        if key.is_generated:
            setattr(settings, key.setting, value)
