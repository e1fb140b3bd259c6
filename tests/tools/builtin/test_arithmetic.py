import math
from contextlib import suppress
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tools import ToolError
from tools.builtin.arithmetic import calculate, compare_numbers
from tools.builtin.arithmetic.expression import evaluate
from tools.builtin.arithmetic.functions import FUNCTIONS


@pytest.mark.parametrize(
    ("expression", "result"),
    [
        ("0.1+0.2", "0.3"),
        ("1/3*3", "1"),
        ("2^100", str(2**100)),
        ("1+2^3", "9"),
        ("-2^2", "-4"),
        ("2^3^2", "512"),
        ("2**-2", "0.25"),
        ("3 × 4 ÷ 2 − 1", "5"),
        ("12 x 3", "36"),
        ("10 x -1", "-10"),
        ("2(3+4)", "14"),
        ("1½ + 2²", "5.5"),
        ("10⁻²", "0.01"),
        ("√16 + sqrt(1/4)", "4.5"),
        ("(-8)^(1/3)", "-2"),
        ("15% of 80", "12"),
        ("$80 * 15%", "12"),
        ("5% + 10%", "0.15"),
        ("80 + 4^50%", "82"),
        ("-7 // 2", "-4"),
        ("10 mod 3", "1"),
        ("5! + comb(52, 5)", "2599080"),
        ("log(8, 2) + log10(0.001)", "0"),
        ("round(2.5) + round(-1.005, 2)", "1.99"),
        ("mean(1, 2, 6) + gcd(12, 18)", "9"),
        ("1^(10^100)", "1"),
    ],
)
def test_a_result_is_exact_where_it_can_be(expression, result):
    assert calculate(expression) == f"{expression} = {result}"


@pytest.mark.parametrize(
    ("expression", "result"),
    [
        ("1/3", "0.333333333333 (exactly 1/3)"),
        ("sqrt(2)", "1.41421356237"),
        ("2pi", "6.28318530718"),
        ("sin(pi)", "0"),
        ("sqrt(2)^2 - 2", "0"),
        ("floor(sqrt(2)^2)", "2"),
        ("sqrt(2) + 1e200 - 1e200", "1.41421356237"),
        ("math.log(10)", "2.30258509299"),
        ("exp(1000)", "1.97007111402e+434"),
        ("1000!", "4.02387260077e+2567"),
        ("1000*(1+0.05/365)^(365*30)", "4481.22868852"),
    ],
)
def test_an_approximate_result_says_so(expression, result):
    assert calculate(expression) == f"{expression} is about {result}"


@pytest.mark.parametrize(
    ("expression", "ending"),
    [
        ("1,234 * 2", "= 2468. Commas were read as thousands separators."),
        ("1,234e-3", "= 1.234. Commas were read as thousands separators."),
        ("gcd(12,180)", "= 12. Commas were read as separating numbers."),
        ("80 + 15%", "= 92. The percentage was taken of the amount before it."),
        ("10 % 3", "= 1. % was read as the remainder."),
        ("log(1000)", "= 3. log is base 10; ln is the natural logarithm."),
        ("sin(30 degrees)", "is about 0.5. Degrees were converted to radians."),
        ("sin(30)", "The angle was read as radians; for degrees write sin(30°)."),
    ],
)
def test_notation_with_a_usual_meaning_says_how_it_was_read(expression, ending):
    assert calculate(expression).endswith(ending)


