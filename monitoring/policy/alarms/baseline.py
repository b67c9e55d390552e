"""Learning what is normal from the reference's own windows."""

from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass, is_dataclass, replace
from datetime import timedelta, timezone
from math import isfinite
from typing import Any

import numpy as np

from monitoring.domain.arrays import Bools, Floats, Ints
from monitoring.domain.findings import Signal
from monitoring.domain.readings import Reading
from monitoring.domain.settings.monitor import DAY
from monitoring.domain.windows import Span
from monitoring.policy.alarms.budget import Budget
from monitoring.policy.alarms.calendar import Calendar
from monitoring.policy.alarms.expectation import CAUTION, SURE_TRAFFIC, Expectation, Tolerance
from monitoring.policy.alarms.watchlist import SIDES, Watchlist
from monitoring.stats.cycles import fit_cycles
from monitoring.stats.noise import excursions, fit_noise

FULL_WEEK = 7
_UNFOLDING = 1 / (1 - 2 / np.pi)
"""The variance of a normal variable over that of its absolute value."""


@dataclass(frozen=True)
class Baseline:
    watchlist: Watchlist
    by_cell: Floats
    tolerance: Tolerance
    utc_offset: timedelta
    """The one that most of the reference had."""
    weekends: tuple[bool, ...]
    """Which of the two kinds of day the reference had."""

    def expectations(self, calendar: Calendar, window: Span) -> tuple[Expectation, Expectation]:
        """By the wall clock, and by a clock that has not changed since the reference."""
        tolerance = self.tolerance
        if calendar.is_weekend(window) not in self.weekends:
            tolerance = replace(tolerance, caution=2 * tolerance.caution)
        cells = calendar.cell(window), replace(calendar, zone=timezone(self.utc_offset)).cell(window)
        by_wall, by_old_clock = (Expectation(self.watchlist, self.by_cell[cell], tolerance) for cell in cells)
        return by_wall, by_old_clock

    def replacing(self, signals: Collection[Signal], other: "Baseline") -> "Baseline":
        """With the series of `other` in place of its own for these signals."""
        rest, kept = self.watchlist.without(signals)

        def splice(old: Any, new: Any) -> Any:
            if is_dataclass(old):
                return type(new)(*map(splice, vars(old).values(), vars(new).values()))
            return np.concatenate([old[..., kept], new], axis=-1)

        added = other.watchlist
        return replace(
            self,
            watchlist=Watchlist((*rest.keys, *added.keys), (*rest.statistics, *added.statistics)),
            by_cell=splice(self.by_cell, other.by_cell),
            tolerance=splice(self.tolerance, other.tolerance),
        )


@dataclass(frozen=True)
class History:
    """The readings of the reference's windows, as windows by series."""

    watchlist: Watchlist
    windows: list[Span]
    value: Floats
    size: Floats

    @staticmethod
    def of(windows: list[Span], readings: Iterable[list[Reading]]) -> "History":
        watchlist, samples = Watchlist(), []
        for window_readings in readings:
            usable = [r for r in window_readings if r.size > 0 and isfinite(r.value) and isfinite(r.size)]
            watchlist = watchlist.extended(usable)
            samples.append(watchlist.sample(usable))
        value, size = np.zeros((2, len(windows), len(watchlist)))
        for row, sample in enumerate(samples):
            value[row, : len(sample.value)], size[row, : len(sample.size)] = sample.value, sample.size
        return History(watchlist, windows, value, size)


@dataclass(frozen=True)
class Residuals:
    """How each window of the reference differs from what the other days predict for it."""

    history: History
    day: Ints
    expected: Floats
    deviance: Floats
    information: Floats

    def daily(self, reduce: np.ufunc, values: Floats) -> Floats:
        """Reduce the axis of windows, which is the last but one, to days."""
        return reduce.reduceat(values, np.unique(self.day, return_index=True)[1], axis=-2)

    def exceed(self, change: Floats) -> Bools:
        """Whether each reading, by side, moved by more than `change` in a direction that is watched."""
        watchlist, sides = self.history.watchlist, SIDES[:, None]
        beyond = sides * (self.history.value - watchlist.laws.offset(self.expected, sides * change)) > 0
        return beyond & watchlist.watched[:, None] & (self.history.size > 0)


def learn_baseline(history: History, calendar: Calendar, budget: Budget) -> tuple[Baseline, Residuals]:
    watchlist, value, size = history.watchlist, history.value, history.size
    laws, day = watchlist.laws, calendar.days(history.windows)
    cell = np.array([calendar.cell(window) for window in history.windows])
    # A share that stays at zero, as it always did, must not seem to have fallen from its floor.
    highest_floor = np.where(laws.share & watchlist.watched.all(axis=0), watchlist.practical / 2, np.inf)
    cycles = fit_cycles(value, size, laws, cell, day, calendar.layers(), highest_floor)
    deviance = np.where(size > 0, laws.deviance(value, cycles.held_out, size), 0)
    residuals = Residuals(history, day, cycles.held_out, deviance, laws.information(cycles.held_out, size))
    offsets = Counter(calendar.middle(window).utcoffset() or timedelta() for window in history.windows)
    tolerance = _tolerance(residuals, calendar, budget)
    weekends = tuple(sorted(set(map(calendar.is_weekend, history.windows))))
    return Baseline(watchlist, cycles.by_cell, tolerance, offsets.most_common(1)[0][0], weekends), residuals


def _tolerance(residuals: Residuals, calendar: Calendar, budget: Budget) -> Tolerance:
    history, deviance, information = residuals.history, residuals.deviance, residuals.information
    watchlist, read = history.watchlist, history.size > 0
    windows_a_day = residuals.daily(np.add, read.astype(float))
    windows, days = windows_a_day.sum(axis=0), np.count_nonzero(windows_a_day, axis=0).astype(float)
    threshold, wander_threshold = budget.thresholds(watchlist, windows, days)
    caution = np.where(days < FULL_WEEK, CAUTION, 1.0)

    noise = fit_noise(deviance, information)
    # A distance folds both directions of wander into one, and so shows only part of its spread.
    noise = replace(noise, wander=noise.wander * np.where(watchlist.distance, _UNFOLDING, 1))
    # Runs of 1, 2, 4 and more windows, up to a day.
    lengths = [2**power for power in range(max(DAY // calendar.window, 2).bit_length())]
    # A change too small to alarm needs no room, however surprising it is.
    z = excursions(deviance, information, noise, lengths) * residuals.exceed(watchlist.practical * caution)
    scatter = residuals.daily(np.add, deviance**2 / noise.total(information)) / np.maximum(windows_a_day, 1)
    noise = budget.widened(noise, residuals.daily(np.maximum, z), scatter, threshold)

    stopped = (history.value == 0) & (residuals.expected * history.size >= SURE_TRAFFIC / 2)
    typical = information.sum(axis=0) / windows
    never_stops = ~stopped.any(axis=0)
    return Tolerance(noise, threshold, wander_threshold, caution, typical, never_stops)
