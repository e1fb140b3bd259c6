"""Unit conversion: everyday spellings on top of pint's definitions."""

from fractions import Fraction

from tools import tool
from tools.signature import with_options


@with_options(for_everyone=True)
@tool(read_only=True)
def convert_units(value: float, from_unit: str, to_unit: str) -> str:
    """Convert a value from one unit to another, such as km to miles."""
    # Imported here, since pint is slow to load.
    from tools.builtin.units.conversion import convert

    # By way of text, so that 0.1 is a tenth.
    return convert(Fraction(str(value)), from_unit, to_unit)
