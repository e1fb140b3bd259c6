from contextlib import suppress
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tools import ToolContext, ToolError
from tools.builtin.clock import get_current_time, time_in
from tools.builtin.places import table, zones

SUMMER = datetime(2026, 7, 1, 12, tzinfo=UTC)
WINTER = datetime(2026, 1, 1, 12, tzinfo=UTC)


def at(place, now=SUMMER):
    return time_in(place, now, ZoneInfo("Pacific/Auckland"))


def test_the_answer_is_one_sentence():
    expected = "It is 2:00 PM on Wednesday, July 1, 2026 in Illzach, France (UTC+02:00)."
    assert at("Illzach, France") == expected


@pytest.mark.parametrize(
    ("place", "clock", "label"),
    [
        ("Paris", "2:00 PM", "Paris, France"),
        ("Paris, Texas", "7:00 AM", "Paris, Texas, United States"),
        ("paris tx usa", "7:00 AM", "Paris, Texas, United States"),
        ("Portland OR", "5:00 AM", "Portland, Oregon, United States"),
        ("Portland (Maine)", "8:00 AM", "Portland, Maine, United States"),
        ("London, ON", "8:00 AM", "London, Ontario, Canada"),
        ("London, U.K.", "1:00 PM", "London, United Kingdom"),
        ("Washington, D.C.", "8:00 AM", "Washington, District of Columbia, United States"),
        ("Washington State", "5:00 AM", "Seattle, Washington, United States"),
        ("Saint Louis, MO", "7:00 AM", "St. Louis, Missouri, United States"),
        ("sao paulo", "9:00 AM", "São Paulo, Brazil"),
        ("München", "2:00 PM", "Munich, Germany"),
        ("Munich, Bavaria", "2:00 PM", "Munich, Germany"),
        ("Europe/Munich", "2:00 PM", "Munich, Germany"),
        ("東京", "9:00 PM", "Tokyo, Japan"),
        ("Москва", "3:00 PM", "Moscow, Russia"),
        ("Seoul, Korea", "9:00 PM", "Seoul, South Korea"),
        ("Kiev", "3:00 PM", "Kyiv, Ukraine"),
        ("Bombay", "5:30 PM", "Mumbai, India"),
        ("Hallstadt", "2:00 PM", "Hallstadt, Germany"),
        ("Japan", "9:00 PM", "Tokyo, Japan"),
        ("Bali", "8:00 PM", "Denpasar, Bali, Indonesia"),
        ("Goa", "5:30 PM", "Mormugao, Goa, India"),
        ("Wyoming", "6:00 AM", "Cheyenne, Wyoming, United States"),
        ("NYC", "8:00 AM", "New York City, New York, United States"),
        ("New York", "8:00 AM", "New York City, New York, United States"),
        ("Tokyo time", "9:00 PM", "Tokyo, Japan"),
        ("asia/tokyo", "9:00 PM", "Asia/Tokyo"),
        ("UTC", "12:00 PM", "UTC"),
        ("UTC+5:30", "5:30 PM", "UTC+05:30"),
        ("GMT+5.75", "5:45 PM", "UTC+05:45"),
        ("gmt −0330", "8:30 AM", "UTC-03:30"),
        ("EST", "8:00 AM", "US Eastern Time"),
        ("Pacific Standard Time", "5:00 AM", "US Pacific Time"),
    ],
)
def test_a_place_is_found_as_people_write_it(place, clock, label):
    assert at(place).startswith(f"It is {clock} on Wednesday, July 1, 2026 in {label}")


def test_summer_time_is_followed():
    assert at("EST", WINTER).startswith("It is 7:00 AM")


@pytest.mark.parametrize("place", ["", " ", "here", "local time", "user's location"])
def test_no_place_means_the_users_own_zone(place):
    expected = "It is 12:00 AM on Thursday, July 2, 2026 in the user's time zone (UTC+12:00)."
    assert at(place) == expected


def test_the_tool_reads_the_real_clock_in_the_contexts_zone():
    zone = ZoneInfo("Asia/Kathmandu")
    before = time_in("", datetime.now(UTC), zone)
    answer = get_current_time(ToolContext(None, zone))
    assert answer in (before, time_in("", datetime.now(UTC), zone))


def test_an_ambiguous_name_says_which_place_it_took_and_names_another():
    assert at("Portland").endswith(
        "in Portland, Oregon, United States (UTC-07:00). "
        "Another place of that name is Portland, Maine, United States."
    )


def test_only_a_country_with_several_zones_says_so():
    assert at("USA").endswith("Other parts of USA have a different time.")
    assert "Other parts" not in at("India") + at("Germany")


@pytest.mark.parametrize(
    ("place", "message"),
    [
        ("Paris, Germany", "closest name is Paris, France"),
        ("Paris, Narnia", "closest name is Paris, France"),
        ("Paris, Narnia, USA", "closest name is Paris, Texas"),
        ("Asia/Paris", "closest name is Paris, France"),
        ("Xyzzyville", 'No place called "Xyzzyville"'),
        ("???", "No place called"),
        ("../../etc/passwd", "No place called"),
        ("UTC+25", "not a time zone"),
        ("a " * 5000, "too long"),
    ],
)
def test_a_place_that_does_not_match_is_refused(place, message):
    with pytest.raises(ToolError, match=message):
        at(place)


def test_every_zone_in_the_tables_exists():
    keys = {area.zone for area in table.index().areas} | {key for _, key, _ in zones.REGIONS}
    assert all(ZoneInfo(key) for key in keys)


def test_names_at_the_edges_of_blocks_are_found():
    assert all(table.places_called(key) for key in table.index().first_keys)


@given(st.text(max_size=20))
def test_any_text_gets_a_time_or_a_clear_error(text):
    with suppress(ToolError):
        assert at(text).startswith("It is ")
