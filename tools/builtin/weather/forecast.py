"""A forecast in metric units, and its wording."""

from dataclasses import dataclass
from datetime import date, timedelta


@dataclass(frozen=True)
class Day:
    date: date
    sky: str | None
    low: float | None
    high: float | None
    precipitation_chance: float | None


@dataclass(frozen=True)
class Forecast:
    sky: str | None
    temperature: float
    feels_like: float | None
    humidity: float | None
    wind: float | None
    days: list[Day]
    credit: str


def describe(forecast: Forecast, place: str, today: date, *, fahrenheit: bool) -> list[str]:
    """A line for now and one for each day. What the service lacks is left out."""

    def degrees(celsius: float) -> str:
        return f"{round(celsius * 1.8 + 32)}°F" if fahrenheit else f"{round(celsius)}°C"

    now = [degrees(forecast.temperature), forecast.sky]
    if forecast.feels_like is not None:
        now.append(f"feels like {degrees(forecast.feels_like)}")
    if (wind := forecast.wind) is not None:
        now.append(f"wind {wind / 1.609344:.0f} mph" if fahrenheit else f"wind {wind:.0f} km/h")
    if forecast.humidity is not None:
        now.append(f"humidity {forecast.humidity:.0f}%")
    lines = {f"Now in {place}": now}

    names = {today: "Today", today + timedelta(days=1): "Tomorrow"}
    for day in forecast.days:
        facts = [day.sky]
        if day.low is not None and day.high is not None:
            facts.append(f"{degrees(day.low)} to {degrees(day.high)}")
        if day.precipitation_chance is not None:
            falling = "snow" if "snow" in (day.sky or "") else "rain"
            facts.append(f"{day.precipitation_chance:.0f}% chance of {falling}")
        if day.date >= today and any(facts):
            lines[names.get(day.date, f"{day.date:%A}")] = facts
    return [f"{when}: {', '.join(filter(None, facts))}." for when, facts in lines.items()]
