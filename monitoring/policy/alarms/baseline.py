"""Learning what is normal from the reference's own windows."""

from collections import Counter, defaultdict
from collections.abc import Collection
from dataclasses import dataclass, is_dataclass, replace
from datetime import timedelta, timezone
from typing import Any

import numpy as np

from monitoring.domain.arrays import Floats
from monitoring.domain.findings import Signal
from monitoring.domain.windows import Span
from monitoring.policy.alarms import catalogue
from monitoring.policy.alarms.budget import Budget
from monitoring.policy.alarms.calendar import Calendar
from monitoring.policy.alarms.expectation import CAUTION, SURE_TRAFFIC, Expectation, Tolerance
from monitoring.policy.alarms.heavy_tails import with_heavy_tails
from monitoring.policy.alarms.history import FULL_WEEK, History, Residuals
from monitoring.policy.alarms.watchlist import SIDES, Watchlist
from monitoring.stats.cycles import fit_cycles
from monitoring.stats.noise import fit_noise

_UNFOLDING = 1 / (1 - 2 / np.pi)
"""The variance of a normal variable over that of its absolute value."""
_SHIFT_SEEN_BY_DISTANCES = 2 / 3
"""A shift of one practical size of location moves KS by this much of its own, and the others by less."""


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


def learn_baseline(history: History, calendar: Calendar, budget: Budget) -> tuple[Baseline, Residuals]:
    watchlist, value, size = history.watchlist, history.value, history.size
    laws, day = watchlist.laws, calendar.days(history.windows)
    cell = np.array([calendar.cell(window) for window in history.windows])
    # A share that stays at zero, as it always did, must not seem to have fallen from its floor.
    highest_floor = np.where(laws.share & watchlist.watched.all(axis=0), watchlist.practical / 2, np.inf)
    cycles = fit_cycles(value, size, laws, cell, day, calendar.layers(), highest_floor)
    deviance = np.where(size > 0, laws.deviance(value, cycles.held_out, size), 0)
    information = laws.information(cycles.held_out, size)
    residuals = Residuals(history, cell, day, cycles.held_out, deviance, information)
    offsets = Counter(calendar.middle(window).utcoffset() or timedelta() for window in history.windows)
    tolerance = with_heavy_tails(_normal_tolerance(residuals, budget), residuals, budget)
    caution = np.maximum(tolerance.caution, _caution_of_distances(tolerance, residuals))
    tolerance = replace(tolerance, caution=caution)
    weekends = tuple(sorted(set(map(calendar.is_weekend, history.windows))))
    return Baseline(watchlist, cycles.by_cell, tolerance, offsets.most_common(1)[0][0], weekends), residuals


def _normal_tolerance(residuals: Residuals, budget: Budget) -> Tolerance:
    history, windows_a_day = residuals.history, residuals.windows_a_day
    windows, days = windows_a_day.sum(axis=0), np.count_nonzero(windows_a_day, axis=0).astype(float)
    noise = fit_noise(residuals.deviance, residuals.information)
    # A distance folds both directions of wander into one, and so shows only part of its spread.
    noise = replace(noise, wander=noise.wander * np.where(history.watchlist.distance, _UNFOLDING, 1))
    stopped = (history.value == 0) & (residuals.expected * history.size >= SURE_TRAFFIC / 2)
    return Tolerance(
        noise,
        *budget.thresholds(history.watchlist, windows, days),
        caution=np.where(days < FULL_WEEK, CAUTION, 1.0),
        information=residuals.information.sum(axis=0) / windows,
        never_stops=~stopped.any(axis=0),
    )


def _caution_of_distances(tolerance: Tolerance, residuals: Residuals) -> Floats:
    """A distance must not alarm on a shift that its column's location or categories put down to wander.

    Its own history cannot say how far that is, because sampling noise hides every small shift from it.
    """
    watchlist, usual = residuals.history.watchlist, residuals.usual
    reach = np.abs(watchlist.laws.moved(usual, SIDES * tolerance.reach) - usual).max(axis=0)
    widest: defaultdict[str | None, float] = defaultdict(float)
    for key, sizes in zip(watchlist.keys, reach / watchlist.practical, strict=True):
        if key.statistic in (catalogue.LOCATION.name, catalogue.CATEGORY_SHARE.name):
            widest[key.column] = max(widest[key.column], sizes)
    return _SHIFT_SEEN_BY_DISTANCES * watchlist.distance * [widest[key.column] for key in watchlist.keys]
