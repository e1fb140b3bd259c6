"""The form for a model server and its key."""

from typing import Any
from urllib.parse import urlsplit

import httpx
from django import forms
from django.core.validators import RegexValidator

from conversations.backends.client import kinds
from conversations.models import ModelServer, ServerKey
from tools import secrets


def _kind_choices() -> list[tuple[str, str]]:
    return [(name, kind.label) for name, kind in kinds().items()]


def _dialect_choices() -> list[tuple[str, str]]:
    known = [choice for kind in kinds().values() for choice in kind.dialects.items()]
    return [("", "Recognise it"), *known]


class ModelServerForm(forms.ModelForm[ModelServer]):
    kind = forms.ChoiceField(choices=_kind_choices, initial="openai")
    dialect = forms.ChoiceField(
        label="Software",
        choices=_dialect_choices,
        required=False,
        help_text="OpenAI-compatible servers differ in the parameters that they take.",
    )
    secret = forms.CharField(
        label="API key",
        required=False,
        max_length=16_000,
        validators=[RegexValidator(r"\A[!-~]+\Z", "Give the key alone, in ASCII without spaces.")],
        widget=forms.PasswordInput({"autocomplete": "new-password", "class": "vTextField"}),
        help_text="It is stored encrypted and never shown again.",
    )
    forget_key = forms.BooleanField(label="Remove the stored key", required=False)

    class Meta:
        widgets = {"model_names": forms.Textarea({"rows": 3})}

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        if self.instance.encrypted_key and "secret" in self.fields:
            self.fields["secret"].widget.attrs["placeholder"] = "Stored; type to replace"
        if self.instance.pk and "kind" in self.fields:
            self.fields["kind"].disabled = True

    def clean_name(self) -> str:
        # Models are found by name whatever its case.
        return str(self.cleaned_data["name"]).lower()

    def clean_url(self) -> str:
        url: str = self.cleaned_data["url"]
        try:
            parts = urlsplit(url)
            is_valid = parts.scheme in ("http", "https") and httpx.URL(url).host and parts.port != 0
        except (httpx.InvalidURL, ValueError):
            is_valid = False
        if not is_valid or " " in url:
            raise forms.ValidationError("Give a URL that starts with http:// or https://.")
        if "@" in parts.netloc or "?" in url or "#" in url:
            raise forms.ValidationError(
                "Give the URL without a password, ? or #. A key goes in its own field."
            )
        kind = kinds().get(self.cleaned_data.get("kind", ""))
        return kind.base_url(url.rstrip("/")) if kind else url

    def clean_secret(self) -> Any:
        try:
            return self.cleaned_data["secret"] and secrets.encrypt(self.cleaned_data["secret"])
        except secrets.WrongKey as error:
            raise forms.ValidationError(str(error)) from None

    def save_key(self, server: ModelServer) -> bool:
        """Says whether a key had to go because the server is now somewhere else."""
        keys = ServerKey.objects.filter(server=server)
        if self.cleaned_data.get("secret") or self.cleaned_data.get("forget_key"):
            keys.delete()
        if value := self.cleaned_data.get("secret"):
            ServerKey.objects.create(server=server, destination=server.destination, value=value)
        return bool(keys.exclude(destination=server.destination).delete()[0])
