"""What `callboard backup` and `callboard restore` have in common."""

from typing import Any

from django.core.management import BaseCommand, CommandError

from chatsite.backups.archive import Manifest
from chatsite.schema import explaining_database_errors

COUNTED = {
    "Users": "auth_user",
    "Chats": "conversations_conversation",
    "Files": "conversations_attachment",
    "Calls": "tools_toolcall",
}


class BackupCommand(BaseCommand):
    requires_system_checks = ()

    def execute(self, *args: Any, **options: Any) -> None:
        try:
            with explaining_database_errors():
                super().execute(*args, **options)
        except OSError as error:
            raise CommandError(error) from error
        except Exception as error:
            # By name, since boto3 is there only with the s3 extra.
            if type(error).__module__.startswith("boto"):
                raise CommandError(f"Cannot use the bucket for uploads: {error}") from error
            raise

    def report(self, outcome: str, manifest: Manifest) -> None:
        counts = [
            f"{noun}: {manifest.tables[table].rows:,}."
            for noun, table in COUNTED.items()
            if table in manifest.tables
        ]
        self.stdout.write(f"{outcome}\n{' '.join(counts)}")