@pytest.mark.parametrize(
    ("expression", "message"),
    [
        ("1,5 + 1", "comma is ambiguous"),
        ("0,123", "comma is ambiguous"),
        ("1.234,56", "comma is ambiguous"),
        ("max(1,234, 5)", "1,234 is ambiguous"),
        ("6/2(1+2)", "ambiguous"),
        ("100 + 10% + 10%", "ambiguous"),
        ("10 % -3", "unclear"),
        ("1 000", "operator is missing"),
        ("1.2.3", "operator is missing"),
        ("2x+3", "Unknown name 'x'"),
        ("0x10", "Unknown name 'x'"),
        ("10₂", "Unexpected"),
        ("5!!", "Unexpected '!'"),
        ("", "incomplete"),
        ("(1 + 2", "incomplete"),
        ("1/0", "Division by zero"),
        ("sqrt(-1)", "not a real number"),
        ("ln(0)", "above 0"),
        ("asin(2)", "from -1 to 1"),
        ("2.5!", "whole number"),
        ("sqrt(1)(", "incomplete"),
        ("pow(2)", "can't take 1"),
        ("tan(90°)", "undefined"),
        ("sin(1e300)", "reliably"),
        ("(exp(1e-200) - 1) * 1e200", "reliably"),
        ("__import__('os')", "Unexpected"),
        ("9^9^9", "4000 digits"),
        ("0.5^1e9", "4000 digits"),
        ("1e999999999", "4000 digits"),
        ("1e3999 * 1e3999", "4000 digits"),
        ("factorial(10**9)", "4000 digits"),
        ("comb(10^9, 10^8)", "4000 digits"),
        ("round(1, 10^9)", "4000 digits"),
        ("(" * 200 + "1" + ")" * 200, "nested"),
        ("-" * 200 + "1", "nested"),
        ("1+" * 2000 + "1", "more than 1000"),
        ("1" * 20_000, "longer than"),
    ],
    ids=lambda value: value[:30],
)
def test_what_has_no_one_answer_is_refused_by_name(expression, message):
    with pytest.raises(ToolError, match=message):
        calculate(expression)


def combined(children):
    def join(left, sign, right):
        values = {"+": left[1] + right[1], "-": left[1] - right[1], "*": left[1] * right[1]}
        return f"({left[0]} {sign} {right[0]})", values[sign]

    return st.builds(join, children, st.sampled_from("+-*"), children)


@given(st.recursive(st.fractions().map(lambda f: (f"({f})", f)), combined, max_leaves=8))
def test_arithmetic_agrees_with_fractions(case):
    text, value = case
    assert evaluate(text).number == (value, True)


@pytest.mark.parametrize(
    "name", ["sin", "cos", "tan", "asin", "acos", "atan", "sinh", "cosh", "tanh", "exp", "cbrt"]
)
@pytest.mark.parametrize("x", [-1, -0.3, 0, 0.001, 0.75, 1])
def test_functions_agree_with_the_math_module(name, x):
    value = evaluate(f"{name}({x})").number.value
    assert float(value) == pytest.approx(getattr(math, name)(x), rel=1e-13)


PIECES = [*"()+-*/^%!,.°√ ", "0", "1", "2.5", "1e300", "1e-300", "pi"]


@given(st.lists(st.sampled_from(PIECES)).map("".join) | st.text())
def test_any_text_gets_an_answer_or_a_clear_error(text):
    with suppress(ToolError):
        assert isinstance(evaluate(text).number.value, Fraction)


@pytest.mark.parametrize("name", FUNCTIONS)
def test_every_function_survives_extreme_arguments(name):
    extremes = ["0", "-1", "0.5", "pi", "1e3000", "1e-3000"]
    pairs = [f"{a}, {b}" for a in extremes for b in extremes] if FUNCTIONS[name].most > 1 else []
    answers = []
    for arguments in extremes + pairs:
        with suppress(ToolError):
            answers.append(calculate(f"{name}({arguments})"))
    assert answers


@pytest.mark.parametrize(
    ("bigger", "smaller"),
    [
        ("9.9", "9.11"),
        ("-9.11", "-9.9"),
        (str(10**40 + 1), str(10**40)),
        ("1/3", "0.33333333333333333333"),
        ("22/7", "pi"),
        ("2^10", "1e3"),
        ("1", "50%"),
    ],
)
def test_the_bigger_number_is_named_first(bigger, smaller):
    expected = f"{bigger} is bigger than {smaller}."
    assert compare_numbers(bigger, smaller) == compare_numbers(smaller, bigger) == expected


def test_numbers_are_called_equal_only_when_that_is_certain():
    assert compare_numbers("0.50", "1/2") == "0.50 and 1/2 are equal."
    assert compare_numbers("sqrt(2)^2", "2").endswith("are equal or extremely close.")


def test_one_side_of_a_comparison_cannot_reach_into_the_other():
    with pytest.raises(ToolError):
        compare_numbers("(1", "2)")
