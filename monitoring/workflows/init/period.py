"""Guessing a reference period, and a window that the traffic can fill."""

from datetime import datetime, timedelta

import numpy as np

from monitoring.domain.errors import InputError
from monitoring.domain.settings.monitor import DAY, HOUR, MINUTE
from monitoring.domain.windows import Grid, Span
from monitoring.sources.log import Log

_WEEK = 7
_REFERENCE_STEPS = 4 * _WEEK
_MOST_STEPS = 20 * 366
_FEWEST_ROWS_AN_HOUR = 10


def guess_period(log: Log, now: datetime) -> tuple[Span, timedelta]:
    """Four weeks, with some of the log left to replay: the latest but one of a live log, else the first."""
    extent = log.extent()
    if not extent:
        raise InputError(f"{log.reader} has no row with a timestamp; log some predictions first")
    for step in (DAY, HOUR, MINUTE):
        if len(busy := _busy_steps(log, extent, step, now)) >= 4:
            break
    else:
        raise InputError(f"{log.reader} covers under four minutes; log predictions for longer first")
    live = now - 2 * DAY < busy[-1].end <= now
    if live and step == DAY and len(busy) >= 3 * _WEEK:
        busy = busy[:-_WEEK]
    length = min(_REFERENCE_STEPS, len(busy) if live else len(busy) // 2)
    if step == DAY and length >= _WEEK:
        length -= length % _WEEK
    chosen = busy[-length:] if live else busy[:length]
    period = Span(chosen[0].start, chosen[-1].end)
    if step == MINUTE:
        return period, MINUTE
    hourly = log.count(Grid(HOUR).windows(period))
    return period, DAY if step == DAY and np.quantile(hourly, 0.6) < _FEWEST_ROWS_AN_HOUR else HOUR


def _busy_steps(log: Log, extent: Span, step: timedelta, now: datetime) -> list[Span]:
    """From the first to the last step with real traffic, so that a stray or partial one sets no end."""
    grid = Grid(step)
    end = grid.window_at(min(extent.end + step, now) if extent.start < now else extent.end).start
    start = max(grid.window_at(extent.start).start, end - _MOST_STEPS * step)
    steps = grid.windows(Span(start, end)) if start < end else []
    counts = np.array(log.count(steps))
    if not counts.any():
        return []
    # The count that the median row's step has: strays, however many steps they touch, hardly move it.
    typical = np.quantile(counts, 0.5, weights=counts, method="inverted_cdf")
    busy = np.flatnonzero(counts >= typical / 4)
    started_midway = busy[0] == 0 and counts[0] < 0.8 * typical
    return steps[busy[0] + started_midway : busy[-1] + 1]
