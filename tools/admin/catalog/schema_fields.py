"""Form fields for the properties of a JSON schema."""

from typing import Any

from django import forms
from django.contrib.admin.widgets import AdminTextInputWidget
from django.utils.html import escape

from tools.definition import Schema
from tools.readable import as_text


def field_for(schema: Schema, *, required: bool, value: Any) -> forms.Field:
    """A field that gives a JSON value, or None when left empty. Checking it is up to the caller."""
    choices = [choice for choice in schema.get("anyOf", ()) if choice.get("type") != "null"]
    if len(choices) == 1:
        schema = choices[0] | schema
    kind, default = schema.get("type"), schema.get("default")
    notes = [schema.get("description", "")]
    options: dict[str, Any] = {"required": required, "initial": value}
    field: forms.Field
    if kind == "boolean" and (required or default is not None):
        field = forms.BooleanField(required=False, initial=default if value is None else value)
    else:
        if default not in (None, ""):
            notes.append(f"Default: {as_text(default)}.")
        if kind == "boolean" or "enum" in schema:
            values = {as_text(choice): choice for choice in schema.get("enum", (True, False))}
            field = forms.TypedChoiceField(
                choices={"": "Choose…" if required else "Default"} | {v: v for v in values},
                coerce=values.__getitem__,
                empty_value=None,
                required=required,
                initial=None if value is None else as_text(value),
            )
        elif kind == "integer":
            field = forms.IntegerField(**options)
        elif kind == "number":
            field = forms.FloatField(**options)
        elif kind == "string":
            field = forms.CharField(empty_value=None, widget=AdminTextInputWidget, **options)
        else:
            notes.append("Write it as JSON.")
            field = JSONField(widget=forms.Textarea({"rows": 3}), **options)
    # The admin takes help text as HTML.
    field.help_text = escape(" ".join(filter(None, notes)))
    return field


class JSONField(forms.JSONField):
    """To Django's own, `[]` is no value, and no value is shown as "null"."""

    empty_values = [None, ""]

    def prepare_value(self, value: Any) -> Any:
        return "" if value is None else super().prepare_value(value)
