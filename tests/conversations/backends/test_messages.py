"""What the back ends and the set-up say to people can be translated."""

import ast
import re
from pathlib import Path

ROOT = Path(__file__).parents[3]
SOURCES = [
    "conversations/backends/**/*.py",
    "conversations/provisioning/*.py",
    "conversations/turn/asking.py",
    "chatsite/setup/*.py",
]
SENTENCE = re.compile(r"\w+ \w+\.$| said: ")
EXEMPT_CALLS = re.compile(r"_|gettext\w*|logger\.\w+|BadRequest")


def bare_sentences(node):
    if isinstance(node, ast.Call) and EXEMPT_CALLS.fullmatch(ast.unparse(node.func)):
        return
    if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):  # A docstring.
        return
    if isinstance(node, ast.Constant) and SENTENCE.search(str(node.value)):
        yield node.value
    for child in ast.iter_child_nodes(node):
        yield from bare_sentences(child)


def test_the_check_finds_plain_and_formatted_sentences():
    source = """'A doc string.'; Error(_("Is fine.")); Error("Is bare."); Error(f"{x} is down.")"""
    assert list(bare_sentences(ast.parse(source))) == ["Is bare.", " is down."]


def test_every_sentence_goes_through_gettext():
    paths = [path for pattern in SOURCES for path in ROOT.glob(pattern)]
    found = [text for path in paths for text in bare_sentences(ast.parse(path.read_bytes()))]
    assert paths and not found
