import contextlib
import threading
from concurrent.futures import ThreadPoolExecutor

from django.db import connection

from tools import direct, row_settings
from tools.models import CatalogTool


def test_two_workers_that_count_at_once_do_not_both_take_the_last_call(shared_db, ada, monkeypatch):
    CatalogTool.objects.filter(name="calculate").update(calls_per_hour=1)
    both_have_counted, load = threading.Barrier(2, timeout=1), row_settings.load

    def load_after_the_other_has_counted(*arguments):
        # The lock keeps the other from coming this far, and then the wait runs out.
        with contextlib.suppress(threading.BrokenBarrierError):
            both_have_counted.wait()
        return load(*arguments)

    def call():
        try:
            return direct.call_as(ada, "calculate", {"expression": "1 + 1"}, "test").status
        finally:
            connection.close()

    monkeypatch.setattr(row_settings, "load", load_after_the_other_has_counted)
    with ThreadPoolExecutor(2) as workers:
        calls = [workers.submit(call), workers.submit(call)]
    assert sorted(each.result() for each in calls) == ["denied", "succeeded"]
