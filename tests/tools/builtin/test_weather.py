from datetime import date, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from pydantic import ValidationError

from tests.support.weather_stand_in import WeatherStandIn
from tools import ToolContext, ToolError
from tools.builtin.weather import WeatherSettings, get_current_weather, privacy_notice, services
from tools.builtin.weather.forecast import Day, Forecast, describe
from tools.definition import InvalidArguments
from tools.signature import tool_of


@pytest.fixture
def weather():
    # A port can come round again, and with it a cached address.
    services._recent.clear()
    with WeatherStandIn() as server:
        yield server


@pytest.fixture
def ask(weather):
    async def ask(city, zone="Europe/Paris", settings=None, **arguments):
        settings = WeatherSettings(**weather.settings | (settings or {}))
        arguments = tool_of(get_current_weather).bind({"city": city, **arguments})
        return await get_current_weather(ToolContext(None, ZoneInfo(zone), settings), **arguments)

    return ask


async def test_the_answer_has_now_the_next_days_and_the_credit(ask):
    today = datetime.now(ZoneInfo("Asia/Seoul"))
    assert (await ask("Seoul")).splitlines() == [
        "Now in Seoul, South Korea: 8°C, light rain, feels like 5°C, wind 14 km/h, humidity 81%.",
        "Today: rain, 4°C to 10°C, 85% chance of rain.",
        "Tomorrow: partly cloudy, 3°C to 12°C, 10% chance of rain.",
        f"{today + timedelta(days=2):%A}: clear, 0°C to 9°C, 0% chance of rain.",
        f"{today + timedelta(days=3):%A}: snow, -4°C to 1°C, 60% chance of snow.",
        "Weather data by Open-Meteo.com (CC BY 4.0).",
    ]


@pytest.mark.parametrize("unit", ["fahrenheit", "Fahrenheit", "F", "°F", "imperial"])
async def test_fahrenheit_comes_with_miles_an_hour(ask, unit):
    assert "46°F, light rain, feels like 41°F, wind 9 mph" in await ask("Seoul", unit=unit)


async def test_with_no_unit_the_users_zone_decides(ask):
    assert "46°F" in await ask("Seoul", zone="America/Chicago")
    assert "8°C" in await ask("Seoul", zone="America/Toronto", unit="")
    assert "8°C" in await ask("Seoul", zone="America/Chicago", unit="C")


async def test_another_unit_is_invalid(ask):
    with pytest.raises(InvalidArguments, match="'celsius' or 'fahrenheit'"):
        await ask("Seoul", unit="kelvin")


async def test_only_the_position_leaves_the_server(ask, weather):
    await ask("Illzach, France")
    [(_, query)] = weather.requests
    assert (query["latitude"], query["longitude"]) == ("47.77", "7.35")
    assert "illzach" not in str(weather.requests).lower()


async def test_wttr_is_used_when_the_row_says_so(ask, weather):
    answer = await ask("Illzach", settings={"service": "wttr.in"})
    assert weather.requests == [("/47.77,7.35", {"format": "j1"})]
    assert answer.startswith("Now in Illzach, France: 8°C, light rain, feels like 5°C")
    assert "partly cloudy, 3°C to 12°C, 10% chance of rain." in answer
    assert answer.endswith("Weather data by wttr.in, for Stand-in.")


async def test_a_forecast_is_cached_for_each_place(ask, weather):
    await ask("Seoul")
    await ask("서울", unit="fahrenheit")
    await ask("Oslo")
    assert len(weather.requests) == 2


@pytest.mark.parametrize("city", ["Xyzzyville", "Paris, Germany", "", "my location"])
async def test_an_unknown_place_sends_nothing(ask, weather, city):
    with pytest.raises(ToolError, match="known"):
        await ask(city)
    assert weather.requests == []


@pytest.mark.parametrize("service", ["open-meteo", "wttr.in"])
@pytest.mark.parametrize(
    ("failure", "message"),
    [
        ((429, {"error": True, "reason": "Limit exceeded"}), "too many requests"),
        ((400, {"error": True, "reason": "Bad latitude"}), "HTTP 400. Bad latitude"),
        ((500, "Unknown location"), r"HTTP 500\.$"),
        ((200, "<html>"), "not a forecast"),
        ((200, {"current": {}, "current_condition": []}), "not a forecast"),
    ],
)
async def test_a_failure_is_worded_and_not_cached(ask, weather, service, failure, message):
    weather.failure = failure
    with pytest.raises(ToolError, match=message):
        await ask("Seoul", settings={"service": service})
    weather.failure = None
    assert "8°C" in await ask("Seoul", settings={"service": service})


async def test_the_key_is_sent_but_never_shown(ask, weather):
    weather.failure = 400, {"error": True, "reason": "The key s3cret is invalid"}
    with pytest.raises(ToolError, match="The key … is invalid"):
        await ask("Seoul", settings={"open_meteo_key": "s3cret"})
    assert weather.requests[0][1]["apikey"] == "s3cret"


async def test_values_that_the_service_lacks_are_left_out(ask, weather):
    weather.current |= {"weather_code": 1234, "apparent_temperature": None}
    weather.daily["precipitation_probability_max"] = [None] * 4
    assert "8°C, wind 14 km/h, humidity 81%.\nToday: rain, 4°C to 10°C.\n" in await ask("Seoul")


def test_a_forecast_from_before_midnight_does_not_call_yesterday_today():
    days = [Day(date(2026, 7, 1), "fog", 1, 2, None), Day(date(2026, 7, 2), "clear", 3, 4, None)]
    forecast = Forecast(None, 2, None, None, None, days, "")
    lines = describe(forecast, "Oslo", date(2026, 7, 2), fahrenheit=False)
    assert lines == ["Now in Oslo: 2°C.", "Today: clear, 3°C to 4°C."]


def test_the_privacy_notice_follows_the_settings():
    default = privacy_notice(WeatherSettings())
    assert "coordinates and time zone to api.open-meteo.com" in default
    assert "non-commercial" in default
    wttr = privacy_notice(WeatherSettings(service="wttr.in", open_meteo_key="s3cret"))
    assert "coordinates to wttr.in" in wttr
    assert "Open-Meteo" not in wttr
    own = WeatherSettings(open_meteo_url="http://weather.test/v1/forecast", open_meteo_key="s3cret")
    assert "with your API key, to weather.test" in privacy_notice(own)


def test_an_address_that_is_not_http_is_not_a_valid_setting():
    with pytest.raises(ValidationError):
        WeatherSettings(wttr_url="wttr.in")
