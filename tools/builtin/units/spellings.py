"""Everyday names of units that pint lacks or reads as something else, such as C for coulomb."""

import re


def _table(entries: dict[str, str]) -> dict[str, list[str]]:
    return {word: units.split() for units, words in entries.items() for word in words.split()}


# Where there are several units, the first that fits the other side of the conversion is meant.
EXACT_CASE = _table(
    {
        "megameter": "Mm",
        "megagram": "Mg",
        "nanometer": "nm",
        "newton_meter": "Nm",
        "nautical_mile newton_meter": "NM",
        "kilonewton": "kN",
        "kilocalorie": "Cal Calorie Calories",
        "meter molar": "M",
        "millimolar": "mM",
        "millihertz": "mHz",
        "milliwatt_hour": "mWh",
        "tablespoon metric_ton tesla": "T",
    }
)
ANY_CASE = _table(
    {
        "degree_Celsius coulomb cup": "c",
        "degree_Celsius": "celsius celcius centigrade degc",
        "degree_Fahrenheit farad": "f",
        "degree_Fahrenheit": "fahrenheit farenheit degf",
        "kelvin": "k degk",
        "degree_Rankine": "r rankine",
        "millimeter": "mm",
        "centimeter": "cm",
        "kilometer": "km",
        "foot": "ft '",
        "inch": 'in "',
        "thou": "mil",
        "nautical_mile": "nmi",
        "astronomical_unit": "au",
        "microgram": "mcg",
        "milligram": "mg",
        "gram": "g gm gramme",
        "gram grain": "gr",
        "kilogram": "kg kilo kilogramme",
        "ounce fluid_ounce": "oz ounce",
        "pound force_pound": "lb pound",
        "stone": "st",
        "carat": "ct",
        "metric_ton": "mt metric_tonne",
        "milliliter": "ml",
        "centiliter": "cl",
        "deciliter": "dl",
        "fluid_ounce": "floz fl_oz fl_ounce fluid_oz oz_fl",
        "tablespoon": "tbs tbl tbsp",
        "pint point": "pt",
        "oil_barrel": "barrel bbl",
        "square_foot": "sqft",
        "hectare": "ha",
        "international_acre": "acre ac",
        "ten_years": "decade",
        "second siemens": "s",
        "millisecond": "ms",
        "hour henry": "h",
        "day": "d",
        "week": "wk",
        "month": "mo",
        "year": "y",
        "knot": "kt kn",
        "kilometer_per_hour": "kmh kph kmph",
        "mile_per_gallon": "mpg",
        "hundred_kilometer": "100km 100_km 100_kilometer 100_kilometre",
        "hertz": "hz",
        "kilohertz": "khz",
        "megahertz": "mhz",
        "gigahertz": "ghz",
        "watt": "w",
        "kilowatt": "kw",
        "gigawatt": "gw",
        "watt_hour": "wh",
        "kilowatt_hour": "kwh",
        "megawatt_hour": "mwh",
        "milliampere_hour": "mah",
        "ampere_hour": "ah amp_hour",
        "ampere year": "a",
        "volt": "v",
        "joule": "j",
        "kilojoule": "kj",
        "newton": "n",
        "british_thermal_unit": "btu",
        "metric_horsepower picosecond": "ps",
        "pascal": "pa",
        "hectopascal": "hpa",
        "kilopascal": "kpa",
        "millimeter_Hg": "mmhg mm_hg millimeter_mercury",
        "inch_Hg": "inhg in_hg inch_mercury",
        "percent": "%",
        "degree": "°",
    }
)
DEFINITIONS = [
    # pint's own acre is the retired US survey acre, and its decade is a logarithm.
    "international_acre = 43560 * foot ** 2",
    "ten_years = 10 * year",
    "newton_meter = newton * meter",
    "hundred_kilometer = 100 * kilometer",
    "mile_per_gallon = mile / gallon",
    "mile_per_imperial_gallon = mile / imperial_gallon",
    "imperial_tablespoon = 15 * milliliter",
    "imperial_teaspoon = 5 * milliliter",
    "metric_cup = 250 * milliliter",
    "bit_per_second = bit / second",
    "byte_per_second = byte / second",
]
# The units that differ by country: what to call the US one, and which is the imperial one.
US_MEASURES = {
    "gallon": ("US gallon", "imperial_gallon"),
    "quart": ("US quart", "imperial_quart"),
    "pint": ("US pint", "imperial_pint"),
    "cup": ("US cup", "imperial_cup"),
    "gill": ("US gill", "imperial_gill"),
    "fluid_ounce": ("US fluid ounce", "imperial_fluid_ounce"),
    "tablespoon": ("US tablespoon", "imperial_tablespoon"),
    "teaspoon": ("US teaspoon", "imperial_teaspoon"),
    "bushel": ("US bushel", "imperial_bushel"),
    "ton": ("US short ton", "long_ton"),
    "hundredweight": ("US hundredweight", "long_hundredweight"),
    "mile_per_gallon": ("mile per US gallon", "mile_per_imperial_gallon"),
}
SPOKEN = {
    "degree_Celsius": "°C",
    "degree_Fahrenheit": "°F",
    "degree_Rankine": "°R",
    "international_acre": "acre",
    "ten_years": "decade",
    "force_pound": "pound-force",
    "pound_force_per_square_inch": "psi",
    "hundred_kilometer": "100 kilometers",
    "millimeter_Hg": "mmHg",
    "inch_Hg": "inHg",
    "revolutions_per_minute": "rpm",
    "imperial_tablespoon": "UK tablespoon",
    "imperial_teaspoon": "UK teaspoon",
} | {unit: name for unit, (name, _) in US_MEASURES.items()}
NOTES = {
    "calorie": "A food Calorie is 1000 of these calories.",
    "month": "An average month is used.",
    "year": "A year counts as 365.25 days.",
}

DATA_SIZE = re.compile(r"([kmgtp]i?)?(b|bits?|bytes?)(ps)?", re.IGNORECASE)
DATA_PREFIXES = {"": "", "k": "kilo", "m": "mega", "g": "giga", "t": "tera", "p": "peta"} | {
    "ki": "kibi",
    "mi": "mebi",
    "gi": "gibi",
    "ti": "tebi",
    "pi": "pebi",
}


def data_units(word: str) -> list[str]:
    """Mb is megabits and MB megabytes. All in lower case, sizes are bytes and speeds are bits."""
    match = DATA_SIZE.fullmatch(word)
    if not match:
        return []
    prefix, unit, per_second = match.groups("")
    if len(unit) > 1:
        is_bits = unit.lower().startswith("bit")
    elif per_second:
        is_bits = unit == "b" or word.isupper()
    else:
        is_bits = unit == "b" and not prefix.islower()
    name = DATA_PREFIXES[prefix.lower()] + ("bit" if is_bits else "byte")
    if per_second:
        return [f"{name}_per_second"]
    return [name, "millibar"] if word == "mb" else [name]
