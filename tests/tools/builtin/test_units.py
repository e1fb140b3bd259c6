from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tools import ToolError
from tools.builtin.units import convert_units
from tools.builtin.units.spellings import ANY_CASE, EXACT_CASE, US_MEASURES


@pytest.mark.parametrize(
    ("value", "source", "target", "sentence"),
    [
        (20, "C", "F", "20 °C = 68 °F"),
        (32, "°F", "degrees Celsius", "32 °F = 0 °C"),
        (-40, "deg f", "℃", "-40 °F = -40 °C"),
        (300, "K", "c", "300 kelvin = 26.85 °C"),
        (1, "mAh", "C", "1 milliampere hour = 3.6 coulombs"),
        (9, "°F/min", "C/min", "9 °F per minute = 5 °C per minute"),
        (5, "KM", "MILES", "5 kilometers is about 3.10686 miles"),
        (0.1, "MM", "µm", "0.1 millimeters = 100 micrometers"),
        (60, "mph", "km/h", "60 miles per hour = 96.56064 kilometers per hour"),
        (36, "Kilometres Per Hour", "m/s", "36 kilometers per hour = 10 meters per second"),
        (8, "fl. oz.", "ML", "8 US fluid ounces = 236.5882365 milliliters"),
        (8, "oz", "cups", "8 US fluid ounces = 1 US cup"),
        (16, "oz", "lbs", "16 ounces = 1 pound"),
        (1, "gallon", "liters", "1 US gallon = 3.785411784 liters"),
        (1, "imperial gallons", "L", "1 imperial gallon = 4.54609 liters"),
        (1, "UK pint", "U.S. pints", "1 imperial pint is about 1.20095 US pints"),
        (1, "tons", "tonnes", "1 US short ton = 0.90718474 metric tons"),
        (100, "Mb", "MB", "100 megabits = 12.5 megabytes"),
        (1, "gb", "mb", "1 gigabyte = 1000 megabytes"),
        (1, "MiB", "KB", "1 mebibyte = 1048.576 kilobytes"),
        (80, "mbps", "MB/s", "80 megabits per second = 10 megabytes per second"),
        (1013, "mb", "hPa", "1013 millibars = 1013 hectopascals"),
        (1, "MW", "mW", "1 megawatt = 1000000000 milliwatts"),
        (1, "sq ft", "m2", "1 square foot = 0.09290304 square meters"),
        (1, "square yards", "square feet", "1 square yard = 9 square feet"),
        (1, "acres", "m²", "1 acre = 4046.8564224 square meters"),
        (1, "ft^3", "cubic inches", "1 cubic foot = 1728 cubic inches"),
        (100, "Nm", "ft-lb", "100 newton meters is about 73.7562 foot pounds"),
        (2, "pounds per square inch", "psi", "2 pounds-force per square inch = 2 psi"),
        (1, "nautical miles", "km", "1 nautical mile = 1.852 kilometers"),
        (2, "hrs", "mins", "2 hours = 120 minutes"),
        (60, "rpm", "Hz", "60 rpm = 1 hertz"),
        (1, "kHz", "1/s", "1 kilohertz = 1000 per second"),
        (180, "degrees", "rad", "180 degrees is about 3.14159 radians"),
        (1, "decade", "years", "1 decade = 10 years. A year counts as 365.25 days."),
        (1, "Calories", "kJ", "1 kilocalorie = 4.184 kilojoules"),
        (1e7, "km", "mi", "10000000 kilometers is about 6213711.9 miles"),
    ],
)
def test_units_are_read_as_people_mean_them(value, source, target, sentence):
    assert convert_units(value, source, target) == sentence


def test_fuel_use_converts_to_its_inverse():
    assert convert_units(30, "mpg", "L/100km").endswith("7.84049 liters per 100 kilometers")
    assert convert_units(8, "l/100 km", "mpg (UK)").endswith("35.3101 miles per imperial gallon")


@pytest.mark.parametrize(
    ("source", "target", "message"),
    [
        ("kg", "m", "Can't convert kilograms to meters"),
        ("bytes", "degrees", "Can't convert"),
        ("Mbps", "Hz", "Can't convert"),
        ("s", "Hz", "Can't convert"),
        ("USD", "EUR", "not currencies"),
        ("mw", "W", "Unknown unit"),
        ("dB", "W", "Logarithmic"),
        ("", "m", "Unknown unit"),
        ("m/", "m", "Unknown unit"),
        ("m**9**9**9", "m", "Unknown unit"),
        ("km^999999999", "m", "Unknown unit"),
        ("9**9**9 m", "m", "Unknown unit"),
        ("c c c c c c", "m", "Unknown unit"),
        ("m" * 1000, "m", "longer than"),
    ],
    ids=lambda value: value[:20],
)
def test_what_cannot_be_converted_is_refused(source, target, message):
    with pytest.raises(ToolError, match=message):
        convert_units(1, source, target)


def test_every_listed_spelling_is_a_unit():
    imperial = [f"UK {name}" for name in US_MEASURES]
    for word in [*ANY_CASE, *EXACT_CASE, *imperial]:
        assert " = 1 " in convert_units(1, word, word), word


WORDS = st.sampled_from([*ANY_CASE, "/", "per", "square", "^2", "^-1", "UK", "MB", "statC", "dB"])
UNITS = st.lists(WORDS, max_size=4).map(" ".join) | st.text(max_size=10)


@given(st.floats(allow_nan=False, allow_infinity=False), UNITS, UNITS)
def test_any_input_gets_an_answer_or_a_clear_error(value, source, target):
    for other in (source, target):
        with suppress(ToolError):
            assert convert_units(value, source, other)[0] in "-0123456789"
