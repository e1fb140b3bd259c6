"""The GeoNames table: sorted rows in compressed blocks, so that a look-up unpacks only one.

The archive holds `index.json` (see `Index`) and the numbered blocks. A block is a JSON list of
columns, which compress better than rows: key, name (empty when it is the key in title case), area,
latitude, longitude, weight and kind. The rows of one key are in one block, likeliest first.
"""

import bisect
import json
import re
import unicodedata
import zipfile
from dataclasses import dataclass
from enum import StrEnum
from functools import cache
from pathlib import Path
from typing import NamedTuple

PATH = Path(__file__).with_name("geonames.zip")

LETTERS = str.maketrans(
    {"ø": "o", "ł": "l", "đ": "d", "ð": "d", "ı": "i", "ħ": "h", "ə": "a", "æ": "ae", "œ": "oe"}
    | {"þ": "th", "&": " and "}
    | dict.fromkeys("'’‘ʻʼʾʿ`")
)
SHORT_WORDS = {"saint": "st", "sankt": "st", "sainte": "ste", "mount": "mt", "fort": "ft"}


class Kind(StrEnum):
    """What a key names. A region stands for its largest town, and a country for its capital."""

    TOWN = ""
    REGION = "r"
    COUNTRY = "c"


class Area(NamedTuple):
    """The part of one region that is in one time zone."""

    country_code: str
    country: str
    region: str
    zone: str
    region_keys: str
    """Other keys of the region, between bars."""


@dataclass(frozen=True)
class Place:
    town: str
    area: Area
    latitude: float
    longitude: float
    weight: int
    """How likely the key is to mean this place. One more is twice as likely."""
    kind: Kind


class Index(NamedTuple):
    first_keys: list[str]
    areas: list[Area]
    country_keys: dict[str, list[str]]


def key_of(name: str) -> str:
    """A name without its case, accents and punctuation."""
    text = unicodedata.normalize("NFKD", name.casefold()).translate(LETTERS)
    text = re.sub(r"[\u0300-\u036f]|(?<=\b\w)\.(?=\w\b)", "", text)
    # Not \w, which leaves out the vowel signs of Indian scripts.
    words = "".join(c if unicodedata.category(c)[0] in "LMN" else " " for c in text).split()
    return " ".join(SHORT_WORDS.get(word, word) for word in words).removeprefix("the ")


@cache
def index() -> Index:
    with zipfile.ZipFile(PATH) as archive:
        first_keys, areas, country_keys = json.loads(archive.read("index.json"))
    return Index(first_keys, [Area(*area) for area in areas], country_keys)


def places_called(key: str) -> list[Place]:
    first_keys, areas, _ = index()
    with zipfile.ZipFile(PATH) as archive:
        block = archive.read(str(max(bisect.bisect_right(first_keys, key) - 1, 0)))
    keys, *columns = json.loads(block)
    span = slice(bisect.bisect_left(keys, key), bisect.bisect_right(keys, key))
    rows = zip(*(column[span] for column in columns), strict=True)
    return [
        Place(name or key.title(), areas[area], y / 100, x / 100, weight, Kind(kind))
        for name, area, y, x, weight, kind in rows
    ]
