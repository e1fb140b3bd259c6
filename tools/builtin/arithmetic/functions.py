"""The calculator's functions. Those that can't be exact work at the decimal context's precision."""

import math
from collections.abc import Callable
from decimal import Decimal
from fractions import Fraction
from functools import partial
from typing import NamedTuple

from tools.builtin.arithmetic.numbers import (
    MAX_DIGITS,
    OUT_OF_RANGE,
    Number,
    approximately,
    blur,
    derived,
    magnitude,
    to_decimal,
    without_noise,
)
from tools.definition import ToolError

MAX_EXACT_ROOT = 64
MANY = 1000


def whole(value: int) -> Number:
    return Number(Fraction(value))


def power(base: Number, exponent: Number) -> Number:
    x, y = base.value, exponent.value
    if x == 0:
        return Number(Fraction(0) ** ((y > 0) - (y < 0)), base.exact)
    if x < 0:
        y = without_noise(exponent)
        if y.denominator % 2 == 0:
            raise ToolError("This root of a negative number is not a real number.")
        size = power(Number(-x, base.exact), exponent)
        return Number(-size.value if y.numerator % 2 else size.value, size.exact)
    if x == 1 and base.exact:
        return base
    if base.exact and exponent.exact and y.denominator <= MAX_EXACT_ROOT:
        root = Fraction(*(_whole_root(part, y.denominator) for part in x.as_integer_ratio()))
        if root**y.denominator == x and abs(y.numerator) <= MAX_DIGITS / magnitude(root):
            return derived(root**y.numerator)
    return approximately(_decimal(base) ** to_decimal(y))


