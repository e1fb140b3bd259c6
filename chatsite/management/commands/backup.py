from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management import CommandError
from django.db import connection

from chatsite.backups import places
from chatsite.backups.base import BackupCommand
from chatsite.backups.making import back_up
from chatsite.keys import KEYS


class Command(BackupCommand):
    help = "Write the database, uploads, tools and keys to one file. The server can stay up."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "path",
            nargs="?",
            type=Path,
            help="a new file, or a folder to put one in (default: backups/ in the data folder)",
        )

    def handle(self, *args: Any, path: Path | None, **options: Any) -> None:
        path = path or places.folder()
        if path.is_dir():
            path /= f"callboard-{places.stamp()}.tar.gz"
        if not path.parent.is_dir():
            raise CommandError(f"There is no folder {path.parent}.")
        # After a move to PostgreSQL, a shell without DATABASE_URL still finds the SQLite file.
        source = f"the {connection.display_name} database {connection.settings_dict['NAME']}"
        self.report(f"Backed up {source} to {path}", back_up(path, self.stderr.write))
        for key in KEYS:
            if not key.is_generated:
                self.stdout.write(f"{key.variable} is not in the backup. Keep it safe too.")
