"""Django on an empty data folder, for benchmarks that call the code directly."""

import contextlib
import os
import tempfile
from collections.abc import Iterator

import django
from django.core.management import call_command


@contextlib.contextmanager
def empty_site() -> Iterator[None]:
    with tempfile.TemporaryDirectory() as folder:
        os.environ.pop("DATABASE_URL", None)
        os.environ.update(CALLBOARD_DATA_DIR=folder, DJANGO_SETTINGS_MODULE="chatsite.settings")
        django.setup()
        call_command("migrate", verbosity=0)
        yield
