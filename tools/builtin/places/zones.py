"""Time zones by their own names: Asia/Tokyo, UTC+5:30, EST, Pacific Time."""

import re
from datetime import UTC, timedelta, timezone, tzinfo
from functools import cache
from importlib.resources import files
from zoneinfo import ZoneInfo

from tools.definition import ToolError

# People write EST all year round, so each abbreviation means its region's clock today.
REGIONS = [
    ("US Eastern Time", "America/New_York", "et|est|edt|eastern|us eastern"),
    ("US Central Time", "America/Chicago", "ct|cst|cdt|central|us central"),
    ("US Mountain Time", "America/Denver", "mt|mst|mdt|mountain|us mountain"),
    ("US Pacific Time", "America/Los_Angeles", "pt|pst|pdt|pacific|us pacific"),
    ("Alaska Time", "America/Anchorage", "akst|akdt"),
    ("Hawaii Time", "Pacific/Honolulu", "hst"),
    ("Canadian Atlantic Time", "America/Halifax", "ast|adt|atlantic"),
    ("Newfoundland Time", "America/St_Johns", "nst|ndt"),
    ("Brasília Time", "America/Sao_Paulo", "brt"),
    ("UK Time", "Europe/London", "bst|british"),
    ("Western European Time", "Europe/Lisbon", "wet|west|western european"),
    ("Central European Time", "Europe/Paris", "cet|cest|central european"),
    ("Eastern European Time", "Europe/Athens", "eet|eest|eastern european"),
    ("Moscow Time", "Europe/Moscow", "msk"),
    ("West Africa Time", "Africa/Lagos", "wat|west africa"),
    ("Central Africa Time", "Africa/Maputo", "cat|central africa"),
    ("East Africa Time", "Africa/Nairobi", "eat|east africa"),
    ("South Africa Time", "Africa/Johannesburg", "sast"),
    ("Gulf Time", "Asia/Dubai", "gst|gulf"),
    ("Pakistan Time", "Asia/Karachi", "pkt"),
    ("India Time", "Asia/Kolkata", "ist|indian"),
    ("Indochina Time", "Asia/Bangkok", "ict|indochina"),
    ("Western Indonesia Time", "Asia/Jakarta", "wib"),
    ("Singapore Time", "Asia/Singapore", "sgt"),
    ("Hong Kong Time", "Asia/Hong_Kong", "hkt"),
    ("Philippine Time", "Asia/Manila", "pht|philippine"),
    ("Japan Time", "Asia/Tokyo", "jst"),
    ("Korea Time", "Asia/Seoul", "kst|korean"),
    ("Perth Time", "Australia/Perth", "awst|australian western"),
    ("Adelaide Time", "Australia/Adelaide", "acst|acdt|australian central"),
    ("Sydney Time", "Australia/Sydney", "aet|aest|aedt|australian eastern"),
    ("New Zealand Time", "Pacific/Auckland", "nzst|nzdt"),
]
UNIVERSAL = {"utc", "gmt", "z", "zulu", "universal", "coordinated universal", "greenwich mean"}
OFFSET = re.compile(r"(?:utc|gmt)? ?([-+]) ?(\d{1,2})(?::?([0-5]\d)|\.(5|25|75))?")
SUFFIX = re.compile(
    r"(?:^| )(?:(?:standard|daylight(?: savings?)?|summer) )?time(?: ?zone)?$", re.I
)


def without_suffix(text: str) -> str:
    """Tokyo from "Tokyo time", and Japan from "Japan Standard Time"."""
    return SUFFIX.sub("", " ".join(text.split()))


def zone_called(text: str) -> tuple[str, tzinfo] | None:
    """The zone and a label for it, or None when the text does not name a zone."""
    name = text.lower().replace("−", "-").replace("–", "-")
    if name in UNIVERSAL:
        return "UTC", UTC
    if match := OFFSET.fullmatch(name):
        sign, hours, minutes, decimals = match.groups()
        offset = timedelta(hours=float(f"{hours}.{decimals or 0}"), minutes=int(minutes or 0))
        if offset > timedelta(hours=14):
            raise ToolError(f"{text} is not a time zone: none is over 14 hours from UTC.")
        fixed = timezone(-offset if sign == "-" else offset)
        return str(fixed), fixed
    for label, key, spellings in REGIONS:
        if name in spellings.split("|"):
            return label, ZoneInfo(key)
    found = _keys().get(name.replace(" ", "_")) if "/" in name else None
    return (found, ZoneInfo(found)) if found else None


def zones_of_country(code: str) -> set[str]:
    table = files("tzdata.zoneinfo").joinpath("zone.tab").read_text("utf-8")
    return {line.split("\t")[2] for line in table.splitlines() if line.startswith(f"{code}\t")}


@cache
def _keys() -> dict[str, str]:
    # zoneinfo.available_timezones() opens every zone's file.
    return {key.lower(): key for key in files("tzdata").joinpath("zones").read_text().split()}
