"""A stand-in for Open-Meteo and wttr.in on loopback. It has the same weather everywhere.

with WeatherStandIn() as weather:
    CatalogTool.objects.filter(name="get_current_weather").update(settings=weather.settings)

By hand: python -m tests.support.weather_stand_in [PORT]
"""

import json
import re
import sys
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler
from urllib.parse import parse_qsl, urlsplit
from zoneinfo import ZoneInfo

from tests.support.loopback import LoopbackServer


class WeatherStandIn(LoopbackServer):
    def __init__(self, port=0):
        super().__init__(("127.0.0.1", port), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.settings = {"open_meteo_url": f"{self.url}/v1/forecast", "wttr_url": self.url}
        """The weather row's settings that point it here."""
        self.current = {
            "temperature_2m": 7.6,
            "apparent_temperature": 5.2,
            "relative_humidity_2m": 81,
            "wind_speed_10m": 14.4,
            "weather_code": 61,
        }
        self.daily = {
            "weather_code": [63, 2, 0, 73],
            "temperature_2m_min": [4.1, 2.8, -0.3, -3.9],
            "temperature_2m_max": [10.3, 11.9, 9.0, 1.2],
            "precipitation_probability_max": [85, 10, 0, 60],
        }
        self.failure = None
        """A status and a body to send in place of any forecast."""
        self.requests = []
        """Each request's path and query."""

    def answer(self, path, query):
        self.requests.append((path, query))
        if self.failure:
            return self.failure
        if path == "/v1/forecast":
            try:
                return 200, self.open_meteo(query)
            except (KeyError, ValueError) as error:
                return 400, {"error": True, "reason": f"Invalid or missing value {error}"}
        position = re.fullmatch(r"/-?[\d.]+,(-?[\d.]+)", path)
        if position and query.get("format") == "j1":
            return 200, self.wttr(float(position[1]))
        return 500, "Unknown location"

    def open_meteo(self, query):
        latitude, longitude = float(query["latitude"]), float(query["longitude"])
        now = local_time(query.get("timezone", "GMT"), longitude)
        days = range(int(query.get("forecast_days", 7)))
        current = {name: self.current[name] for name in query["current"].split(",")}
        daily = {
            name: [self.daily[name][day % 4] for day in days] for name in query["daily"].split(",")
        }
        dates = [f"{now + timedelta(days=day):%Y-%m-%d}" for day in days]
        return {
            "latitude": latitude,
            "longitude": longitude,
            "current": {"time": f"{now:%Y-%m-%dT%H:%M}", "interval": 900} | current,
            "daily": {"time": dates} | daily,
        }

    def wttr(self, longitude):
        """Its numbers are strings, and its days have eight three-hour steps."""
        now = local_time("auto", longitude)
        current = {
            "temp_C": f"{self.current['temperature_2m']:.0f}",
            "FeelsLikeC": f"{self.current['apparent_temperature']:.0f}",
            "humidity": str(self.current["relative_humidity_2m"]),
            "windspeedKmph": f"{self.current['wind_speed_10m']:.0f}",
            "weatherDesc": [{"value": "Light rain"}],
        }
        days = [
            {
                "date": f"{now + timedelta(days=day):%Y-%m-%d}",
                "mintempC": str(round(self.daily["temperature_2m_min"][day])),
                "maxtempC": str(round(self.daily["temperature_2m_max"][day])),
                "hourly": [
                    {
                        "time": str(step * 300),
                        "chanceofrain": str(self.daily["precipitation_probability_max"][day]),
                        "chanceofsnow": "0",
                        "weatherDesc": [{"value": sky}],
                    }
                    for step in range(8)
                ],
            }
            for day, sky in enumerate(["Moderate rain", "Partly Cloudy ", "Sunny"])
        ]
        area = {"areaName": [{"value": "Stand-in"}]}
        return {"current_condition": [current], "nearest_area": [area], "weather": days}


def local_time(zone, longitude):
    """With no map of zones here, "auto" is solar time."""
    if zone == "auto":
        return datetime.now(UTC) + timedelta(hours=longitude / 15)
    return datetime.now(ZoneInfo(zone))


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        address = urlsplit(self.path)
        status, body = self.server.answer(address.path, dict(parse_qsl(address.query)))
        is_text = isinstance(body, str)
        data = (body if is_text else json.dumps(body)).encode()
        self.send_response(status)
        self.send_header("Content-Type", "text/plain" if is_text else "application/json")
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)


if __name__ == "__main__":
    server = WeatherStandIn(*map(int, sys.argv[1:]))
    print("Settings for the weather tool:", json.dumps(server.settings), flush=True)
    server.serve_forever()
