from datetime import UTC, datetime, timedelta
from itertools import pairwise

import pendulum
import pytest
from airflow.serialization.encoders import coerce_to_core_timetable
from airflow.timetables.base import TimeRestriction

from monitoring.domain.errors import InputError
from monitoring.domain.settings.monitor import Monitor
from monitoring.domain.windows import Span
from monitoring.orchestration.schedules import timetable, window_of_run
from tests.support.stack_monitors import DAY, HOUR, settings


def at(text):
    return datetime.fromisoformat(text).replace(tzinfo=UTC)


def monitor_with(**changes):
    return Monitor.model_validate(settings(**changes))


def scheduled_runs(monitor, start, count):
    """As Airflow's scheduler would lay them out: when each fires, and its interval."""
    schedule, last = coerce_to_core_timetable(timetable(monitor)), None
    for _ in range(count):
        since = TimeRestriction(pendulum.instance(start), None, catchup=True)
        run = schedule.next_dagrun_info(last_automated_data_interval=last, restriction=since)
        last = run.data_interval
        yield at(run.run_after.isoformat()), Span(at(last.start.isoformat()), at(last.end.isoformat()))


@pytest.mark.parametrize("window", ["1m", "15m", "1h", "6h", "1d"])
@pytest.mark.parametrize("clock_change", ["2026-03-29T00:30", "2026-10-25T00:30"])
def test_scheduled_runs_get_whole_windows_with_no_gap_across_a_clock_change(window, clock_change):
    monitor = monitor_with(window=window, timezone="Europe/Rome", settle="30s")

    runs = list(scheduled_runs(monitor, at(clock_change) - monitor.window, 40))
    windows = [window_of_run(monitor, "scheduled", *run) for run in runs]

    assert windows == [interval for _, interval in runs]
    assert {window.length for window in windows} == {monitor.window}
    assert all(earlier.end == later.start for earlier, later in pairwise(windows))


def test_a_manual_run_without_a_date_takes_the_newest_settled_window():
    monitor = monitor_with(settle="5m")

    assert window_of_run(monitor, "manual", at("2026-02-02T10:04")).start == at("2026-02-02T08:00")
    assert window_of_run(monitor, "manual", at("2026-02-02T10:05")).start == at("2026-02-02T09:00")


def test_a_long_settle_delay_moves_scheduled_runs_back_but_not_backfills():
    monitor, nine = monitor_with(settle="130m"), Span(at("2026-02-02T09:00"), at("2026-02-02T10:00"))

    assert window_of_run(monitor, "scheduled", nine.end, nine).start == nine.start - 2 * HOUR
    assert window_of_run(monitor, "backfill", nine.end, nine) == nine


def test_an_interval_of_zero_length_is_an_error():
    with pytest.raises(InputError, match="must end after it starts"):
        window_of_run(monitor_with(), "scheduled", at("2026-02-02"), Span(at("2026-02-02"), at("2026-02-02")))


@pytest.mark.parametrize(
    ("deadline", "checked_at", "day"),
    [
        ("6h", "2026-02-02T06:00", "2026-02-02"),
        ("1d", "2026-02-03", "2026-02-02"),
        ("30h", "2026-02-02T06:00", "2026-02-01"),
    ],
)
def test_a_batch_and_its_deadline_stand_for_the_same_day(deadline, checked_at, day):
    monitor, landed = monitor_with(batch={"asset": "scores", "deadline": deadline}), at("2026-02-02T02:30")

    ((run_after, interval),) = scheduled_runs(monitor, landed, 1)

    assert run_after == at(checked_at)
    assert window_of_run(monitor, "asset_triggered", landed) == Span(at(day), at(day) + DAY)
    assert window_of_run(monitor, "scheduled", run_after, interval) == Span(at(day), at(day) + DAY)


def test_a_manual_run_never_judges_a_batch_that_may_still_be_loading():
    monitor = monitor_with(batch={"asset": "scores", "deadline": "6h"})

    assert window_of_run(monitor, "manual", at("2026-02-02T06:00") - timedelta(seconds=1)).start == at(
        "2026-02-01"
    )
