"""The readings of the reference's own windows, and how each differs from what the other days predict."""

from collections.abc import Iterable
from dataclasses import dataclass
from math import isfinite

import numpy as np

from monitoring.domain.arrays import Bools, Floats, Ints
from monitoring.domain.readings import Reading
from monitoring.domain.windows import Span
from monitoring.policy.alarms.watchlist import SIDES, Watchlist

FULL_WEEK = 7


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
    cell: Ints
    day: Ints
    expected: Floats
    deviance: Floats
    information: Floats

    @property
    def days(self) -> int:
        return int(self.day.max()) + 1

    @property
    def usual(self) -> Floats:
        return np.median(self.expected, axis=0)

    @property
    def gross_effect(self) -> Floats:
        """That of a gross change from the usual level, by side."""
        laws, usual = self.history.watchlist.laws, self.usual
        return laws.effect(laws.offset(usual, SIDES * self.history.watchlist.gross), usual)

    @property
    def windows_a_day(self) -> Floats:
        """Days by series: how many were read."""
        return self.daily(np.add, (self.history.size > 0).astype(float))

    def daily(self, reduce: np.ufunc, values: Floats) -> Floats:
        """Reduce the axis of windows, which is the last but one, to days."""
        return reduce.reduceat(values, np.unique(self.day, return_index=True)[1], axis=-2)

    def exceed(self, change: Floats) -> Bools:
        """Whether each reading, by side, moved by more than `change` in a direction that is watched."""
        watchlist, sides = self.history.watchlist, SIDES[:, None]
        beyond = sides * (self.history.value - watchlist.laws.offset(self.expected, sides * change)) > 0
        return beyond & watchlist.watched[:, None] & (self.history.size > 0)
