"""The calculator's grammar, and the check that an approximate answer can be trusted."""

import decimal
import math
from fractions import Fraction
from typing import NamedTuple

from tools.builtin.arithmetic import functions
from tools.builtin.arithmetic.functions import CONSTANTS, FUNCTIONS, GIVE_ANGLES, TAKE_ANGLES
from tools.builtin.arithmetic.numbers import (
    MAX_DIGITS,
    OUT_OF_RANGE,
    Number,
    derived,
    without_noise,
)
from tools.builtin.arithmetic.tokens import Token, tokenize
from tools.definition import ToolError

MAX_DEPTH = 50
# One even and one odd: see `numbers.blur`.
ROUGH_DIGITS, FINE_DIGITS = 60, 101
END = ""
UNSTABLE = "The result is undefined, or can't be computed reliably."


class Answer(NamedTuple):
    number: Number
    notes: list[str]
    """How ambiguous notation was read."""


def evaluate(expression: str) -> Answer:
    notes: list[str] = []
    number = _settle(tokenize(expression, notes), notes)
    return Answer(number, list(dict.fromkeys(notes)))


def difference(left: str, right: str) -> Answer:
    """Subtracted before any rounding, so that close values still compare correctly."""
    notes: list[str] = []
    first, second = tokenize(left, notes), tokenize(right, notes)
    # Each has to stand by itself: ") + (" must not reach into the other.
    _settle(first, notes)
    _settle(second, notes)
    number = _settle(["(", *first, ")", "-", "(", *second, ")"], notes)
    return Answer(number, list(dict.fromkeys(notes)))


def _settle(tokens: list[Token], notes: list[str]) -> Number:
    rough = _run(tokens, notes, ROUGH_DIGITS)
    if rough.exact:
        return rough
    fine = _run(tokens, notes, FINE_DIGITS)
    if abs(rough.value - fine.value) * 10**15 <= abs(fine.value):
        return fine
    # What shrinks with every added digit is rounding noise, as in sin(pi).
    if abs(fine.value) < 1e-60 and abs(rough.value) < 1e-20:
        return Number(Fraction(0), exact=False)
    raise ToolError(UNSTABLE)


def _run(tokens: list[Token], notes: list[str], digits: int) -> Number:
    traps = [decimal.Overflow, decimal.Underflow, decimal.InvalidOperation, decimal.DivisionByZero]
    context = decimal.Context(digits, Emin=-MAX_DIGITS, Emax=MAX_DIGITS - 1, traps=traps)
    try:
        with decimal.localcontext(context):
            parser = _Parser(tokens, notes)
            number = parser.sum()
            parser.expect(END)
            return number
    except ZeroDivisionError:
        raise ToolError("Division by zero is undefined.") from None
    except (decimal.Overflow, decimal.Underflow):
        raise ToolError(OUT_OF_RANGE) from None
    except decimal.InvalidOperation:
        raise ToolError(UNSTABLE) from None


