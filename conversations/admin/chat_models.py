"""Who is offered which model, and how it is run."""

from typing import Any

from django import forms
from django.contrib import admin
from django.core.exceptions import PermissionDenied
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.defaultfilters import pluralize

from conversations.models import ChatModel


class ChatModelForm(forms.ModelForm[ChatModel]):
    # Not the model's own field, whose constraint would refuse to move the default here.
    default = forms.BooleanField(required=False, help_text="New chats start with this model.")

    class Meta:
        widgets = {"groups": forms.CheckboxSelectMultiple}

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self.initial["default"] = self.instance.is_default
        if "context_size" in self.fields and _admin_gives_facts(self.instance):
            self.fields["context_size"].help_text = "In tokens, and no more than its server allows."

    def clean(self) -> None:
        super().clean()
        data = self.cleaned_data
        if data.get("default") and not data.get("can_chat", self.instance.can_chat):
            self.add_error("default", "This model can't chat, so it can't be the default.")


FACTS = [
    "parameter_count",
    "can_chat",
    "can_embed",
    "supports_tools",
    "supports_thinking",
    "supports_vision",
]


@admin.register(ChatModel)
class ChatModelAdmin(admin.ModelAdmin[ChatModel]):
    form = ChatModelForm
    list_display = [
        "name",
        "enabled",
        "is_default",
        "installed",
        "local",
        "supports_tools",
        "context_size",
    ]
    list_filter = ["enabled", "servers", "installed", "can_chat", "supports_tools"]
    search_fields = ["name"]
    actions = ["offer", "stop_offering"]

    @admin.display(boolean=True)
    def local(self, model: ChatModel) -> bool:
        return model.is_local

    @admin.display(description="Served by")
    def served_by(self, model: ChatModel) -> str:
        at_host = ["OLLAMA_HOST"] if model.on_ollama_host and model.installed else []
        return ", ".join([*at_host, *map(str, model.servers.all())]) or "No server"

    @admin.action(description="Offer the selected models", permissions=["change"])
    def offer(self, request: HttpRequest, models: QuerySet[ChatModel]) -> None:
        self._set_offered(request, models, enabled=True)

    @admin.action(description="Stop offering the selected models", permissions=["change"])
    def stop_offering(self, request: HttpRequest, models: QuerySet[ChatModel]) -> None:
        self._set_offered(request, models, enabled=False)

    def _set_offered(
        self, request: HttpRequest, models: QuerySet[ChatModel], *, enabled: bool
    ) -> None:
        chosen, state = list(models), "Offered" if enabled else "No longer offered"
        ChatModel.objects.filter(pk__in=[model.pk for model in chosen]).update(enabled=enabled)
        for model in chosen:
            self.log_change(request, model, f"{state}.")
        self.message_user(request, f"{state}: {len(chosen)} model{pluralize(chosen)}.")

    def get_readonly_fields(self, request: HttpRequest, obj: ChatModel | None = None) -> Any:
        return ["served_by", "local", *([] if _admin_gives_facts(obj) else FACTS)]

    def get_fieldsets(self, request: HttpRequest, obj: ChatModel | None = None) -> Any:
        default = "default" if self.has_change_permission(request, obj) else "is_default"
        own = ["enabled", default, "groups", "context_size"]
        place = ("Where it runs", {"fields": ["served_by", "local"]})
        if not _admin_gives_facts(obj):
            own.append("keep_alive_minutes")
            return [(None, {"fields": own}), place, ("What Ollama says", {"fields": FACTS})]
        note = "Its server tells little of this, so correct what is wrong."
        facts = ("What it can do", {"fields": FACTS, "description": note})
        return [(None, {"fields": own}), place, facts]

    def add_view(self, request: HttpRequest, *args: Any, **options: Any) -> HttpResponse:
        if not self.has_add_permission(request):
            raise PermissionDenied
        return redirect("setup")

    def has_change_permission(self, request: HttpRequest, obj: ChatModel | None = None) -> bool:
        """Not for staff outside its groups, who could let themselves in."""
        groups = obj.groups.all() if obj and not request.user.is_superuser else None
        is_left_out = groups and not groups.filter(user=request.user.pk).exists()
        return super().has_change_permission(request, obj) and not is_left_out

    def has_delete_permission(self, request: HttpRequest, obj: ChatModel | None = None) -> bool:
        # An installed model's row would come straight back, offered to everyone.
        return super().has_delete_permission(request, obj) and not (obj and obj.installed)

    def save_model(self, request: HttpRequest, obj: ChatModel, form: Any, change: bool) -> None:
        obj.is_default = form.cleaned_data["default"]
        if obj.is_default:
            ChatModel.objects.filter(is_default=True).update(is_default=False)
        # Not the whole row: a refresh may just have changed where the model is.
        edited = set(form.changed_data) - {"default", "groups"}
        obj.save(update_fields=[*edited, "is_default"])


def _admin_gives_facts(model: ChatModel | None) -> bool:
    return model is not None and model.facts_from == ChatModel.FactsFrom.ADMIN
