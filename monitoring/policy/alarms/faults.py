"""Finding a fault inside the reference, which would otherwise be learned as normal."""

from dataclasses import dataclass, replace
from math import ceil, sqrt

import numpy as np

from monitoring.domain.arrays import Bools, Floats
from monitoring.domain.readings import Key
from monitoring.domain.windows import Span
from monitoring.policy.alarms.history import FULL_WEEK, Residuals
from monitoring.policy.alarms.watchlist import SIDES
from monitoring.stats.cycles import in_other_weeks

_GAP, _GAP_OF_A_BLIP = 4.0, 2.5
_BLIP = 0.004
"""The share of the windows below which a change was too brief for weather."""
_ORDINARY, _SURE = 2.0, 6.0
"""Deviances: what any day reaches, and what chance does not."""
_MOST_OF_THE_DAYS = 0.25
_POOLED = 9
_IN_TIME = np.ones((1, 3, 1), bool)
"""Neighbours along the windows, of arrays by side, window and series."""


@dataclass(frozen=True)
class ReferenceFault:
    key: Key
    windows: tuple[Span, ...]

    @property
    def span(self) -> Span:
        return Span(self.windows[0].start, self.windows[-1].end)


def find_faults(residuals: Residuals) -> list[ReferenceFault]:
    """The worst fault of each column: a gross change on a few days, with nothing like it on any other.

    Bad weather comes in all sizes, so it leaves no such gap and is learned as a heavy tail.
    """
    if residuals.days < FULL_WEEK:
        return []
    history, watchlist, faulty = residuals.history, residuals.history.watchlist, _faulty(residuals)
    counts = faulty.sum(axis=0)

    faults: dict[str, ReferenceFault] = {}
    for series in sorted(np.flatnonzero(counts), key=lambda series: -counts[series]):
        key = watchlist.keys[series]
        windows = tuple(history.windows[at] for at in np.flatnonzero(faulty[:, series]))
        faults.setdefault(key.column or key.signal, ReferenceFault(key, windows))
    return list(faults.values())


def _faulty(residuals: Residuals) -> Bools:
    """Windows by series."""
    # Only learning comes here, so other runs are spared the import.
    from scipy.ndimage import binary_propagation, uniform_filter1d

    gross, read = residuals.history.watchlist.gross, residuals.history.size > 0
    # A fault lifts what is expected of all other days, so each side is looked at alone.
    surprise = SIDES[:, None] * residuals.deviance
    # In thin windows a lasting fault only stands out when several are taken together.
    pooled = uniform_filter1d(surprise, _POOLED, axis=1) * sqrt(_POOLED)
    apart = np.any([[_stands_apart(side, residuals) for side in z] for z in (surprise, pooled)], axis=0)
    # A fault goes on through hours too thin to prove it, and holds only part of its first and last.
    along = residuals.exceed(gross / 2) | (residuals.exceed(gross / 4) & (surprise > _SURE)) | ~read
    return binary_propagation(apart & _gross(residuals), _IN_TIME, along).any(axis=0) & read


def _gross(residuals: Residuals) -> Bools:
    """Which readings, by side, changed grossly. What comes back at that hour each week is a schedule."""
    history, watchlist = residuals.history, residuals.history.watchlist
    weekly = in_other_weeks(history.value, history.size, residuals.cell, residuals.day)
    by_week = replace(residuals, expected=np.where(np.isnan(weekly), residuals.expected, weekly))
    return residuals.exceed(watchlist.gross) & by_week.exceed(watchlist.gross) & ~watchlist.distance


def _stands_apart(surprise: Floats, residuals: Residuals) -> Bools:
    """Which windows lie above a wide gap among the worst days of their series."""
    by_day = -np.sort(-residuals.daily(np.maximum, surprise), axis=0)
    worst = by_day[: ceil(len(by_day) * _MOST_OF_THE_DAYS) + 1]
    gaps = worst[:-1] / np.maximum(worst[1:], _ORDINARY)
    below_gap = worst[gaps.argmax(axis=0) + 1, np.arange(worst.shape[1])]
    above = surprise > np.maximum(below_gap, _SURE)
    return above & (gaps.max(axis=0) >= np.where(above.mean(axis=0) < _BLIP, _GAP_OF_A_BLIP, _GAP))
