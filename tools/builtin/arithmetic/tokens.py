"""An expression as people and models write it, cut into tokens with one spelling each."""

import re
import unicodedata
from fractions import Fraction

from tools.builtin.arithmetic.functions import FUNCTIONS
from tools.builtin.arithmetic.numbers import MAX_DIGITS, OUT_OF_RANGE
from tools.definition import ToolError

Token = str | Fraction

MAX_LENGTH = 10_000
MAX_TOKENS = 1000

SPELLINGS = {
    spelling: token
    for token, spellings in {
        "*": "× · ⋅ ∗ times",
        "/": "÷ ∕ ⁄",
        "-": "− – minus",
        "+": "plus",
        "^": "**",
        "(": "[",
        ")": "]",
        "%": "percent",
        "°": "deg degree",
        "pi": "π",
        "ln": "loge",
        "asin": "arcsin",
        "acos": "arccos",
        "atan": "arctan",
        "mean": "average avg",
        "comb": "ncr binomial",
        "perm": "npr",
    }.items()
    for spelling in spellings.split()
}
SUPERSCRIPTS = re.compile("[⁺⁻]?[⁰¹²³⁴⁵⁶⁷⁸⁹]+")
VULGAR_FRACTION = re.compile(r"(?:(?<![\d.,])(\d+) ?)?([¼-¾⅐-⅞])")
GROUPED = re.compile(r"[1-9]\d{0,2}(?:,\d{3})+(?!,?\d)(?:\.\d+)?(?:e[-+]?\d+)?")
TOKEN = re.compile(r"(?P<number>(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?)|log(?:10|2)\b|[a-z]+|\*\*|//|\S")


def tokenize(expression: str, notes: list[str]) -> list[Token]:
    """Adds to `notes` what it had to assume."""
    if len(expression) > MAX_LENGTH:
        raise ToolError(f"The expression is longer than {MAX_LENGTH} characters.")
    text = _plain(expression)
    if re.search(r"\s%\s*-\S", text):
        raise ToolError(
            "It is unclear whether % means percent here. For a remainder use mod(a, b)."
        )
    tokens: list[Token] = []
    # For each open bracket: whether commas separate arguments in it.
    brackets = [False]
    position = 0
    while match := TOKEN.search(text, position):
        word, position = SPELLINGS.get(match[0], match[0]), match.end()
        if match["number"] and (grouped := GROUPED.match(text, match.start())):
            if not brackets[-1]:
                word, position = grouped[0].replace(",", ""), grouped.end()
                notes.append("Commas were read as thousands separators.")
            elif ", " in text:
                raise ToolError(f"{grouped[0]} is ambiguous. Leave commas out of numbers.")
            else:
                notes.append("Commas were read as separating numbers.")
        if word == "(":
            function = FUNCTIONS.get(str(tokens[-1])) if tokens else None
            brackets.append(function is not None and function.most > 1)
        elif word == ")" and len(brackets) > 1:
            brackets.pop()
        elif word == "," and not brackets[-1]:
            raise ToolError("A comma is ambiguous here. Write numbers like 1234.5, with no comma.")
        tokens.append(_number(word) if match["number"] else word)
        if len(tokens) > MAX_TOKENS:
            raise ToolError(f"The expression has more than {MAX_TOKENS} numbers and signs.")
    return tokens


def _plain(expression: str) -> str:
    # Before normalising, which would turn 2² into 22 and 1½ into 11/2.
    text = SUPERSCRIPTS.sub(r"^(\g<0>)", expression)
    text = VULGAR_FRACTION.sub(lambda match: f"({match[1] or 0}+{match[2]})", text)
    for sign in SUPERSCRIPTS.sub("", text):
        if sign.isdigit() and not sign.isdecimal():
            raise ToolError(f"Unexpected {sign!r} in the expression.")
    text = unicodedata.normalize("NFKC", text).lower().replace("−", "-")
    # In Python and JavaScript, log is the natural logarithm.
    text = re.sub(r"\b(?:math|np)\.log\(", "ln(", text)
    # Only between numbers: in 2x+3 it is a variable, and 0x10 is hexadecimal.
    text = re.sub(r"(?<=[\d)%])(?:(?<!\b0)| )x ?(?=[\d(.$€£¥])| x (?=-\d)", "*", text)
    return re.sub(r"\b(?:math|np)\.|[$€£¥](?= ?[\d.])", "", text).rstrip("=? \n")


def _number(text: str) -> Fraction:
    digits, _, exponent = text.partition("e")
    if len(exponent) > 6 or len(digits) + abs(int(exponent or 0)) > MAX_DIGITS:
        raise ToolError(OUT_OF_RANGE)
    return Fraction(text)
