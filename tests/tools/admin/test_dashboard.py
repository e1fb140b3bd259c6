import html
import re
from datetime import date, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from django.utils import timezone
from hypothesis import given
from hypothesis import strategies as st

from tools.admin.dashboard.figures import MOST_PERIODS, Period, Spread, periods

DASHBOARD = "/admin/tools/dashboard/"


@pytest.fixture
def week(log_call):
    for n in range(1, 21):
        status = {1: "failed", 2: "invalid", 3: "declined"}.get(n, "succeeded")
        repairs = "Renamed." if n > 15 else ""
        log_call(duration_ms=n * 10.1, prompt_tokens=n * 100, status=status, repairs=repairs)
    log_call(tool_name="<i>x", model="", created_at=timezone.now() - timedelta(6))
    log_call(tool_name="old", created_at=timezone.now() - timedelta(7))


def test_the_figures_are_of_the_last_seven_days_unless_asked(admin_client, week, text):
    response = admin_client.get(DASHBOARD)
    assert "calculate 20 10% 25% 101 ms 192 ms 1,000 1,900 <i>x 1 0% 0% – – – –" in text(response)
    assert response.context["total"]["calls"].value == 21
    assert not re.search(r"<i>|style=|<style", response.text)
    longer = admin_client.get(DASHBOARD, {"since": "2020-01-01", "tool_name": "old"})
    assert longer.context["total"]["calls"].value == 1


def test_each_figure_links_to_just_its_calls(admin_client, week):
    def behind(figure):
        assert html.escape(figure.url) in response.text
        return admin_client.get(figure.url).context["cl"].result_count

    response = admin_client.get(DASHBOARD)
    total, (_, models, _) = response.context["total"], response.context["tables"]
    counts = {"calls": 21, "failed": 2, "repaired": 5, "ms_p50": 11, "ms_p95": 2, "tokens_p95": 2}
    assert {key: behind(total[key]) for key in counts} == counts
    assert [behind(row["figures"]["calls"]) for row in models["rows"]] == [20, 1]
    bars = response.context["charts"][0].series[0].figures
    assert [bar.value for bar in bars] == list(map(behind, bars)) == [1, 0, 0, 0, 0, 0, 20]


def test_days_are_those_of_the_servers_time_zone(admin_client, log_call, settings):
    settings.TIME_ZONE = "Asia/Seoul"
    log_call(created_at=datetime(2030, 1, 2, tzinfo=ZoneInfo("Asia/Seoul")))
    charts = admin_client.get(DASHBOARD, {"until": "2030-01-02"}).context["charts"]
    assert [bar.value for bar in charts[0].series[0].figures][-2:] == [0, 1]


@pytest.mark.parametrize(
    ("query", "words"),
    [
        ({"since": "soon"}, "From: Enter a valid date."),
        ({"until": "0001-01-01"}, "To: Ensure this value"),
        ({"since": "2030-01-02", "until": "2030-01-01"}, "The first day is after the last."),
        ({"username": "eve"}, "No calls from"),
    ],
)
def test_a_scope_with_nothing_in_it_says_why(admin_client, text, query, words):
    assert words in text(admin_client.get(DASHBOARD, query))


def test_a_reviewer_gets_the_log_and_the_dashboard_alone(staff):
    [app] = staff("view_toolcall").get("/admin/").context["app_list"]
    assert [model["name"] for model in app["models"]] == ["Calls", "Dashboard"]
    assert staff("change_catalogtool").get(DASHBOARD).status_code == 403


def test_more_calls_and_names_take_no_more_queries(log_call, queries):
    log_call()
    few = queries(DASHBOARD)
    for n in range(30):
        log_call(username=f"user{n}", tool_name=f"tool{n}")
    assert len(queries(DASHBOARD)) == len(few)


@given(st.integers(0, 20_000))
def test_periods_cover_a_span_exactly_and_fit_a_chart(days):
    span = Period(date(2020, 1, 1), date(2020, 1, 1) + timedelta(days))
    found = periods(span)
    starts = [span.since, *(period.until + timedelta(1) for period in found)]
    assert starts == [*(period.since for period in found), span.until + timedelta(1)]
    assert len(found) <= MOST_PERIODS


def test_percentiles_are_by_nearest_rank():
    assert Spread.of(range(100, 0, -1)) == Spread(50, 95)
    assert (Spread.of([7]), Spread.of([])) == (Spread(7, 7), Spread(None, None))
