"""The calculator, and the comparison that small models get wrong by themselves.

They work on fractions, exact where they can be. Nothing is evaluated as Python.
"""

from typing import Annotated

from pydantic import BeforeValidator

from tools import tool
from tools.builtin.arithmetic.expression import difference, evaluate
from tools.builtin.arithmetic.numbers import Number, magnitude, written
from tools.signature import with_options

ROUNDED_DIGITS = 12
MAX_DECIMAL_DIGITS = 40
MAX_INTEGER_DIGITS = 1000
MAX_FRACTION_DIGITS = 12
MAX_ECHO = 80


# Asked for as text, which keeps every digit; a number is as good where a model sends one.
Numeral = Annotated[str, BeforeValidator(lambda sent: str(sent) if type(sent) is float else sent)]


@with_options(for_everyone=True)
@tool(read_only=True)
def calculate(expression: Numeral) -> str:
    """Calculate a math expression.

    Args:
        expression: Such as (2 + 3) * 4^2
    """
    number, notes = evaluate(expression)
    subject = expression.strip().rstrip("=? ") if len(expression) <= MAX_ECHO else "The result"
    sentence = f"{subject} {_stated(number)}"
    return f"{sentence}. {' '.join(notes)}" if notes else sentence


@with_options(for_everyone=True)
@tool(read_only=True)
def compare_numbers(a: Numeral, b: Numeral) -> str:
    """Tell which of two numbers is bigger."""
    number, notes = difference(a, b)
    a, b = a.strip(), b.strip()
    if number.value:
        bigger, smaller = (a, b) if number.value > 0 else (b, a)
        verdict = f"{bigger} is bigger than {smaller}."
    else:
        verdict = f"{a} and {b} are {'equal' if number.exact else 'equal or extremely close'}."
    return " ".join([verdict, *notes])


def _stated(number: Number) -> str:
    value = number.value
    about = f"is about {written(value, ROUNDED_DIGITS)[0]}"
    if not number.exact:
        return about
    if value.denominator == 1 and magnitude(value) < MAX_INTEGER_DIGITS:
        return f"= {value}"
    text, is_whole_value = written(value, MAX_DECIMAL_DIGITS)
    if is_whole_value:
        return f"= {text}"
    return f"{about} (exactly {value})" if magnitude(value) < MAX_FRACTION_DIGITS else about
