"""A job's progress in words, for the page and the terminal."""

from django.utils.translation import gettext as _

from conversations.models import Job


def amount(job: Job) -> str:
    if not job.total:
        return ""
    unit, size, places = ("GB", 1e9, 1) if job.total >= 1e9 else ("MB", 1e6, 0)
    share = min(100, 100 * job.completed // job.total)
    done, total = (f"{count / size:.{places}f}" for count in (job.completed, job.total))
    values = {"done": done, "total": total, "unit": unit, "share": share}
    return _("%(done)s of %(total)s %(unit)s (%(share)d%%)") % values
