from datetime import date, datetime, timedelta, timezone

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cds_service.chart.dates import add_years, parse_instant, parse_instants, parse_when, years_between

days = st.dates(date(1900, 1, 1), date(2100, 1, 1))


def test_age_is_completed_years_plus_the_fraction_of_this_one():
    assert years_between(date(1980, 6, 15), date(2024, 6, 15)) == 44
    assert years_between(date(1980, 6, 15), date(2024, 6, 14)) == 43 + 365 / 366
    assert years_between(date(2000, 2, 29), date(2021, 2, 28)) == 21


@given(days, days)
def test_an_age_leads_back_to_its_date(born, day):
    assert add_years(born, years_between(born, day)) == day


@pytest.mark.parametrize("text", ["", "2024-13", "2024-02-30", "20240615", "0001-01-01T00:00+14:00", "June", 2024])
def test_what_is_no_date(text):
    assert parse_when(text) is None


zones = st.builds(timezone, st.integers(-48, 56).map(lambda quarters: timedelta(minutes=15 * quarters)))
times = st.datetimes(datetime(1900, 1, 1), datetime(2100, 1, 1), timezones=zones).map(datetime.isoformat)
ODD = [None, 7, "", "2024-06", "2024-06-15", "2024-06-15T10:00:00", "2024-06-15t10:00:00z", "2024-06-31T10:00:00Z"]
ODD += ["0001-01-01T00:00:00Z", "9999-12-31T23:59:59Z", "20240615T100000Z", "2024-06-15T23:59:59.9999999Z"]


@pytest.mark.parametrize("odd", [[], *([text] for text in ODD)], ids=str)
@settings(max_examples=3)
@given(st.lists(times, min_size=40, max_size=40))
def test_a_long_series_is_dated_as_each_result_would_be_alone(odd, usual):
    assert parse_instants(usual + odd) == [parse_instant(text) for text in usual + odd]
