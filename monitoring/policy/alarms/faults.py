"""Finding a fault inside the reference, which would otherwise be learned as normal."""

from dataclasses import dataclass, replace
from math import ceil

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
    history, days = residuals.history, residuals.day.max() + 1
    if days < FULL_WEEK:
        return []
    watchlist, gross = history.watchlist, _gross(residuals)
    # A fault lifts what is expected of all other days, so each side is looked at alone.
    up, down = (
        _stands_apart(side * residuals.deviance, mask, residuals)
        for side, mask in zip(SIDES, gross, strict=True)
    )
    faulty = up | down
    counts = faulty.sum(axis=0)

    faults: dict[str, ReferenceFault] = {}
    for series in sorted(np.flatnonzero(counts), key=lambda series: -counts[series]):
        key = watchlist.keys[series]
        windows = tuple(history.windows[at] for at in np.flatnonzero(faulty[:, series]))
        faults.setdefault(key.column or key.signal, ReferenceFault(key, windows))
    return list(faults.values())


def _gross(residuals: Residuals) -> Bools:
    """Which readings, by side, changed grossly. What comes back at that hour each week is a schedule."""
    history, watchlist = residuals.history, residuals.history.watchlist
    weekly = in_other_weeks(history.value, history.size, residuals.cell, residuals.day)
    by_week = replace(residuals, expected=np.where(np.isnan(weekly), residuals.expected, weekly))
    return residuals.exceed(watchlist.gross) & by_week.exceed(watchlist.gross) & ~watchlist.distance


def _stands_apart(surprise: Floats, gross: Bools, residuals: Residuals) -> Bools:
    """Which gross readings lie above a wide gap among the worst days of their series."""
    by_day = -np.sort(-residuals.daily(np.maximum, surprise), axis=0)
    worst = by_day[: ceil(len(by_day) * _MOST_OF_THE_DAYS) + 1]
    gaps = worst[:-1] / np.maximum(worst[1:], _ORDINARY)
    below_gap = worst[gaps.argmax(axis=0) + 1, np.arange(worst.shape[1])]
    above = surprise > np.maximum(below_gap, _SURE)
    wide = gaps.max(axis=0) >= np.where(above.mean(axis=0) < _BLIP, _GAP_OF_A_BLIP, _GAP)
    core = np.pad(gross & above & wide, [(1, 1), (0, 0)])
    # A fault does not keep to the hour, so its first and last windows hold only a part of it.
    return above & (core[:-2] | core[1:-1] | core[2:])
