"""The requests that start a job. Each form's `subject` says what to get."""

from typing import TYPE_CHECKING

from django import forms
from django.http import QueryDict
from django.utils.translation import gettext_lazy

from conversations.jobs import JobError
from conversations.provisioning.getting import Kind
from conversations.provisioning.hub_source import HubSource
from conversations.provisioning.pull import library_name

if TYPE_CHECKING:
    from django_stubs_ext import StrOrPromise


def _name_field(label: "StrOrPromise", example: str, *, required: bool = True) -> forms.CharField:
    attributes = {"placeholder": example, "autocapitalize": "none", "spellcheck": "false"}
    widget = forms.TextInput(attributes)
    return forms.CharField(label=label, max_length=1000, required=required, widget=widget)


class JobForm(forms.Form):
    kind: Kind
    subject: str

    def __init__(self, data: QueryDict | None = None) -> None:
        super().__init__(data, auto_id=f"{self.kind}-%s", label_suffix="")

    def read_subject(self) -> str:
        raise NotImplementedError

    def clean(self) -> None:
        try:
            self.subject = "" if self.errors else self.read_subject()
        except JobError as error:
            raise forms.ValidationError(str(error)) from error


class InstallForm(JobForm):
    kind = "install"

    def read_subject(self) -> str:
        return "Ollama"


class PullForm(JobForm):
    kind = "pull"
    name = _name_field(gettext_lazy("Model name"), "llama3.2:3b")

    def read_subject(self) -> str:
        return library_name(self.cleaned_data["name"])


class ImportForm(JobForm):
    kind = "import"
    name = _name_field(gettext_lazy("Repository or address"), "owner/name")
    variant = _name_field(
        gettext_lazy("Quantisation or GGUF file (optional)"), "Q4_K_M", required=False
    )

    def read_subject(self) -> str:
        return str(HubSource.parse(self.cleaned_data["name"], self.cleaned_data["variant"]))


FORMS: dict[str, type[JobForm]] = {form.kind: form for form in (InstallForm, PullForm, ImportForm)}
