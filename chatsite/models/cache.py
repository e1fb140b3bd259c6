from django.db import models


class CacheEntry(models.Model):
    """The table of Django's database cache. As a model, it needs no `createcachetable`."""

    cache_key = models.CharField(max_length=255, primary_key=True)
    value = models.TextField()
    expires = models.DateTimeField(db_index=True)

    class Meta:
        db_table = "callboard_cache"
        default_permissions = ()

    def __str__(self) -> str:
        return self.cache_key
