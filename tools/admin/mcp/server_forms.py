"""The forms for a server at a URL and for its headers."""

import re
from typing import Any
from urllib.parse import urlsplit

from django import forms
from django.core.validators import RegexValidator

from tools import secrets
from tools.models import McpHeader, McpServer

SET_BY_THE_CLIENT = re.compile(
    "host|accept|connection|content-(type|length)|transfer-encoding|mcp-.*", re.IGNORECASE
)


class ServerForm(forms.ModelForm[McpServer]):
    def clean_url(self) -> str:
        url: str = self.cleaned_data["url"]
        try:
            parts = urlsplit(url)
            is_valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except ValueError:
            is_valid = False
        if not is_valid or " " in url or not url.isprintable():
            raise forms.ValidationError(
                "Give a URL that starts with http:// or https://. A command goes in mcp.json."
            )
        if "@" in parts.netloc:
            raise forms.ValidationError("Give the password in an Authorization header instead.")
        return url


class HeaderForm(forms.ModelForm[McpHeader]):
    name = forms.CharField(
        max_length=100,
        validators=[RegexValidator(r"\A[A-Za-z0-9_.-]+\Z", "Use letters, digits and hyphens.")],
        widget=forms.TextInput({"placeholder": "Authorization", "autocomplete": "off"}),
    )
    secret = forms.CharField(
        label="Value",
        max_length=16_000,
        validators=[RegexValidator(r"\A[ -~]+\Z", "Use plain ASCII on one line.")],
        widget=forms.PasswordInput({"autocomplete": "new-password", "size": 40}),
    )

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        value = self.fields["secret"]
        value.required = not self.instance.pk
        value.widget.attrs["placeholder"] = "Stored; type to replace" if self.instance.pk else ""

    def clean_name(self) -> str:
        name: str = self.cleaned_data["name"]
        if SET_BY_THE_CLIENT.fullmatch(name):
            raise forms.ValidationError("Callboard sets this header itself.")
        return name

    def clean_secret(self) -> str:
        """Encrypted here, so that a wrong key is an error beside the field."""
        secret = self.cleaned_data["secret"]
        try:
            return secrets.encrypt(secret) if secret else ""
        except secrets.WrongKey as error:
            raise forms.ValidationError(str(error)) from None

    def save(self, commit: bool = True) -> McpHeader:
        if encrypted := self.cleaned_data["secret"]:
            self.instance.value = encrypted
            self.instance.destination = self.instance.server.destination
        return super().save(commit)
