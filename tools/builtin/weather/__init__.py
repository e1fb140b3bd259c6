"""The weather now and in the next days."""

from datetime import datetime
from typing import Annotated, Literal
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo

from pydantic import BaseModel, BeforeValidator, Field, SecretStr

from tools import ToolContext, ToolError, tool
from tools.builtin.places import search, zones
from tools.builtin.weather.forecast import describe
from tools.signature import with_options

OPEN_METEO_URL = "https://api.open-meteo.com/v1/forecast"
WTTR_URL = "https://wttr.in"
HTTP_URL = r"^https?://[^\s/?#]+[^\s#]*$"

UNIT_SPELLINGS = {
    **dict.fromkeys(["c", "celsius", "celcius", "centigrade", "metric"], "celsius"),
    **dict.fromkeys(["f", "fahrenheit", "farenheit", "imperial", "us"], "fahrenheit"),
    "": None,
}


class WeatherSettings(BaseModel):
    service: Literal["open-meteo", "wttr.in"] = Field(
        "open-meteo", description="Where forecasts come from."
    )
    open_meteo_url: str = Field(
        OPEN_METEO_URL,
        pattern=HTTP_URL,
        description="Open-Meteo's forecast endpoint. Change it for a paid plan or your own server.",
    )
    open_meteo_key: SecretStr = Field(
        SecretStr(""), description="The API key of a paid Open-Meteo plan."
    )
    wttr_url: str = Field(
        WTTR_URL, pattern=HTTP_URL, description="The address of wttr.in, or of your own copy."
    )


def _unit_named(value: object) -> object:
    if not isinstance(value, str):
        return value
    return UNIT_SPELLINGS.get(value.lower().removeprefix("degrees").strip("° "), value)


Unit = Annotated[Literal["celsius", "fahrenheit"] | None, BeforeValidator(_unit_named)]


@with_options(for_everyone=True)
@tool(read_only=True, settings=WeatherSettings)
async def get_current_weather(context: ToolContext, city: str, unit: Unit = None) -> str:
    """Get the current weather and forecast for a city."""
    # Imported here, since it brings in the HTTP client.
    from tools.builtin.weather import services

    if search.means_here(city):
        raise ToolError("The user's location is not known. Ask them which city they mean.")
    match = search.find(city)
    settings: WeatherSettings = context.settings
    if settings.service == "wttr.in":
        forecast = await services.wttr(match.place, settings.wttr_url)
    else:
        url, key = settings.open_meteo_url, settings.open_meteo_key.get_secret_value()
        forecast = await services.open_meteo(match.place, url, key)
    is_american = context.timezone.key in zones.zones_of_country("US")
    fahrenheit = unit == "fahrenheit" if unit else is_american
    today = datetime.now(ZoneInfo(match.place.area.zone)).date()
    lines = describe(forecast, match.label, today, fahrenheit=fahrenheit)
    return "\n".join(filter(None, [*lines, match.note, forecast.credit]))


def privacy_notice(settings: WeatherSettings) -> str:
    """What the weather tool sends where, and on what terms, as plain text."""
    is_wttr = settings.service == "wttr.in"
    host = urlsplit(settings.wttr_url if is_wttr else settings.open_meteo_url).hostname or ""
    sent = "coordinates" if is_wttr else "coordinates and time zone"
    key = ", with your API key," if settings.open_meteo_key and not is_wttr else ""
    if host == urlsplit(OPEN_METEO_URL).hostname:
        terms = (
            "Open-Meteo's free service is for non-commercial use, under 10,000 calls a day. It "
            "may keep addresses and coordinates in its logs for 90 days, and its data is licensed "
            "CC BY 4.0. See open-meteo.com/en/terms."
        )
    elif host.endswith(".open-meteo.com"):
        terms = "The terms of your Open-Meteo plan apply. See open-meteo.com/en/terms."
    else:
        terms = "The terms of whoever runs that server apply."
    return (
        "The weather tool looks a place's name up on this server, then sends the town's "
        f"{sent}{key} to {host}, which also sees this server's IP address. The name itself, "
        f"the chat and who asked are not sent. {terms}"
    )
