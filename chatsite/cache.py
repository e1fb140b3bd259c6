"""The cache that every process shares, fit for counting."""

from typing import Any

from django.core.cache.backends.db import DatabaseCache
from django.db import transaction

from chatsite.models import CacheEntry


class SharedCache(DatabaseCache):
    def incr(self, key: Any, delta: int = 1, version: int | None = None) -> int:
        """Django's own loses counts that arrive together, and restarts the entry's lifetime."""
        entry = CacheEntry.objects.filter(pk=self.make_and_validate_key(key, version))
        with transaction.atomic():
            expires = entry.select_for_update().values_list("expires", flat=True).first()
            # Reading removes an expired entry. That must be committed, or `add` would take the
            # entry for a live one until the next whole second.
            count = self.get(key, version=version) if expires else None
            if count is not None:
                self.set(key, count + delta, version=version)
                entry.update(expires=expires)
        if count is None:
            raise ValueError(f"Key {key!r} not found")
        return int(count + delta)
