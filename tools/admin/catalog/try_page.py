"""A tool as the model sees it, and a form that runs it."""

from typing import Any

from django import forms
from django.contrib import admin
from django.core.exceptions import PermissionDenied, ValidationError
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from django.template.response import TemplateResponse

from tools import catalog
from tools.admin import hooks
from tools.admin.calls import by_hand
from tools.admin.calls.values import LONG_COLUMNS, outcome
from tools.admin.catalog.schema_fields import field_for
from tools.definition import Arguments, Schema
from tools.models import CatalogTool, ToolCall
from tools.readable import indented

PREFIX = "argument"


class Lines(forms.Textarea):
    """Browsers send every line break as CR LF."""

    def value_from_datadict(self, data: Any, files: Any, name: str) -> str:
        return str(data.get(name, "")).replace("\r\n", "\n")


class ArgumentsForm(forms.Form):
    def __init__(self, schema: Schema, data: Any, initial: Arguments) -> None:
        super().__init__(data, prefix=PREFIX, label_suffix="")
        for name, child in schema.get("properties", {}).items():
            field = self.fields[name] = field_for(
                child if isinstance(child, dict) else {},
                required=name in schema.get("required", ()),
                value=initial.get(name),
            )
            field.label = name
            # Text can be code or a query, in which lines and spaces matter.
            if type(field) is forms.CharField:
                field.widget, field.strip = Lines({"rows": 2}), False

    @property
    def arguments(self) -> Arguments:
        return {name: value for name, value in self.cleaned_data.items() if value is not None}


def view(request: HttpRequest, pk: int) -> HttpResponse:
    if not by_hand.may_see_catalog(request):
        raise PermissionDenied
    row = get_object_or_404(CatalogTool, pk=pk)
    entry, obstacle = catalog.entry_for(row), by_hand.obstacle(row)
    context = admin.site.each_context(request) | {
        "title": row.name,
        "is_nav_sidebar_enabled": False,
        "row": row,
        "obstacle": obstacle,
    }
    if entry and not entry.problem:
        costs = (estimate([entry.offer]) for estimate in hooks.token_estimators)
        context |= {"entry": entry, "schema": indented(entry.offer.text)}
        context |= {"tokens": next(costs, None), "asks_first": by_hand.asks_first(entry)}
    if entry and not obstacle:
        tried = _tried(request, row)
        posted = request.POST if request.method == "POST" else None
        last = tried.parsed_arguments if tried else {}
        form = ArgumentsForm(entry.offer.parameters, posted, last if isinstance(last, dict) else {})
        if form.is_valid():
            return by_hand.run_or_ask(
                request,
                entry,
                form.arguments,
                back=request.path,
                page_of=lambda call_id: f"{request.path}?call={call_id}",
            )
        context |= {"form": form, "outcome": tried and outcome(request, tried)}
    return TemplateResponse(request, "admin/tools/try.html", context)


def _tried(request: HttpRequest, row: CatalogTool) -> ToolCall | None:
    """The call that this admin has just made here, which takes no right to read the log."""
    if "call" not in request.GET:
        return None
    own = ToolCall.objects.filter(user=request.user.pk, tool=row, interface="admin")
    try:
        return get_object_or_404(own.defer(*LONG_COLUMNS), pk=request.GET["call"])
    except ValidationError:
        raise Http404 from None
