"""The forms of a catalog row. Its callable decides which fields it has."""

from typing import Any

import pydantic
from django import forms
from django.utils.html import escape, format_html
from django.utils.text import capfirst

from tools import catalog, registry, row_settings
from tools.admin.catalog.schema_fields import field_for
from tools.definition import Tool
from tools.models import CatalogTool, RowSecret
from tools.schema import inline_references

PARAMETER = "parameter__"
SETTING = "setting__"
FORGET = "forget__"
# Its rows come from a server's list, never from a form.
NOT_ADDED_BY_HAND = {"mcp_tool"}


class NewRowForm(forms.ModelForm[CatalogTool]):
    callable_name = forms.ChoiceField(label="Callable", choices=lambda: callables_by_source())

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self.fields["name"].required = False
        self.fields["name"].help_text = "What the model calls it. Empty: named after the callable."

    def clean_name(self) -> str:
        chosen = self.cleaned_data.get("callable_name", "")
        return self.cleaned_data["name"] or catalog.free_name(chosen)


class RowForm(forms.ModelForm[CatalogTool]):
    tool: Tool | None = None
    has_settings = False

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        if self.tool and "description" in self.fields:
            self.fields["description"].help_text = _the_code_says(self.tool.description)

    def clean(self) -> None:
        super().clean()
        # Without its callable a row has none of these fields, and keeps what it has stored.
        if self.tool:
            if any(name.startswith(PARAMETER) for name in self.fields):
                self.instance.parameter_descriptions = self._values(PARAMETER)
            if self.tool.settings and self.has_settings:
                self._clean_settings(self.tool)

    def full_clean(self) -> None:
        super().full_clean()
        ask_again_for_secrets(self)

    def _clean_settings(self, tool: Tool) -> None:
        row, values = self.instance, self._values(SETTING)
        secret_names = row_settings.secret_fields(tool.settings)
        destination, before = row_settings.destination(row), row.settings
        row.settings = {name: value for name, value in values.items() if name not in secret_names}
        row.facts = "" if row.settings != before and tool.find_facts else row.facts
        forgotten = {name: "" for name, is_ticked in self._values(FORGET).items() if is_ticked}
        self.new_secrets = forgotten | {n: v for n, v in values.items() if n in secret_names}
        if row_settings.destination(row) != destination:
            for name in self._values(FORGET).keys() - self.new_secrets.keys():
                self.add_error(
                    SETTING + name, "Where it is sent has changed: enter it again, or remove it."
                )
        try:
            row_settings.without_secrets(tool, row.settings)
        except pydantic.ValidationError as error:
            for problem in error.errors():
                name = f"{SETTING}{problem['loc'][0]}" if problem["loc"] else ""
                if name not in self.errors:
                    self.add_error(
                        name if name in self.fields else None,
                        problem["msg"].removeprefix("Value error, "),
                    )
        except Exception as error:  # A tool's own validators are its author's code.
            self.add_error(None, f"Checking the settings raised {error!r}.")

    def _values(self, prefix: str) -> dict[str, Any]:
        return {
            name.removeprefix(prefix): value
            for name, value in self.cleaned_data.items()
            if name.startswith(prefix) and value is not None
        }


def ask_again_for_secrets(form: forms.BaseForm) -> None:
    """A form that comes back has its secrets blank, and saving it so would look like success."""
    for name, field in form.fields.items() if form.errors else ():
        if isinstance(field.widget, forms.PasswordInput) and form.data.get(name):
            form.add_error(name, "Not saved, because of the other errors. Enter it again.")


def form_for(row: CatalogTool, *, with_settings: bool) -> type[RowForm]:
    entry = catalog.entry_for(row)
    if entry is None:
        return RowForm
    fields = _parameter_fields(entry) | (_setting_fields(entry) if with_settings else {})
    return type(
        "RowForm", (RowForm,), {"tool": entry.tool, "has_settings": with_settings, **fields}
    )


def callables_by_source() -> list[tuple[str, Any]]:
    loaded = registry.current()
    groups: dict[str, list[tuple[str, str]]] = {}
    for name in sorted(loaded.tools.keys() - NOT_ADDED_BY_HAND):
        groups.setdefault(loaded.sources[name], []).append((name, name))
    return [("", "Choose…"), *sorted(groups.items())]


def _parameter_fields(entry: catalog.Entry) -> dict[str, forms.Field]:
    if entry.problem and entry.tool.for_row:  # Its parameters follow from its settings.
        return {}
    return {
        PARAMETER + name: forms.CharField(
            label=name,
            required=False,
            empty_value=None,
            initial=entry.row.parameter_descriptions.get(name),
            help_text=_the_code_says(schema.get("description", "")),
            widget=forms.Textarea({"rows": 2, "class": "vLargeTextField"}),
        )
        for name, schema in entry.tool.parameters.get("properties", {}).items()
    }


def _setting_fields(entry: catalog.Entry) -> dict[str, forms.Field]:
    if entry.tool.settings is None:
        return {}
    schema = inline_references(entry.tool.settings.model_json_schema())
    secret_names = row_settings.secret_fields(entry.tool.settings)
    stored = set(RowSecret.objects.filter(tool=entry.row).values_list("name", flat=True))
    fields = {}
    for name, child in schema.get("properties", {}).items():
        if secret_names.get(name):
            continue  # Each user enters this one, in the chat.
        required = name in schema.get("required", ()) and name not in stored
        field = field_for(child, required=required, value=entry.row.settings.get(name))
        field.label = label = capfirst(name.replace("_", " ").replace("url", "URL"))
        fields[SETTING + name] = field
        if child.get("multiline"):
            field.widget = forms.Textarea({"rows": 4, "class": "vLargeTextField"})
        elif name in secret_names:
            hint = "Saved. Leave it empty to keep it." if name in stored else ""
            field.widget = forms.PasswordInput(
                {"autocomplete": "new-password", "class": "vTextField", "placeholder": hint}
            )
            field.help_text = escape(child.get("description", ""))
        if name in stored:
            fields[FORGET + name] = forms.BooleanField(
                label=f"Remove the {label.lower()}", required=False
            )
    return fields


def _the_code_says(text: str) -> str:
    if not text:
        return "The code does not describe it."
    return format_html("Leave it empty to use the code’s own: <q>{}</q>", text)