class _Parser:
    """Computes as it reads. Each method is one level of precedence, loosest first."""

    def __init__(self, tokens: list[Token], notes: list[str]) -> None:
        self.tokens = [*tokens, END, END]
        self.notes = notes
        self.position = 0
        self.depth = 0
        self.read_percentage = False

    def sum(self) -> Number:
        total, of_percentages = self.term()
        changed_by_percent = False
        while sign := self.take("+", "-"):
            term, is_percentage = self.term()
            if is_percentage and not of_percentages:
                if changed_by_percent:
                    raise ToolError("Two percentages in a row are ambiguous. Add brackets.")
                changed_by_percent = True
                self.notes.append("The percentage was taken of the amount before it.")
                term = derived(total.value * term.value, total, term)
            of_percentages &= is_percentage
            total = derived(total.value + (term.value if sign == "+" else -term.value), total, term)
        return total

    def term(self) -> tuple[Number, bool]:
        """A product, and whether it is just a percentage, as in 80 + 15%."""
        product = self.signed()
        is_percentage = self.read_percentage
        operator = None
        while True:
            previous, operator = operator, self.take("*", "of", "/", "//", "%", "mod")
            if not operator:
                if not self.starts_operand(self.position):
                    return product, is_percentage
                if isinstance(self.tokens[self.position], Fraction):
                    raise ToolError("An operator is missing before a number.")
                if previous in ("/", "//", "%", "mod"):
                    raise ToolError("A division such as 6/2(1+2) is ambiguous. Add * or brackets.")
            is_percentage = False
            product = self.combine(product, operator, self.signed())

    def combine(self, left: Number, operator: str | None, right: Number) -> Number:
        if operator == "%":
            self.notes.append("% was read as the remainder.")
        if operator in ("%", "mod"):
            return functions.remainder(left, right)
        if operator == "//":
            quotient = derived(left.value / right.value, left, right)
            return derived(Fraction(math.floor(without_noise(quotient))), quotient)
        value = left.value / right.value if operator == "/" else left.value * right.value
        return derived(value, left, right)

    def signed(self) -> Number:
        self.depth += 1
        if self.depth > MAX_DEPTH:
            raise ToolError(f"The expression is nested more than {MAX_DEPTH} deep.")
        if prefix := self.take("+", "-", "√"):
            number = self.signed()
            if prefix == "-":
                number = Number(-number.value, number.exact)
            elif prefix == "√":
                number = FUNCTIONS["sqrt"].apply(number)
                self.read_percentage = False
        else:
            number = self.suffixed()
            if self.take("^"):
                number = functions.power(number, self.signed())
                self.read_percentage = False
        self.depth -= 1
        return number

    def suffixed(self) -> Number:
        number = self.operand()
        self.read_percentage = False
        if self.take("!"):
            return functions.factorial(number)
        if self.take("°", "degrees"):
            self.notes.append("Degrees were converted to radians.")
            return functions.radians(number)
        if not self.starts_operand(self.position + 1) and self.take("%"):
            self.read_percentage = True
            return derived(number.value / 100, number)
        return number

    def operand(self) -> Number:
        token = self.tokens[self.position]
        if not self.starts_operand(self.position):
            raise self.unexpected()
        self.position += 1
        if isinstance(token, Fraction):
            return Number(token)
        if token in CONSTANTS:
            return CONSTANTS[token]()
        if token in FUNCTIONS:
            return self.call(token)
        number = self.sum()
        self.expect(")")
        return number

    def call(self, name: str) -> Number:
        if not self.take("("):
            raise ToolError(f"{name} needs brackets: {name}(...).")
        start = self.position
        arguments = [self.sum()]
        while self.take(","):
            arguments.append(self.sum())
        self.expect(")")
        function = FUNCTIONS[name]
        if not function.fewest <= len(arguments) <= function.most:
            raise ToolError(f"{name} can't take {len(arguments)} argument(s).")
        names_unit = {"°", "degrees", "radians", "pi"} & set(self.tokens[start : self.position])
        if name in TAKE_ANGLES and not names_unit:
            self.notes.append(f"The angle was read as radians; for degrees write {name}(30°).")
        elif name in GIVE_ANGLES and "degrees" not in self.tokens:
            self.notes.append(f"{name} gives radians.")
        elif name == "log" and len(arguments) == 1:
            self.notes.append("log is base 10; ln is the natural logarithm.")
        return function.apply(*arguments)

    def starts_operand(self, position: int) -> bool:
        token = self.tokens[position]
        return isinstance(token, Fraction) or token in ("(", "√", *CONSTANTS, *FUNCTIONS)

    def take(self, *wanted: str) -> str | None:
        token = self.tokens[self.position]
        if isinstance(token, Fraction) or token not in wanted:
            return None
        self.position += 1
        return token

    def expect(self, wanted: str) -> None:
        if self.take(wanted) is None:
            raise self.unexpected()

    def unexpected(self) -> ToolError:
        token = str(self.tokens[self.position])[:30]
        if token == END:
            return ToolError("The expression is incomplete: a number or a bracket is missing.")
        if token.isalpha():
            return ToolError(f"Unknown name {token!r}. Use numbers, + - * / ^ and functions.")
        return ToolError(f"Unexpected {token!r} in the expression.")
