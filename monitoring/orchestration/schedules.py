"""When a monitor's DAG runs, and which window each run stands for. Schedules are in UTC, like windows."""

import math
from datetime import datetime, timedelta

from airflow.sdk import Asset, AssetOrTimeSchedule, CronDataIntervalTimetable, CronTriggerTimetable

from monitoring.domain.errors import InputError
from monitoring.domain.settings.base import format_duration
from monitoring.domain.settings.monitor import DAY, HOUR, MINUTE, Monitor
from monitoring.domain.windows import Span


def timetable(monitor: Monitor) -> CronDataIntervalTimetable | AssetOrTimeSchedule:
    """A plain cron string would give each run an interval of zero length."""
    if not (batch := monitor.batch):
        return CronDataIntervalTimetable(_every(monitor.window), timezone="UTC")
    if monitor.window != DAY:
        raise InputError(f"window must be 1d for a batch, but is {format_duration(monitor.window)}")
    hour, minute = divmod(batch.deadline % DAY // MINUTE, 60)
    deadlines = CronTriggerTimetable(f"{minute} {hour} * * *", timezone="UTC", interval=batch.deadline)
    return AssetOrTimeSchedule(timetable=deadlines, assets=Asset(batch.asset, batch.uri or batch.asset))


def _every(window: timedelta) -> str:
    if window < HOUR:
        return f"*/{window // MINUTE} * * * *"
    return {HOUR: "0 * * * *", DAY: "0 0 * * *"}.get(window, f"0 */{window // HOUR} * * *")


def window_of_run(monitor: Monitor, run_type: str, run_after: datetime, interval: Span | None = None) -> Span:
    """It depends on the run alone and never on the clock, so a retry judges the same window.

    A manual run without a date has no `interval`, and takes the newest window that can be judged.
    """
    end = interval.end if interval else run_after
    if batch := monitor.batch:
        days_behind = math.ceil(batch.deadline / DAY) - 1
        landed = run_type == "asset_triggered"
        return monitor.grid.window_at(run_after - days_behind * DAY if landed else end - batch.deadline)
    if not interval:
        return monitor.last_settled_window(run_after)
    if run_type == "scheduled":
        # Where rows settle for longer than a window, take an older one and do not hold up the next run.
        return monitor.last_settled_window(end + monitor.settle % monitor.window)
    return monitor.grid.window_at(end - monitor.window)
