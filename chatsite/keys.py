"""The two keys, which come from the environment or else from the data folder."""

from typing import NamedTuple

from django.conf import settings
from django.core.cache import cache
from django.core.exceptions import ImproperlyConfigured
from django.utils.crypto import salted_hmac

from chatsite import environment


class Key(NamedTuple):
    setting: str
    file: str

    @property
    def variable(self) -> str:
        return f"CALLBOARD_{self.setting}"

    @property
    def is_generated(self) -> bool:
        return not environment.text(self.variable)

    @property
    def value(self) -> str:
        return str(getattr(settings, self.setting))


ENCRYPTION_KEY = Key("ENCRYPTION_KEY", "encryption-key")
KEYS = [Key("SECRET_KEY", "secret-key"), ENCRYPTION_KEY]


def check_that_workers_agree() -> None:
    """A worker that made up a key of its own would sign out everyone who reached it."""
    for key in KEYS:
        entry = f"fingerprint-of-{key.file}"
        fingerprint = salted_hmac(entry, "", key.value, algorithm="sha256").hexdigest()
        if not key.is_generated:
            cache.set(entry, fingerprint, None)
        elif cache.get_or_set(entry, fingerprint, None) != fingerprint:
            raise ImproperlyConfigured(
                f"Another worker has a different {key.file}. Set {key.variable} on every worker, "
                f"to the text of the first one's {key.file} file."
            )
