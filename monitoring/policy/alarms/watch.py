"""One window's readings in, the next state and the control charts out."""

from dataclasses import dataclass, replace

import numpy as np

from monitoring.domain.arrays import Floats
from monitoring.domain.findings import Signal
from monitoring.domain.readings import Alarm, Reading, Traces
from monitoring.domain.windows import Span
from monitoring.policy.alarms.baseline import Baseline
from monitoring.policy.alarms.budget import Budget
from monitoring.policy.alarms.calendar import Calendar
from monitoring.policy.alarms.expectation import Expectation
from monitoring.policy.alarms.page_hinkley import RunningNormal
from monitoring.policy.alarms.sums import Excursion, advance
from monitoring.policy.alarms.watchlist import Sample

_CLOCK_SETTLED = 30.0
"""Twice a log likelihood ratio."""


@dataclass(frozen=True)
class AlarmState:
    excursions: tuple[Excursion, ...]
    running: RunningNormal
    for_wall_clock: Floats
    """For each slot of the day, the evidence that its traffic followed the clock change."""

    @staticmethod
    def fresh(calendar: Calendar) -> "AlarmState":
        return AlarmState((), RunningNormal.empty(calendar.slots), np.zeros(calendar.slots))

    def alarms(self, window: Span) -> list[Alarm]:
        return [excursion.alarm(window) for excursion in self.excursions if excursion.alarming]


def watch(
    baseline: Baseline,
    calendar: Calendar,
    budget: Budget,
    state: AlarmState,
    window: Span,
    readings: list[Reading],
) -> tuple[AlarmState, Traces]:
    sample = baseline.watchlist.sample(readings)
    expectation, for_wall_clock = _expect(baseline, calendar, window, sample, state.for_wall_clock)
    excursions = advance(state.excursions, expectation, sample, window)
    charts = [(expectation, sample)]

    unlearned = [reading for reading in readings if reading.key not in baseline.watchlist.position]
    running = state.running.extended(unlearned)
    if running.watchlist:
        sample, slot = running.watchlist.sample(unlearned), calendar.slot(window)
        expectation = running.expect(sample, slot, budget)
        excursions += advance(state.excursions, expectation, sample, window)
        suspect = {excursion.key for excursion in excursions if excursion.alarming or excursion.level > 0.5}
        running = running.updated(sample, slot, np.array([key in suspect for key in running.watchlist.keys]))
        charts.append((expectation, sample))
    return AlarmState(tuple(excursions), running, for_wall_clock), _traces(charts, excursions)


def _expect(
    baseline: Baseline, calendar: Calendar, window: Span, sample: Sample, for_wall_clock: Floats
) -> tuple[Expectation, Floats]:
    """After a clock change people keep to the wall clock and cron jobs often do not, so either is accepted.

    That would hide a batch that never came. So traffic is held to one clock, in each slot of the day,
    as soon as it has shown which.
    """
    by_wall, by_old_clock = baseline.expectations(calendar, window)
    if calendar.middle(window).utcoffset() == baseline.utc_offset:
        return by_wall, np.zeros(calendar.slots)
    lead = by_old_clock.surprise(sample)[0] ** 2 - by_wall.surprise(sample)[0] ** 2
    traffic = np.array([key.signal is Signal.VOLUME for key in baseline.watchlist.keys])
    in_slot = np.arange(calendar.slots) == calendar.slot(window)
    (so_far,) = for_wall_clock[in_slot]
    on_wall_clock = np.where(traffic & (abs(so_far) >= _CLOCK_SETTLED), so_far, lead) >= 0
    expectation = replace(by_wall, level=np.where(on_wall_clock, by_wall.level, by_old_clock.level))
    evidence = np.clip(lead[traffic].sum(), -_CLOCK_SETTLED, _CLOCK_SETTLED)
    return expectation, np.clip(for_wall_clock + in_slot * evidence, -3 * _CLOCK_SETTLED, 3 * _CLOCK_SETTLED)


def _traces(charts: list[tuple[Expectation, Sample]], excursions: list[Excursion]) -> Traces:
    keys = tuple(key for expectation, _ in charts for key in expectation.watchlist.keys)
    value, expected, high, low = np.hstack([_points(*chart) for chart in charts])
    highest = {e.key: e.level for e in sorted(excursions, key=lambda excursion: excursion.level)}
    return Traces(keys, value, expected, low, high, np.array([highest.get(key, 0.0) for key in keys]))


def _points(expectation: Expectation, sample: Sample) -> Floats:
    watchlist = expectation.watchlist
    levels = np.vstack([expectation.level, expectation.band(sample)])
    expected, high, low = watchlist.with_noise(levels, sample.null)
    value = np.where(sample.size > 0, sample.raw, np.nan)
    return np.array([value, expected, high, np.where(watchlist.distance, 0 * low, low)])
