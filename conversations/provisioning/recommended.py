"""The models that Callboard suggests to someone who has none."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from django.utils.translation import gettext_lazy

if TYPE_CHECKING:
    from django_stubs_ext import StrOrPromise


@dataclass(frozen=True)
class Recommendation:
    title: str
    kind: Literal["pull", "import"]
    name: str
    summary: "StrOrPromise"
    needs: "StrOrPromise"


RECOMMENDED = (
    Recommendation(
        title="Qwen3 4B Instruct",
        kind="pull",
        name="qwen3:4b-instruct",
        summary=gettext_lazy(
            "Trained to call tools, and answers without a long spell of thinking first."
        ),
        needs=gettext_lazy("2.5 GB from Ollama's library · Apache 2.0"),
    ),
    Recommendation(
        title="SmolLM2 1.7B Instruct",
        kind="import",
        name="HuggingFaceTB/SmolLM2-1.7B-Instruct",
        summary=gettext_lazy(
            "For networks that can't reach Ollama's library. Lighter, and makes more mistakes."
        ),
        needs=gettext_lazy("3.4 GB from Hugging Face, 1.1 GB once imported · Apache 2.0"),
    ),
)
