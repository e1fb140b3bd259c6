"""The two addresses that machines ask: /healthz and /metrics."""

import re

from django.conf import settings
from django.contrib.auth.models import User
from django.db import Error
from django.http import (
    Http404,
    HttpRequest,
    HttpResponse,
    HttpResponsePermanentRedirect,
    JsonResponse,
)
from django.middleware import common
from django.utils.crypto import constant_time_compare
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from conversations import draining

NUMERIC_HOST = re.compile(r"([0-9.]+|\[[0-9a-f:.]+\])(:[0-9]+)?")


@never_cache
def healthz(request: HttpRequest) -> JsonResponse:
    """Ollama is left out: restarting Callboard would not bring it back."""
    if draining.is_draining():
        return JsonResponse({"status": "stopping"}, status=503)
    try:
        User.objects.exists()
    except Error:
        return JsonResponse({"status": "database unavailable"}, status=503)
    return JsonResponse({"status": "ok"})


@never_cache
@require_safe
def metrics(request: HttpRequest) -> HttpResponse:
    if not settings.METRICS_TOKEN:
        raise Http404
    scheme, _, token = request.headers.get("Authorization", "").partition(" ")
    if scheme.lower() != "bearer" or not constant_time_compare(token, settings.METRICS_TOKEN):
        return HttpResponse(status=401, headers={"WWW-Authenticate": "Bearer"})
    from chatsite.monitoring.metrics import report

    return HttpResponse(report(), "text/plain; version=0.0.4; charset=utf-8")


class CommonMiddleware(common.CommonMiddleware):
    """Lets a load balancer or Prometheus ask each worker at its own address."""

    def process_request(self, request: HttpRequest) -> HttpResponsePermanentRedirect | None:
        if request.path == "/metrics" or (
            request.path == "/healthz" and NUMERIC_HOST.fullmatch(request.headers.get("Host", ""))
        ):
            return None
        return super().process_request(request)
