import contextlib
import sys
from argparse import ArgumentParser
from typing import Any

from django.core.management import BaseCommand, CommandError

OPEN_FILES = 65_536


class Command(BaseCommand):
    help = "Serve the chat and the admin."
    requires_system_checks = ()

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "--host",
            default="127.0.0.1",
            help="The address to listen on (default: %(default)s). 0.0.0.0 lets other machines in.",
        )
        parser.add_argument(
            "--port", type=int, default=8000, help="Default: %(default)s. 0 takes any free port."
        )

    def handle(self, *args: Any, host: str, port: int, **options: Any) -> None:
        if not 0 <= port <= 65535:
            raise CommandError(f"--port must be from 0 to 65535, not {port}.")
        # An empty address would mean every address.
        if not (host := host.strip("[] ")):
            raise CommandError("--host is empty. Give an address such as 127.0.0.1 or 0.0.0.0.")
        # Importing Daphne installs its event loop, which `--help` has no use for.
        from chatsite.server import serve

        _allow_many_sockets()
        serve(host, port)


def _allow_many_sockets() -> None:
    """Each tab is an open file, and a shell allows 1,024, or on macOS 256, until asked for more."""
    if sys.platform != "win32":
        import resource

        now, most = resource.getrlimit(resource.RLIMIT_NOFILE)
        with contextlib.suppress(ValueError):  # macOS may refuse.
            resource.setrlimit(resource.RLIMIT_NOFILE, (max(now, min(most, OPEN_FILES)), most))
