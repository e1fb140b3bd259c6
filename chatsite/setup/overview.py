"""What the page shows: Ollama's state, the jobs and the models."""

import hashlib
from datetime import timedelta
from typing import Any

from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext as _
from pydantic import ValidationError

from chatsite.setup.job_words import amount
from conversations import jobs
from conversations.database import in_database
from conversations.models import ChatModel, Job
from conversations.models.lease import Status
from conversations.provisioning import ollama_process
from conversations.provisioning.model_list import full_name, refresh_if_stale
from conversations.provisioning.recommended import RECOMMENDED
from tools.builtin import weather
from tools.models import CatalogTool

SUCCESS_SHOWN_FOR = timedelta(minutes=10)


async def overview() -> dict[str, Any]:
    state = await _ollama_state()
    if state == "running":
        await refresh_if_stale()
    return await in_database(_overview, state)


async def _ollama_state() -> str:
    if await ollama_process.is_answering():
        return "running"
    if ollama_process.is_external():
        return "unreachable"
    if ollama_process.is_starting_or_started():
        return "starting"
    return "stopped" if ollama_process.find_program() else "absent"


def _overview(state: str) -> dict[str, Any]:
    shown = [job for job in jobs.current() if _is_news(job)]
    # A service can list hundreds of models that nobody chose.
    at_hand = ChatModel.objects.filter(Q(enabled=True) | Q(on_ollama_host=True), installed=True)
    models = list(at_hand.order_by("-is_default", "name"))
    under_way = {full_name(job.subject) for job in shown if job.is_live}
    had = under_way | {model.name for model in models if model.on_ollama_host}
    recommended = [model for model in RECOMMENDED if full_name(model.name) not in had]
    failed = {full_name(job.subject) for job in shown if job.status == Status.FAILED}
    worth_trying = (model for model in recommended if full_name(model.name) not in failed)
    can_chat = any(model.can_chat and model.enabled for model in models)
    layout = [
        state,
        [(job.pk, job.status, job.stop_requested) for job in shown],
        [(model.pk, model.enabled, model.is_default) for model in models],
    ]
    return {
        "ollama": state,
        "log_path": ollama_process.log_path(),
        "is_installing": any(job.kind == "install" and job.is_live for job in shown),
        "jobs": [(job, amount(job)) for job in shown],
        "models": [(model, _size(model.parameter_count)) for model in models],
        "can_chat": can_chat,
        "recommended": recommended,
        "best": RECOMMENDED[0],
        "next_to_get": None if can_chat or under_way else next(worth_trying, None),
        "is_changing": state != "running" or bool(under_way),
        # While this stays the same only the bars are swapped, so no click or focus is lost.
        "layout": hashlib.sha256(repr(layout).encode()).hexdigest()[:16],
    }


def _is_news(job: Job) -> bool:
    if job.status != Status.DONE:
        return True
    # Ollama's own panel already says that it is running.
    return job.kind != "install" and job.heartbeat > timezone.now() - SUCCESS_SHOWN_FOR


def _size(parameters: int) -> str:
    if parameters >= 1e9:
        return _("%.1fB parameters") % (parameters / 1e9)
    return _("%.0fM parameters") % (parameters / 1e6) if parameters else ""


def weather_notices() -> list[tuple[CatalogTool, str]]:
    notices = []
    for row in CatalogTool.objects.filter(callable_name="get_current_weather", enabled=True):
        try:
            notice = weather.privacy_notice(weather.WeatherSettings.model_validate(row.settings))
        except ValidationError:
            notice = _("The weather tool's settings are not valid, so it sends nothing.")
        notices.append((row, notice))
    return notices
