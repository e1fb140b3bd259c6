from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from chatsite.backups.base import BackupCommand
from chatsite.backups.restoring import restore


class Command(BackupCommand):
    help = (
        "Restore a backup into a new data folder, or into the empty database at DATABASE_URL. "
        "That is also the way to move from SQLite to PostgreSQL."
    )

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("path", type=Path, help="a file that `callboard backup` made")

    def handle(self, *args: Any, path: Path, **options: Any) -> None:
        self.report("Restored. Start Callboard, or restart it.", restore(path, self.stderr.write))
