"""The page "Your data", and an import's progress and report."""

import shutil
import tempfile
from typing import Any

from asgiref.sync import async_to_sync
from django.conf import settings
from django.core.files.uploadedfile import UploadedFile
from django.core.paginator import Paginator
from django.http import Http404, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST, require_safe
from django_htmx.http import reswap, retarget

from conversations import jobs
from conversations.jobs import DISK_FULL, means_disk_full
from conversations.transfer import archive_parts, importing, limits
from conversations.transfer.snapshots import snapshots_of
from conversations.web.entry import Request, signed_in

SHOWN_OMISSIONS = 50
SHOWN_SNAPSHOTS = 50


@signed_in
def page(request: Request) -> HttpResponse:
    problem = ""
    if request.method == "POST":
        problem = _start_import(request, request.FILES.get("export"))
        if not problem:
            return redirect("your-data")
    shared = Paginator(snapshots_of(request.user), SHOWN_SNAPSHOTS)
    context = _last_import(request) | {
        "problem": problem,
        "most_bytes": str(limits.UPLOAD_BYTES),
        "parts": archive_parts.spans(request.user),
        "too_big": _too_big(),
        "snapshots": shared.get_page(request.GET.get("page")),
    }
    return render(request, "transfer/your_data.html", context)


@require_safe
@signed_in
def progress(request: Request) -> HttpResponse:
    """Polled. While the import runs only its bar is swapped, so Cancel keeps the focus."""
    context = _last_import(request)
    if context["job"] and context["job"].is_live:
        return render(request, "transfer/bar.html", context)
    response = render(request, "transfer/import_state.html", context)
    return reswap(retarget(response, "#import-state"), "innerHTML")


@require_POST
@signed_in
def end_import(request: Request) -> HttpResponse:
    end = jobs.dismiss if "dismiss" in request.POST else jobs.cancel
    for job in jobs.current(request.user):
        end(job.pk, request.user)
    return redirect("your-data")


@require_safe
@signed_in
def omissions(request: Request) -> HttpResponse:
    job = _last_import(request)["job"]
    if job is None:
        raise Http404
    lines = (
        " ".join(f"{where}: {what}".split()) for where, what in job.report.get("omissions", [])
    )
    headers = {"Content-Disposition": 'attachment; filename="left-out.txt"'}
    return HttpResponse("\n".join(lines) + "\n", "text/plain; charset=utf-8", headers=headers)


def _last_import(request: Request) -> dict[str, Any]:
    job = next(iter(jobs.current(request.user)), None)
    return {
        "job": job,
        "omissions": job.report.get("omissions", [])[:SHOWN_OMISSIONS] if job else [],
    }


def _start_import(request: Request, upload: "UploadedFile[bytes] | None") -> str:
    """Says why, if it did not start."""
    if upload is None:
        return _("Choose a file first.")
    if not upload.size:
        return _("That file is empty.")
    if upload.size > limits.UPLOAD_BYTES:
        return _too_big()
    # Django's copy goes with the request. This one has no name, so not even a crash leaves it.
    kept = tempfile.TemporaryFile(buffering=0, dir=settings.DATA_DIR)  # noqa: SIM115
    try:
        with open(kept.fileno(), "wb", closefd=False) as writer:
            shutil.copyfileobj(upload, writer)
    except OSError as error:
        kept.close()
        if means_disk_full(str(error)):
            return _(DISK_FULL)
        raise
    is_started = async_to_sync(importing.start)(request.user, upload.name or "", kept)
    return "" if is_started else _("An import of yours is under way. Wait for it, or cancel it.")


def _too_big() -> str:
    return _(
        "That file is over the limit of %(most)d GB. Unpack it, and import its chats' JSON files."
    ) % {"most": limits.UPLOAD_BYTES // 10**9}
