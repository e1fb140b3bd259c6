"""The search dialog and its results."""

from django import forms
from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from conversations.finding.search import search
from conversations.web.entry import Request, signed_in

MAX_QUERY_CHARACTERS = 200


class SearchForm(forms.Form):
    q = forms.CharField(max_length=MAX_QUERY_CHARACTERS, required=False, strip=False)
    chat = forms.UUIDField(required=False)
    offset = forms.IntegerField(min_value=0, max_value=10**9, required=False)


@require_safe
@signed_in
def dialog(request: Request) -> HttpResponse:
    return render(request, "finding/search.html", {"max_length": MAX_QUERY_CHARACTERS})


@require_safe
@signed_in
def results(request: Request) -> HttpResponse:
    form = SearchForm(request.GET)
    if not form.is_valid():
        return render(request, "finding/results.html", {"errors": form.errors.values()})
    text, chat_id, offset = (form.cleaned_data[name] for name in ("q", "chat", "offset"))
    found = search(request.user, text, chat_id=chat_id, offset=offset or 0)
    template = "finding/result_page.html" if offset else "finding/results.html"
    return render(request, template, {"query": text, "results": found})
