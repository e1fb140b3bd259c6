"""Evaluation cases. Each is a copy of a chat's words, so it takes the right to read chats."""

from uuid import UUID

from django.contrib import admin
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import URLPattern, path
from django.views.decorators.http import require_POST

from conversations.admin.chats import READ_CHATS
from conversations.models import EvalCase, Turn


@admin.register(EvalCase)
class EvalCaseAdmin(admin.ModelAdmin[EvalCase]):
    list_display = ["__str__", "expects", "user"]
    list_select_related = ["user"]
    search_fields = ["question"]
    fields = ["question", "expected_calls", "day", "user", "earlier_messages"]
    readonly_fields = ["user", "earlier_messages"]

    def expects(self, case: EvalCase) -> str:
        return ", ".join(call["name"] for call in case.expected_calls) or "no call"

    def earlier_messages(self, case: EvalCase) -> str:
        return "\n".join(exchange["question"] for exchange in case.history) or "None"

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_view_permission(self, request: HttpRequest, obj: EvalCase | None = None) -> bool:
        return request.user.has_perm(READ_CHATS)

    def has_module_permission(self, request: HttpRequest) -> bool:
        return self.has_view_permission(request)

    has_change_permission = has_delete_permission = has_view_permission

    def get_urls(self) -> list[URLPattern]:
        save = self.admin_site.admin_view(require_POST(self.save_turn))
        return [path("save/<uuid:turn_id>/", save, name="save_eval_case"), *super().get_urls()]

    def save_turn(self, request: HttpRequest, turn_id: UUID) -> HttpResponse:
        from conversations.evaluation import saved

        if not self.has_change_permission(request):
            raise PermissionDenied
        case = saved.save(get_object_or_404(Turn, pk=turn_id))
        self.message_user(request, "Saved. If the reply was wrong, correct the expected calls.")
        return redirect("admin:conversations_evalcase_change", case.pk)
