from datetime import datetime

import pytest

from monitoring.domain.errors import InputError, RefusedError
from monitoring.domain.windows import Span
from monitoring.policy.schedule import due_windows, require_over, stale_at, window_starting
from tests.support.spine import at, shop_monitor, window

time = datetime.fromisoformat


def test_time_without_a_zone_is_the_monitors():
    assert window_starting(shop_monitor(timezone="Europe/Rome"), time("2026-03-02T06:00")) == window(5)


@pytest.mark.parametrize("zone", ["UTC", "Europe/Rome", "America/Los_Angeles"])
def test_date_alone_names_a_daily_window(zone):
    assert window_starting(shop_monitor(timezone=zone, window="1d"), time("2026-03-02")) == Span(
        at(0), at(24)
    )


def test_time_off_the_grid_names_the_nearest_windows():
    with pytest.raises(InputError, match=r"nearest start at 2026-03-02T05:00.* and 2026-03-02T06:00"):
        window_starting(shop_monitor(), at(5.5))


def test_window_must_be_over_and_settled():
    require_over(shop_monitor(), window(0), at(1.25))

    with pytest.raises(RefusedError, match="not over and settled until 2026-03-02T01:30"):
        require_over(shop_monitor(settle="30m"), window(0), at(1.25))


def test_due_windows_run_from_the_start_or_from_where_measuring_stopped():
    assert due_windows(shop_monitor(), None, window(2)) == [window(0), window(1), window(2)]
    assert due_windows(shop_monitor(), at(2), window(2)) == [window(2)]
    assert due_windows(shop_monitor(), at(3), window(2)) == []
    assert due_windows(shop_monitor(), None, window(-1)) == []
    assert due_windows(shop_monitor(start_at=None), None, window(2)) == [window(2)]


def test_longer_windows_do_not_overlap_the_old_ones():
    assert due_windows(shop_monitor(window="6h"), at(2), Span(at(6), at(12))) == [Span(at(6), at(12))]


def test_catch_up_past_the_limit_is_refused():
    with pytest.raises(InputError, match="limit of 100,000"):
        due_windows(shop_monitor(), None, window(200_000))


def test_batch_is_overdue_by_its_deadline_and_not_by_the_clock():
    assert stale_at(shop_monitor(settle="30m"), at(0)) == at(2.5)
    assert stale_at(shop_monitor(batch={"asset": "scores", "deadline": "30h"}), at(0)) == at(31)
