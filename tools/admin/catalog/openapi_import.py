"""Importing an OpenAPI document: upload it, tick operations, and each becomes a row."""

import json
from dataclasses import asdict
from typing import Any

import pydantic
from django import forms
from django.contrib.admin import ModelAdmin
from django.core.exceptions import BadRequest, PermissionDenied
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.defaultfilters import pluralize
from django.template.response import TemplateResponse

from tools import catalog, documents, row_settings
from tools.admin.catalog.row_forms import ask_again_for_secrets
from tools.builtin.http import HttpSettings, openapi
from tools.builtin.http.openapi import Operation
from tools.models import CatalogTool
from tools.storable import storable

OPERATION = pydantic.TypeAdapter(Operation)


class UploadForm(forms.Form):
    document = forms.FileField(help_text="OpenAPI 3 or Swagger 2, as JSON or YAML.")

    def clean_document(self) -> openapi.Document:
        try:
            return openapi.Document(self.cleaned_data["document"].read(openapi.MAX_BYTES + 1))
        except documents.DocumentError as error:
            raise forms.ValidationError(storable(str(error))) from None


class RowsForm(forms.Form):
    base_url = forms.RegexField(
        r"\Ahttps?://[^/?#{}\s@\\]+(/[^?#{}\s]*)?\Z",
        label="Base URL",
        strip=True,
        error_messages={"invalid": "Give the API's full address, such as https://example.com/v1."},
    )
    secret = forms.CharField(
        required=False,
        widget=forms.PasswordInput({"autocomplete": "new-password"}),
        help_text="The key or token, for operations that need one.",
    )
    is_personal = forms.BooleanField(label="Each user enters their own instead", required=False)


def import_view(admin: ModelAdmin[CatalogTool], request: HttpRequest) -> HttpResponse:
    if not request.user.is_superuser:  # It writes settings.
        raise PermissionDenied
    form: forms.Form = UploadForm()
    operations: list[Operation] = []
    is_second_step = "base_url" in request.POST
    if is_second_step:
        # Each tick carries its operation, so the document is not kept between the steps.
        form, operations = RowsForm(request.POST), _ticked(request)
        if not operations:
            form = UploadForm()
            admin.message_user(request, "No operation was ticked.", "warning")
        elif form.is_valid() and _lacks_secret(operations, form.cleaned_data):
            form.add_error(
                "secret", "These operations need a key. Enter it, or tick the box below."
            )
        elif form.is_valid():
            return _add_rows(admin, request, operations, form.cleaned_data)
        ask_again_for_secrets(form)
    elif request.method == "POST":
        form = UploadForm(request.POST, request.FILES)
        if form.is_valid():
            document = form.cleaned_data["document"]
            if operations := list(map(_checked, document.operations())):
                form = RowsForm(initial={"base_url": document.base_url})
            else:
                form.add_error("document", "It describes no GET, POST, PUT, PATCH or DELETE.")
    context = admin.admin_site.each_context(request) | {
        "opts": admin.opts,
        "title": "Import an OpenAPI document",
        "form": form,
        "operations": [(each, json.dumps(asdict(each))) for each in operations],
        "are_ticked": is_second_step,
    }
    page = TemplateResponse(request, "admin/tools/catalogtool/openapi.html", context)
    page.content = storable(page.rendered_content)
    return page


def _lacks_secret(operations: list[Operation], chosen: dict[str, Any]) -> bool:
    is_needed = any("{secret}" in f"{each.path} {each.headers}" for each in operations)
    return is_needed and not (chosen["secret"] or chosen["is_personal"])


def _ticked(request: HttpRequest) -> list[Operation]:
    try:
        ticked = [OPERATION.validate_json(each) for each in request.POST.getlist("operation")]
    except pydantic.ValidationError:
        raise BadRequest("An operation is not as the page sent it.") from None
    return [each for each in map(_checked, ticked) if not each.problem]


def _checked(operation: Operation) -> Operation:
    if not operation.problem:
        try:
            HttpSettings.model_validate(_settings(operation, "https://example.com", False))
        except pydantic.ValidationError as error:
            operation.problem = operation.place + error.errors()[0]["msg"].removeprefix(
                "Value error, "
            )
    return operation


def _settings(operation: Operation, base_url: str, is_personal: bool) -> dict[str, Any]:
    gap = "{personal_secret}" if is_personal else "{secret}"
    path = f"/{operation.path.removeprefix('/')}"
    settings = {
        "method": operation.method,
        "url": base_url.rstrip("/") + path.replace("{secret}", gap),
        "parameters": documents.dump(operation.parameters) if operation.parameters else "",
        "headers": "\n".join(operation.headers).replace("{secret}", gap),
    }
    return {name: storable(value) for name, value in settings.items() if value}


@transaction.atomic
def _add_rows(
    admin: ModelAdmin[CatalogTool],
    request: HttpRequest,
    operations: list[Operation],
    chosen: dict[str, Any],
) -> HttpResponse:
    added = 0
    for operation in operations:
        settings = _settings(operation, chosen["base_url"], chosen["is_personal"])
        same = {"settings__method": settings["method"], "settings__url": settings["url"]}
        if CatalogTool.objects.filter(callable_name="http_request", **same).exists():
            continue
        row = CatalogTool.objects.create(
            name=catalog.free_name(openapi.tool_name(operation.name) or "request"),
            callable_name="http_request",
            description=storable(operation.description),
            settings=settings,
        )
        if "{secret}" in str(settings):
            row_settings.store_row_secret(row, "secret", chosen["secret"])
        admin.log_addition(request, row, "Imported from an OpenAPI document.")
        added += 1
    there = len(operations) - added
    note = f" {there} {pluralize(there, 'was,were')} in the catalog already." if there else ""
    admin.message_user(request, f"Added {added} tool{pluralize(added)}, for superusers only.{note}")
    return redirect("admin:tools_catalogtool_changelist")
