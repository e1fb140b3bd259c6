"""Groups and then users, as one list that can be searched and paged."""

from collections.abc import Iterable
from typing import Any

from django.db.models import Exists, OuterRef, QuerySet, Value

from tools.access import Holder
from tools.admin.access.rule_changes import HOLDER_MODELS
from tools.models import AccessRule

HOLDERS_PER_PAGE = 25


def holder_names(search: str, rules: QuerySet[AccessRule] | None = None) -> Any:
    """Each as (kind, name, id). Given `rules`, only those whom one of them names."""

    def names(kind: str, name_field: str) -> Any:
        found = HOLDER_MODELS[kind].objects.filter(**{f"{name_field}__icontains": search})
        if rules is not None:
            found = found.filter(Exists(rules.filter(**{kind: OuterRef("pk")})))
        return found.annotate(kind=Value(kind)).values_list("kind", name_field, "pk")

    return names("group", "name").union(names("user", "username")).order_by("kind", "name")


def load_holders(names: Iterable[tuple[str, str, int]]) -> list[Holder]:
    keys = [(kind, pk) for kind, _, pk in names]
    ids = [pk for _, pk in keys]
    found = {kind: model.objects.in_bulk(ids) for kind, model in HOLDER_MODELS.items()}
    return [found[kind][pk] for kind, pk in keys if pk in found[kind]]
