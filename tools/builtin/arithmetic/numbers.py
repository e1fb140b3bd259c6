"""Numbers that know whether they are exact, their size limit, and how they are written."""

import math
from decimal import ROUND_HALF_UP, Context, Decimal, getcontext
from fractions import Fraction
from typing import NamedTuple

# Below the 4,300 digits that Python converts between integers and text.
MAX_DIGITS = 4000
LIMIT = 10**MAX_DIGITS
OUT_OF_RANGE = f"A number is too large or too small: the limit is {MAX_DIGITS} digits."


class Number(NamedTuple):
    value: Fraction
    exact: bool = True


def to_decimal(value: Fraction) -> Decimal:
    return Decimal(value.numerator) / value.denominator


def blur(value: Decimal) -> Decimal:
    """Move the last digits, up at an even precision and down at an odd one.

    Two runs then disagree whenever an answer depends on digits that neither of them has.
    """
    digits = getcontext().prec
    return value + value.scaleb(3 - digits) * (-1 if digits % 2 else 1)


def approximately(value: Decimal) -> Number:
    return Number(Fraction(blur(value)), exact=False)


def derived(value: Fraction, *sources: Number) -> Number:
    """The outcome of exact arithmetic on the sources, rounded only if it has grown too long."""
    if max(abs(value.numerator), value.denominator) >= LIMIT:
        return approximately(to_decimal(value))
    return Number(value, all(source.exact for source in sources))


def without_noise(number: Number) -> Fraction:
    """For functions with steps or edges, where sqrt(2)^2 has to count as 2."""
    if number.exact:
        return number.value
    return Fraction(Context(prec=getcontext().prec - 10).plus(to_decimal(number.value)))


def written(value: Fraction, digits: int) -> tuple[str, bool]:
    """The value to so many significant digits, and whether that is all of it."""
    context = Context(prec=digits, rounding=ROUND_HALF_UP)
    rounded = context.divide(value.numerator, value.denominator).normalize(context)
    plain = -10 < rounded.adjusted() < max(digits, 16)
    return format(rounded, "f" if plain else "e"), Fraction(rounded) == value


def magnitude(value: Fraction) -> float:
    """The digits in the longer of its numerator and denominator."""
    return math.log10(max(abs(value.numerator), value.denominator))
