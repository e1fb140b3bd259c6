import re
from html.parser import HTMLParser

import pytest
from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.template.base import Lexer, TokenType

from chatsite import environment

TEMPLATES = settings.ASSETS / "templates"
SHOWN_ATTRIBUTES = {"alt", "aria-label", "placeholder", "title"}
VERBATIM_ELEMENTS = {"code", "kbd", "pre"}
NAMES = re.compile(r"\b(Callboard|Ollama|JSON|Markdown)\b")


class ShownText(HTMLParser):
    def __init__(self):
        super().__init__()
        self.found = []
        self.is_verbatim = False

    def handle_starttag(self, tag, attributes):
        self.is_verbatim |= tag in VERBATIM_ELEMENTS
        self.found += [value or "" for name, value in attributes if name in SHOWN_ATTRIBUTES]

    def handle_endtag(self, tag):
        self.is_verbatim &= tag not in VERBATIM_ELEMENTS

    def handle_data(self, data):
        if not self.is_verbatim:
            self.found.append(data)


def untranslated(source):
    """The text that a template shows and `makemessages` would not extract."""
    parser, until = ShownText(), None
    for token in Lexer(source).tokenize():
        tag = token.contents.split() if token.token_type is TokenType.BLOCK else [""]
        if until:
            until = None if tag[0] == until else until
        elif tag[0] in ("blocktranslate", "comment") or tag == ["block", "width"]:
            until = f"end{tag[0]}"
        elif token.token_type is TokenType.TEXT:
            parser.feed(token.contents)
        elif tag[0] == "include":
            parser.found += re.findall(r"""\w=["']([A-Z][^"']*)""", token.contents)
    parser.close()
    return [text.strip() for text in parser.found if re.search("[a-zA-Z]{2}", NAMES.sub("", text))]


def test_the_check_finds_text_attributes_and_arguments():
    source = """<p title="A tip" class="wide">Bare {{ name }} {% translate "Fine" %}</p>
    {% blocktranslate %}Also fine{% endblocktranslate %} <code>ls -l</code>
    {% include "field.html" with label="Name" hint=_("Fine") %}"""
    assert untranslated(source) == ["A tip", "Bare", "Name"]


def test_every_string_outside_the_admin_is_marked_for_translation():
    found = {
        path.relative_to(TEMPLATES).as_posix(): texts
        for path in sorted(TEMPLATES.rglob("*.html"))
        if not path.is_relative_to(TEMPLATES / "admin")
        and (texts := untranslated(path.read_text(encoding="utf-8")))
    }
    assert not found, "\n".join(f"{name}: {texts}" for name, texts in found.items())


@pytest.mark.django_db
def test_the_servers_language_sets_the_pages_language_and_direction(client, settings):
    assert 'lang="en-us" dir="ltr"' in client.get("/sign-in/", HTTP_ACCEPT_LANGUAGE="ar").text
    settings.LANGUAGE_CODE = "ar"
    assert 'lang="ar" dir="rtl"' in client.get("/sign-in/").text


def test_a_language_is_read_as_people_spell_it_and_an_unknown_one_is_refused(monkeypatch):
    monkeypatch.setenv("CALLBOARD_LANGUAGE", "pt_BR")
    assert environment.language() == "pt-br"
    monkeypatch.setenv("CALLBOARD_LANGUAGE", "German")
    with pytest.raises(ImproperlyConfigured, match="CALLBOARD_LANGUAGE"):
        environment.language()
