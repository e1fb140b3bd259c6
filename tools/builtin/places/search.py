"""From what someone wrote, such as "Portland OR", to one place."""

from dataclasses import dataclass

from tools.builtin.places.table import Area, Kind, Place, index, key_of, places_called
from tools.builtin.places.zones import zones_of_country
from tools.definition import ToolError

MAX_LENGTH = 200
MAX_WORDS = 16
# A namesake is worth a mention when it is at least an eighth as likely.
RIVAL_WEIGHT = 3
# Where an address usually names the state or province.
REGION_IS_CUSTOMARY = {"US", "CA", "AU"}
REGION_WORDS = {"state", "province", "prefecture", "region", "oblast"}
FILLERS = {"in", "of", "the", "city"} | REGION_WORDS
HERE = {"", "here", "local", "now", "current", "none", "null", "unknown"} | {
    f"{whose} {what}"
    for whose in ("my", "your", "current", "my current", "user", "users")
    for what in ("location", "city")
}


@dataclass(frozen=True)
class Match:
    place: Place
    label: str
    rival: str | None
    """The label of another place that may have been meant."""

    @property
    def note(self) -> str:
        return f"Another place of that name is {self.rival}." if self.rival else ""


def means_here(text: str) -> bool:
    return " ".join(text.lower().replace("'", "").replace("_", " ").split()) in HERE


def find(text: str) -> Match:
    """Every word counts: what follows the name must be its region, country or continent."""
    # Models make up zone names such as Europe/Munich.
    words = key_of(" ".join(reversed(text[:MAX_LENGTH].split("/")))).split()
    if len(text) > MAX_LENGTH or len(words) > MAX_WORDS:
        raise ToolError("That is too long for a place. Give a town and its country.")
    suggestion = ""
    for length in range(len(words), 0, -1):
        namesakes = places_called(" ".join(words[:length]))
        fitting = [place for place in namesakes if _lies_in(place.area, words[length:])]
        if REGION_WORDS.intersection(words[length:]):
            fitting.sort(key=lambda place: place.kind is not Kind.REGION)
        if fitting:
            best, *others = fitting
            rivals = (_label(other, namesakes) for other in others if _is_rival(other, best))
            return Match(best, _label(best, namesakes), next(rivals, None))
        if namesakes and not suggestion:
            last = [place for place in namesakes if _lies_in(place.area, words[-1:])]
            suggestion = f"The closest name is {_label((last or namesakes)[0], namesakes)}."
    advice = suggestion or "Check the spelling, or give a larger town nearby."
    raise ToolError(f'No place called "{text.strip()}" is known. {advice}')


def zones_around(place: Place) -> set[str]:
    """The time zones of the whole region or country that was named."""
    if place.kind is Kind.TOWN:
        return {place.area.zone}
    zones = zones_of_country(place.area.country_code)
    if place.kind is Kind.COUNTRY:
        return zones
    region = place.area.country, place.area.region
    return zones & {area.zone for area in index().areas if (area.country, area.region) == region}


def _is_rival(other: Place, best: Place) -> bool:
    is_elsewhere = other.area.zone != best.area.zone or (
        other.kind is Kind.TOWN and other.area.region != best.area.region
    )
    return is_elsewhere and other.weight >= best.weight - RIVAL_WEIGHT


def _lies_in(area: Area, words: list[str]) -> bool:
    if not words:
        return True
    region = key_of(area.region)
    keys = {
        region,
        " ".join(word for word in region.split() if word not in FILLERS),
        *area.region_keys.split("|"),
        *index().country_keys[area.country_code],
        key_of(area.zone.partition("/")[0]),
        *FILLERS,
    }
    covered = {0}
    for end in range(1, len(words) + 1):
        if any(" ".join(words[start:end]) in keys for start in covered):
            covered.add(end)
    return len(words) in covered


def _label(place: Place, namesakes: list[Place]) -> str:
    area = place.area
    needs_region = (
        place.kind is Kind.REGION
        or area.country_code in REGION_IS_CUSTOMARY
        or any(
            other.area.country == area.country and _is_rival(other, place) for other in namesakes
        )
    )
    parts = [place.town, area.region if needs_region else "", area.country]
    return ", ".join(dict.fromkeys(filter(None, parts)))
