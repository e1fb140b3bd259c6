"""`callboard apikey USER`."""

from argparse import ArgumentParser
from typing import Any

from django.contrib.auth.models import User
from django.core.exceptions import ValidationError
from django.core.management import BaseCommand, CommandError

from conversations.api import keys
from conversations.models import ApiKey


class Command(BaseCommand):
    help = "Print a new API key for a user. It can't be shown again."
    requires_system_checks = ()

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("username", metavar="USER")
        parser.add_argument("--name", default="Command line", help="What the key is for.")
        parser.add_argument(
            "--allow",
            action="append",
            default=[],
            metavar="TOOL",
            help="Let a tool that needs approval run without it. Can be given more than once.",
        )
        parser.add_argument(
            "--per-minute",
            type=int,
            default=ApiKey._meta.get_field("requests_per_minute").default,
            metavar="N",
            help="The most requests a minute. Default: %(default)s.",
        )

    def handle(self, *args: Any, username: str, allow: list[str], **options: Any) -> None:
        user = User.objects.filter(username=username, is_active=True).first()
        if user is None:
            raise CommandError(f"There is no active user named {username!r}.")
        rows = {row.name: row for row in keys.allowable_tools(user)}
        if unknown := set(allow) - rows.keys():
            possible = ", ".join(rows) or "none"
            raise CommandError(f"A key can't allow {min(unknown)!r}. For this user: {possible}.")
        key = ApiKey(
            user=user,
            name=options["name"],
            requests_per_minute=options["per_minute"],
            allowed_tools=keys.permissions([rows[name] for name in allow]),
        )
        try:
            key.clean_fields(exclude=["digest", "ending", "allowed_tools", "minute_began"])
            self.stdout.write(keys.issue(key))
        except ValidationError as error:
            problems = (f"{name}: {said[0]}" for name, said in error.message_dict.items())
            raise CommandError(" ".join(problems)) from None
        except keys.TooManyKeys as error:
            raise CommandError(str(error)) from None
