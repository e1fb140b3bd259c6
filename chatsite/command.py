"""The `callboard` command."""

import gc
import os
import sys
from contextlib import nullcontext

import django
from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.core.management import (
    CommandError,
    execute_from_command_line,
    get_commands,
    load_command_class,
)

from chatsite.monitoring import logs

# These look at the schema or change it, so they must find it as it is.
SCHEMA_COMMANDS = {"check", "dbshell", "makemigrations", "migrate", "showmigrations", "sqlmigrate"}
SCHEMA_COMMANDS |= {"backup", "restore"}
HELP = {"-h", "--help", "--version"}


def main() -> None:
    os.environ["DJANGO_SETTINGS_MODULE"] = "chatsite.settings"
    arguments = sys.argv[1:]
    if not arguments or (arguments[0].startswith("-") and arguments[0] not in HELP):
        arguments.insert(0, "serve")
    try:
        load(arguments[0])
        prepare(arguments)
        run(arguments)
    except (ImproperlyConfigured, CommandError) as error:
        sys.exit(f"callboard: {error}")
    except KeyboardInterrupt:
        sys.exit(130)


def load(command: str) -> None:
    # Imports make many objects and almost no garbage, so looking for it only costs time.
    gc.disable()
    # httpx loads its own command line, and rich and click with it, wherever they are installed.
    sys.modules["httpx._main"] = None  # type: ignore[assignment]
    django.setup()
    logs.capture_the_rest()
    if app := get_commands().get(command):
        load_command_class(app, command)
    # Spares the exit a search of all this. Tools load later, so that their files still get closed.
    gc.freeze()
    gc.set_threshold(20_000)
    gc.enable()


def prepare(arguments: list[str]) -> None:
    prepared = get_commands().keys() - SCHEMA_COMMANDS
    if arguments[0] in prepared and HELP.isdisjoint(arguments):
        from chatsite import keys, schema
        from tools import secrets

        schema.prepare_database()
        if arguments[0] != "forget_secrets":
            secrets.check_key()
        if arguments[0] == "serve" and settings.REDIS_URL:
            keys.check_that_workers_agree()


def run(arguments: list[str]) -> None:
    from chatsite import schema

    is_migration = arguments[0] == "migrate" and HELP.isdisjoint(arguments)
    with schema.changing() if is_migration else nullcontext():
        execute_from_command_line(["callboard", *arguments])
