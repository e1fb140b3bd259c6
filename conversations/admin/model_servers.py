"""The pages on which an admin adds model servers and tests them."""

from functools import partial
from typing import Any

import httpx
from asgiref.sync import async_to_sync
from django.contrib import admin, messages
from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.db.models import Count, Q, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.template.defaultfilters import pluralize
from django.urls import URLPattern, path, reverse
from django.utils.html import format_html
from django.views.decorators.http import require_POST

from conversations.admin.model_server_form import ModelServerForm
from conversations.backends.client import kinds
from conversations.backends.protocol import BackendError
from conversations.models import ModelServer
from conversations.provisioning import model_list, model_rows
from tools.admin.deleting import CountsWhatGoes


@admin.register(ModelServer)
class ModelServerAdmin(CountsWhatGoes[ModelServer]):
    form = ModelServerForm
    list_display = ["name", "software", "url", "enabled", "is_local", "model_count"]

    def has_add_permission(self, request: HttpRequest) -> bool:
        """Whoever gives the URL gets its key and people's chats, and makes calls in their name."""
        return request.user.is_superuser

    def get_urls(self) -> list[URLPattern]:
        test = self.admin_site.admin_view(require_POST(self.test_view))
        own = path("<int:pk>/test/", test, name="conversations_modelserver_test")
        return [own, *super().get_urls()]

    def get_queryset(self, request: HttpRequest) -> QuerySet[ModelServer]:
        counted: QuerySet[ModelServer] = ModelServer.objects.annotate(
            listed=Count("chat_models"),
            offered=Count("chat_models", filter=Q(chat_models__enabled=True)),
        )
        return counted.order_by("name")

    @admin.display(description="Software")
    def software(self, server: ModelServer) -> str:
        kind = kinds()[server.kind]
        return kind.dialects.get(server.dialect, kind.label)

    @admin.display(description="Models")
    def model_count(self, server: Any) -> str:
        return _models_link(server, f"{server.offered} of {server.listed} offered")

    def get_readonly_fields(self, request: HttpRequest, obj: ModelServer | None = None) -> Any:
        fixed = [] if request.user.is_superuser else ["url", "is_local"]
        return ["name", "model_count", *fixed] if obj else []

    def get_form(
        self, request: HttpRequest, obj: Any = None, change: bool = False, **options: Any
    ) -> Any:
        form = super().get_form(request, obj, change, **options)
        if not request.user.is_superuser:
            del form.base_fields["secret"], form.base_fields["forget_key"]
        return form

    def get_fieldsets(self, request: HttpRequest, obj: ModelServer | None = None) -> Any:
        fields = ["name", "kind", "url"]
        if request.user.is_superuser:
            fields += ["secret", "forget_key"] if obj and obj.encrypted_key else ["secret"]
        fields += ["is_local", "concurrency", *(["enabled", "model_count"] if obj else [])]
        rare = {"fields": ["dialect", "model_names"], "classes": ["collapse"]}
        has_more = obj is None or kinds()[obj.kind].dialects
        return [(None, {"fields": fields}), *([("More", rare)] if has_more else [])]

    def save_model(self, request: HttpRequest, obj: ModelServer, form: Any, change: bool) -> None:
        if change and "url" in form.changed_data and "dialect" not in form.changed_data:
            obj.dialect = ""
        obj.save()
        if form.save_key(obj):
            messages.warning(request, "The host changed, so its key was dropped.")
        model_rows.server_changed(obj)
        if obj.enabled:
            transaction.on_commit(partial(self._test, request, obj.pk))

    def test_view(self, request: HttpRequest, pk: int) -> HttpResponse:
        if not self.has_change_permission(request):
            raise PermissionDenied
        self._test(request, pk)
        return redirect("admin:conversations_modelserver_change", pk)

    def _test(self, request: HttpRequest, pk: int) -> None:
        server = get_object_or_404(ModelServer, pk=pk)
        try:
            async_to_sync(model_list.check_connection)(server)
        except BackendError as error:
            # Such as a certificate that is not trusted, which users are not told.
            cause = error.__cause__ if isinstance(error.__cause__, httpx.TransportError) else None
            messages.error(request, f"{error} ({cause})" if cause and str(cause) else str(error))
            return
        count = server.chat_models.count()
        found = f"Connected to {server}, which has {count} model{pluralize(count)}."
        link = _models_link(server, "Choose which are offered, and to whom")
        if not server.enabled:
            messages.success(request, f"Connected to {server}, which is switched off here.")
        else:
            messages.success(request, format_html("{} {}.", found, link) if count else found)

    def delete_model(self, request: HttpRequest, obj: ModelServer) -> None:
        model_rows.delete_servers([obj])

    def delete_queryset(self, request: HttpRequest, queryset: QuerySet[ModelServer]) -> None:
        model_rows.delete_servers(queryset)


def _models_link(server: ModelServer, text: str) -> str:
    listing = reverse("admin:conversations_chatmodel_changelist")
    return format_html('<a href="{}?servers__id__exact={}">{}</a>', listing, server.pk, text)
