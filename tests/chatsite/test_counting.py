from datetime import timedelta

from django.utils import timezone

from chatsite.models import CacheEntry
from conversations.web.live.rates import count


def test_a_count_starts_again_in_the_very_second_in_which_it_expires(db):
    assert [count("tries", 60) for _ in range(3)] == [1, 2, 3]
    now = timezone.now()
    CacheEntry.objects.update(expires=min(now.replace(microsecond=0), now - timedelta.resolution))
    assert [count("tries", 60) for _ in range(2)] == [1, 2]
