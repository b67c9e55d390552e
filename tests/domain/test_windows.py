from datetime import UTC, datetime, timedelta
from itertools import pairwise
from zoneinfo import ZoneInfo

import pytest

from monitoring.domain.errors import InputError
from monitoring.domain.windows import Grid, Span, in_utc


def local_span(first_day, last_day, zone):
    return Span(*(in_utc(datetime.fromisoformat(day), ZoneInfo(zone)) for day in (first_day, last_day)))


@pytest.mark.parametrize(
    ("day", "after", "hours"), [("2026-03-29", "2026-03-30", 23), ("2026-10-25", "2026-10-26", 25)]
)
def test_a_day_with_a_clock_change_has_no_gap_and_no_overlap(day, after, hours):
    windows = Grid(timedelta(hours=1)).windows(local_span(day, after, "Europe/Rome"))

    assert len(windows) == hours
    assert all(earlier.end == later.start for earlier, later in pairwise(windows))


@pytest.mark.parametrize("zone", ["Asia/Tokyo", "America/Los_Angeles"])
def test_local_dates_name_the_daily_windows_of_the_same_dates(zone):
    windows = Grid(timedelta(days=1)).windows(local_span("2026-02-02", "2026-02-04", zone))

    assert [window.start for window in windows] == [datetime(2026, 2, day, tzinfo=UTC) for day in (2, 3)]


def test_a_period_without_length_is_an_error():
    with pytest.raises(InputError, match="must end after it starts"):
        local_span("2026-02-02", "2026-02-02", "UTC")