def _whole_root(value: int, degree: int) -> int:
    guess = 1 << -(-value.bit_length() // degree)
    while (better := ((degree - 1) * guess + value // guess ** (degree - 1)) // degree) < guess:
        guess = better
    return guess


def _decimal(number: Number) -> Decimal:
    rounded = to_decimal(number.value)
    return rounded if Fraction(rounded) == number.value else blur(rounded)


def _root(number: Number, degree: Number) -> Number:
    return power(number, Number(1 / degree.value, degree.exact))


def _ln(number: Number) -> Number:
    if number.value <= 0:
        raise ToolError("A logarithm needs a number above 0.")
    return whole(0) if number == whole(1) else approximately(_decimal(number).ln())


def _log(number: Number, base: Number) -> Number:
    ratio = derived(_ln(number).value / _ln(base).value)
    nearest = whole(round(ratio.value))
    is_near = abs(ratio.value - nearest.value) < 1e-20
    if number.exact and is_near and power(base, nearest) == number:
        return nearest
    return Number(ratio.value, exact=False)


def _exp(number: Number) -> Number:
    return whole(1) if number == whole(0) else approximately(_decimal(number).exp())


def _series(term: Decimal, ratio: Callable[[int], Decimal]) -> Decimal:
    """Sum a series in odd powers. `ratio(n)` leads from power n - 1 to power n + 1."""
    total, n = term, 2
    while total + (term := term * ratio(n)) != total:
        total, n = total + term, n + 2
    return total


def _arctangent(x: Decimal) -> Decimal:
    # Each step halves the angle, so that the series is short.
    for _ in range(4):
        x /= 1 + (1 + x * x).sqrt()
    return 16 * _series(x, lambda n: -x * x * (n - 1) / (n + 1))


def _pi() -> Decimal:
    return 4 * _arctangent(Decimal(1))


def _sine(x: Decimal) -> Decimal:
    x = x.remainder_near(2 * _pi())
    return _series(x, lambda n: -x * x / (n * (n + 1)))


def _cosine(x: Decimal) -> Decimal:
    return _sine(x + _pi() / 2)


def _arcsine(number: Number) -> Decimal:
    x = to_decimal(without_noise(number))
    if abs(x) > 1:
        raise ToolError("asin and acos need a number from -1 to 1.")
    return 2 * _arctangent(x / (1 + (1 - x * x).sqrt()))


def _smooth(function: Callable[[Decimal], Decimal]) -> Callable[[Number], Number]:
    return lambda number: approximately(function(_decimal(number)))


def _stepped(function: Callable[[Fraction], int]) -> Callable[[Number], Number]:
    return lambda number: Number(Fraction(function(without_noise(number))), number.exact)


def _integer(number: Number, name: str) -> int:
    value = without_noise(number)
    if value.denominator != 1:
        raise ToolError(f"{name} needs a whole number.")
    return value.numerator


def _round(number: Number, places: Number | None = None) -> Number:
    """Halves go away from zero, as at school."""
    scale = power(whole(10), whole(_integer(places, "round's second argument") if places else 0))
    size = math.floor(abs(without_noise(number)) * scale.value + Fraction(1, 2)) / scale.value
    return derived(size if number.value >= 0 else -size, number, scale)


def factorial(number: Number) -> Number:
    return _choices("factorial", number, number)


def _choices(name: str, items: Number, chosen: Number) -> Number:
    n, k = _integer(items, name), _integer(chosen, name)
    if min(n, k) < 0:
        raise ToolError(f"{name} needs a number that is not negative.")
    if k > n:
        return whole(0)
    ordered = name != "comb"
    k = k if ordered else min(k, n - k)
    # A lower bound on the digits: n!/(n-k)! is at least (n/e)^k, and comb at least (n/k)^k.
    if k > 4 * MAX_DIGITS or (
        k and k * (math.log10(n) - math.log10(math.e if ordered else k)) > MAX_DIGITS
    ):
        raise ToolError(OUT_OF_RANGE)
    return derived(Fraction(math.perm(n, k) if ordered else math.comb(n, k)), items, chosen)


def _fold(name: str, step: Callable[[int, int], int], first: Number, *rest: Number) -> Number:
    for number in rest:
        value = step(_integer(first, name), _integer(number, name))
        first = derived(Fraction(value), first, number)
    return first


def _sum(*numbers: Number) -> Number:
    total = whole(0)
    for number in numbers:
        total = derived(total.value + number.value, total, number)
    return total


def _mean(*numbers: Number) -> Number:
    total = _sum(*numbers)
    return derived(total.value / len(numbers), total)


def remainder(left: Number, right: Number) -> Number:
    return derived(without_noise(left) % without_noise(right), left, right)


def radians(number: Number) -> Number:
    return approximately(_decimal(number) * _pi() / 180)


class Function(NamedTuple):
    apply: Callable[..., Number]
    fewest: int = 1
    most: int = 1


CONSTANTS: dict[str, Callable[[], Number]] = {
    "pi": lambda: approximately(_pi()),
    "tau": lambda: approximately(2 * _pi()),
    "e": lambda: _exp(whole(1)),
}
TAKE_ANGLES = {
    "sin": Function(_smooth(_sine)),
    "cos": Function(_smooth(_cosine)),
    "tan": Function(_smooth(lambda x: _sine(x) / _cosine(x))),
}
GIVE_ANGLES = {
    "asin": Function(lambda x: approximately(_arcsine(x))),
    "acos": Function(lambda x: approximately(_pi() / 2 - _arcsine(x))),
    "atan": Function(_smooth(_arctangent)),
}
FUNCTIONS = {
    "sqrt": Function(lambda x: _root(x, whole(2))),
    "cbrt": Function(lambda x: _root(x, whole(3))),
    "pow": Function(power, 2, 2),
    "exp": Function(_exp),
    "ln": Function(lambda x, base=None: _log(x, base) if base else _ln(x), 1, 2),
    "log": Function(lambda x, base=None: _log(x, base or whole(10)), 1, 2),
    "log10": Function(lambda x: _log(x, whole(10))),
    "log2": Function(lambda x: _log(x, whole(2))),
    **TAKE_ANGLES,
    **GIVE_ANGLES,
    "sinh": Function(_smooth(lambda x: (x.exp() - (-x).exp()) / 2)),
    "cosh": Function(_smooth(lambda x: (x.exp() + (-x).exp()) / 2)),
    "tanh": Function(_smooth(lambda x: 1 - 2 / ((2 * x).exp() + 1))),
    "radians": Function(radians),
    "degrees": Function(_smooth(lambda x: x * 180 / _pi())),
    "abs": Function(lambda x: Number(abs(x.value), x.exact)),
    "floor": Function(_stepped(math.floor)),
    "ceil": Function(_stepped(math.ceil)),
    "round": Function(_round, 1, 2),
    "mod": Function(remainder, 2, 2),
    "factorial": Function(factorial),
    "comb": Function(partial(_choices, "comb"), 2, 2),
    "perm": Function(partial(_choices, "perm"), 2, 2),
    "gcd": Function(partial(_fold, "gcd", math.gcd), 2, MANY),
    "lcm": Function(partial(_fold, "lcm", math.lcm), 2, MANY),
    "min": Function(min, 2, MANY),
    "max": Function(max, 2, MANY),
    "sum": Function(_sum, 2, MANY),
    "mean": Function(_mean, 2, MANY),
}
