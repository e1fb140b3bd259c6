"""The time anywhere, with no network."""

from datetime import UTC, datetime, timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo

from tools import ToolContext, tool
from tools.builtin.places import search, zones
from tools.signature import with_options


@with_options(for_everyone=True)
@tool(read_only=True)
def get_current_time(context: ToolContext, city: str = "") -> str:
    """Get the current time and date in a city or time zone.

    Args:
        city: Leave out for the user's own time.
    """
    return time_in(city, datetime.now(UTC), context.timezone)


def time_in(place: str, now: datetime, own_zone: ZoneInfo) -> str:
    name = zones.without_suffix(place)
    if search.means_here(name):
        return _sentence(now, "the user's time zone", own_zone)
    if named := zones.zone_called(name):
        return _sentence(now, *named)
    match = search.find(name)
    sentences = [_sentence(now, match.label, ZoneInfo(match.place.area.zone)), match.note]
    around = map(ZoneInfo, search.zones_around(match.place))
    if len({now.astimezone(zone).utcoffset() for zone in around}) > 1:
        sentences.append(f"Other parts of {name} have a different time.")
    return " ".join(filter(None, sentences))


def _sentence(now: datetime, label: str, zone: tzinfo) -> str:
    local = now.astimezone(zone)
    # One clock only: given two, small models mix them into "15:04 PM".
    clock = f"{local.hour % 12 or 12}:{local:%M} {'AM' if local.hour < 12 else 'PM'}"
    offset = str(timezone(local.utcoffset() or timedelta()))
    where = label if label == offset else f"{label} ({offset})"
    return f"It is {clock} on {local:%A, %B} {local.day}, {local.year} in {where}."
