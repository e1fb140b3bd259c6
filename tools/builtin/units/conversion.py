"""A conversion, as a sentence that spells out which units were taken."""

import re
import threading
from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction
from typing import Any

import pint

from tools.builtin.arithmetic.numbers import written
from tools.builtin.units.reading import Reading, readings, registry
from tools.builtin.units.spellings import NOTES, SPOKEN
from tools.definition import ToolError

EXACT_DIGITS = 15
ROUNDED_DIGITS = 6
SCALES = {"degree_Celsius", "degree_Fahrenheit", "degree_Reaumur"}
IRREGULAR_PLURALS = {"foots": "feet", "pound-forces": "pounds-force", "chs": "ches", "rys": "ries"}
NO_PLURAL = re.compile(r"(?:hertz|s|x|psi|rpm|Hg|°.|power|percent|stone|kelvin)$")

# pint's registry adds to its tables as it meets new names.
_lock = threading.Lock()


def convert(value: Fraction, from_unit: str, to_unit: str) -> str:
    with _lock:
        sources, targets = readings(from_unit), readings(to_unit)
        found = next(_conversions(value, sources, targets), None)
    if found is None:
        names = f"{_spoken(sources[0], 'some')} to {_spoken(targets[0], 'some')}"
        raise ToolError(f"Can't convert {names}: they do not measure the same thing.")
    source, target, result = found
    given = written(value, 17)[0]
    text, is_exact = written(result, EXACT_DIGITS)
    if not is_exact:
        # Rounding never reaches into the whole part of an everyday number.
        digits = min(max(ROUNDED_DIGITS, len(str(int(abs(result)))) + 1), EXACT_DIGITS)
        text = written(result, digits)[0]
    verb = "=" if is_exact else "is about"
    sentence = f"{given} {_spoken(source, given)} {verb} {text} {_spoken(target, text)}"
    notes = [note for name, note in NOTES.items() if name in dict(source + target)]
    return f"{sentence}. {' '.join(notes)}" if notes else sentence


def _conversions(
    value: Fraction, sources: list[Reading], targets: list[Reading]
) -> Iterator[tuple[Reading, Reading, Fraction]]:
    """Every way to read the two units alike, likeliest first."""
    units = registry()
    for hertz in ("hertz", "revolutions_per_second"):
        kinds = dict(reversed(list(_with_kinds(targets, hertz))))
        for kind, (source, source_unit) in _with_kinds(sources, hertz):
            amount = units.Quantity(value, source_unit)
            if kind not in kinds and _is_fuel_use(source):
                # Miles per gallon against litres per 100 km.
                if not value:
                    raise ToolError("A fuel use of 0 has no inverse.")
                kind, amount = kind**-1, 1 / amount
            if kind in kinds:
                target, target_unit = kinds[kind]
                with suppress(pint.PintError):
                    yield source, target, Fraction(amount.to(target_unit).magnitude)


def _with_kinds(options: list[Reading], hertz: str) -> Iterator[tuple[Any, tuple[Reading, Any]]]:
    """Root units tell kinds apart that pint's dimensions don't, such as bytes and degrees."""
    units = registry()
    for reading in options:
        unit = units.Unit("")
        for name, power in reading:
            if re.search("decibel|decade|octave|neper", name):
                raise ToolError(f"Logarithmic units such as the {name} can't be converted.")
            # Inside a compound unit, a degree is a difference.
            if name in SCALES and reading != ((name, 1),):
                name = f"delta_{name}"
            try:
                unit *= units.Unit(name.replace("hertz", hertz)) ** power
            except pint.PintError:
                raise ToolError(f'Unknown unit "{name}".') from None
        yield units.get_root_units(unit)[1], (reading, unit)


def _is_fuel_use(reading: Reading) -> bool:
    dimensions = [(registry().get_dimensionality(name), power) for name, power in reading]
    lengths = {d["[length]"] * power for d, power in dimensions if len(d) == 1}
    return lengths in ({-3, 1}, {-1, 3}) or (
        reading[0][0].startswith("mile_per_") and lengths == {-2}
    )


def _spoken(reading: Reading, amount: str) -> str:
    def named(name: str, power: int) -> str:
        words = SPOKEN.get(name, name.replace("_", " "))
        forms = {1: words, 2: f"square {words}", 3: f"cubic {words}"}
        return forms.get(power, f"{words}^{power}").replace("square second", "second squared")

    above = " ".join(named(name, power) for name, power in reading if power > 0)
    below = "".join(f" per {named(name, -power)}" for name, power in reading if power < 0)
    head, per, rest = f"{above}{below}".partition(" per ")
    if head and amount != "1" and not NO_PLURAL.search(head):
        head += "s"
        for regular, irregular in IRREGULAR_PLURALS.items():
            head = re.sub(f"{regular}$", irregular, head)
    return f"{head}{per}{rest}".strip()
