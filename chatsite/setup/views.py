"""The page on which an admin gets Ollama and models."""

import uuid

from django.contrib.auth.decorators import login_required, permission_required
from django.core.exceptions import BadRequest
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.response import TemplateResponse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from chatsite.setup.forms import FORMS, ImportForm, JobForm, PullForm
from chatsite.setup.overview import overview, weather_notices
from conversations import jobs
from conversations.database import in_database
from conversations.provisioning import getting

admins_only = permission_required("conversations.add_chatmodel", raise_exception=True)


@never_cache
@login_required
@admins_only
async def page(request: HttpRequest) -> HttpResponse:
    forms: dict[str, JobForm] = {"pull": PullForm(), "import": ImportForm()}
    if request.method == "POST":
        if request.POST.get("kind") not in FORMS:
            raise BadRequest("There is no such kind of job.")
        form = FORMS[request.POST["kind"]](request.POST)
        if form.is_valid():
            await getting.start(form.kind, form.subject)
            return redirect("setup")
        forms[form.kind] = form
    context = await overview() | {"forms": forms, "weather": await in_database(weather_notices)}
    return TemplateResponse(request, "setup/page.html", context)


@never_cache
@admins_only
async def status(request: HttpRequest) -> HttpResponse:
    """Polled. It is not sent on to the sign-in page, which htmx would fetch each second."""
    context = await overview()
    is_same = request.GET.get("layout") == context["layout"]
    template = "setup/bars.html" if is_same else "setup/status.html"
    return TemplateResponse(request, template, context | {"is_update": True})


@require_POST
@login_required
@admins_only
def cancel(request: HttpRequest, job_id: uuid.UUID) -> HttpResponse:
    jobs.cancel(job_id)
    return redirect("setup")


@require_POST
@login_required
@admins_only
def dismiss(request: HttpRequest, job_id: uuid.UUID) -> HttpResponse:
    jobs.dismiss(job_id)
    return redirect("setup")
