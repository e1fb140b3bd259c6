"""Open-Meteo and wttr.in. Each is sent coordinates, and never a word from the chat."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from datetime import date
from typing import Annotated

from django.core.cache.backends.locmem import LocMemCache
from pydantic import AliasPath, BaseModel, Field, FiniteFloat

from tools import outbound
from tools.builtin.places.table import Place
from tools.builtin.weather.forecast import Day, Forecast
from tools.definition import ToolError

DAYS = 4
CACHE_SECONDS = 600

WMO_CODES = {
    0: "clear",
    1: "mostly clear",
    2: "partly cloudy",
    3: "overcast",
    45: "fog",
    48: "freezing fog",
    51: "light drizzle",
    53: "drizzle",
    55: "heavy drizzle",
    56: "light freezing drizzle",
    57: "heavy freezing drizzle",
    61: "light rain",
    63: "rain",
    65: "heavy rain",
    66: "light freezing rain",
    67: "heavy freezing rain",
    71: "light snow",
    73: "snow",
    75: "heavy snow",
    77: "snow grains",
    80: "light rain showers",
    81: "rain showers",
    82: "violent rain showers",
    85: "light snow showers",
    86: "heavy snow showers",
    95: "thunderstorm",
    96: "thunderstorm with hail",
    99: "thunderstorm with heavy hail",
}

Reading = FiniteFloat | None
Words = Annotated[str, Field(max_length=100)]

_recent = LocMemCache("weather", {"TIMEOUT": CACHE_SECONDS})


class _MeteoNow(BaseModel):
    temperature_2m: FiniteFloat
    apparent_temperature: Reading
    relative_humidity_2m: Reading
    wind_speed_10m: Reading
    weather_code: int | None


class _MeteoDays(BaseModel):
    time: list[date]
    weather_code: list[int | None]
    temperature_2m_min: list[Reading]
    temperature_2m_max: list[Reading]
    precipitation_probability_max: list[Reading]


class _Meteo(BaseModel):
    current: _MeteoNow
    daily: _MeteoDays


class _MeteoError(BaseModel):
    reason: str


class _WttrSky(BaseModel):
    sky: Words = Field("", validation_alias=AliasPath("weatherDesc", 0, "value"))

    @property
    def words(self) -> str:
        return self.sky.strip().lower()


class _WttrNow(_WttrSky):
    temp_C: FiniteFloat
    FeelsLikeC: Reading = None
    humidity: Reading = None
    windspeedKmph: Reading = None


class _WttrHour(_WttrSky):
    chanceofrain: FiniteFloat = 0
    chanceofsnow: FiniteFloat = 0


class _WttrDay(BaseModel):
    date: date
    mintempC: Reading
    maxtempC: Reading
    hourly: list[_WttrHour] = Field(min_length=1)


class _Wttr(BaseModel):
    now: _WttrNow = Field(validation_alias=AliasPath("current_condition", 0))
    area: Words = Field("", validation_alias=AliasPath("nearest_area", 0, "areaName", 0, "value"))
    weather: list[_WttrDay]


async def open_meteo(place: Place, url: str, key: str) -> Forecast:
    query = {
        "latitude": str(place.latitude),
        "longitude": str(place.longitude),
        "current": ",".join(_MeteoNow.model_fields),
        "daily": ",".join(name for name in _MeteoDays.model_fields if name != "time"),
        "timezone": place.area.zone,
        "forecast_days": str(DAYS),
    }
    return await _fetch("Open-Meteo", url, query | ({"apikey": key} if key else {}), _read_meteo)


async def wttr(place: Place, url: str) -> Forecast:
    address = f"{url.rstrip('/')}/{place.latitude},{place.longitude}"
    return await _fetch("wttr.in", address, {"format": "j1"}, _read_wttr)


async def _fetch(
    name: str, url: str, query: dict[str, str], read: Callable[[bytes], Forecast]
) -> Forecast:
    service = f"The weather service ({name})"
    key = hashlib.sha256(repr((url, query)).encode()).hexdigest()
    forecast: Forecast | None = _recent.get(key)
    if forecast:
        return forecast
    reply = await outbound.get(url, query=query, service=service)
    if reply.status == 429:
        raise ToolError(f"{service} has had too many requests. Try again later.")
    if reply.status != 200:
        reason = ""
        with suppress(ValueError):
            reason = _MeteoError.model_validate_json(reply.body).reason
        if "apikey" in query:
            reason = reason.replace(query["apikey"], "…")
        raise ToolError(f"{service} failed with HTTP {reply.status}. {reason[:200]}".strip())
    try:
        forecast = read(reply.body)
    except ValueError:
        raise ToolError(f"{service} sent a reply that is not a forecast.") from None
    _recent.set(key, forecast)
    return forecast


def _sky(code: int | None) -> str | None:
    return None if code is None else WMO_CODES.get(code)


def _read_meteo(body: bytes) -> Forecast:
    reply = _Meteo.model_validate_json(body)
    now, daily = reply.current, reply.daily
    columns = zip(
        daily.time,
        map(_sky, daily.weather_code),
        daily.temperature_2m_min,
        daily.temperature_2m_max,
        daily.precipitation_probability_max,
        strict=True,
    )
    return Forecast(
        sky=_sky(now.weather_code),
        temperature=now.temperature_2m,
        feels_like=now.apparent_temperature,
        humidity=now.relative_humidity_2m,
        wind=now.wind_speed_10m,
        days=[Day(*column) for column in columns][:DAYS],
        credit="Weather data by Open-Meteo.com (CC BY 4.0).",
    )


def _read_wttr(body: bytes) -> Forecast:
    reply = _Wttr.model_validate_json(body)
    days = []
    for day in reply.weather[:DAYS]:
        midday = day.hourly[len(day.hourly) // 2]
        chance = max(max(hour.chanceofrain, hour.chanceofsnow) for hour in day.hourly)
        days.append(Day(day.date, midday.words, day.mintempC, day.maxtempC, chance))
    return Forecast(
        sky=reply.now.words,
        temperature=reply.now.temp_C,
        feels_like=reply.now.FeelsLikeC,
        humidity=reply.now.humidity,
        wind=reply.now.windspeedKmph,
        days=days,
        credit=f"Weather data by wttr.in{f', for {reply.area}' if reply.area else ''}.",
    )
