"""Page–Hinkley, for series that the reference lacks: the same sums, around a running mean."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from monitoring.domain.arrays import Bools, Floats
from monitoring.domain.findings import Signal
from monitoring.domain.readings import Reading
from monitoring.domain.settings.monitor import DAY
from monitoring.policy.alarms.budget import Budget
from monitoring.policy.alarms.expectation import CAUTION, Expectation, Tolerance
from monitoring.policy.alarms.watchlist import Sample, Watchlist
from monitoring.stats.noise import Noise

_WARM_UP = 6
_MEMORY = 200
"""In windows. The scatter of the first day, when the daily cycle is not known yet, has to fade."""


@dataclass(frozen=True)
class RunningNormal:
    """What has been seen of each series so far. The mean is kept for each slot of the day."""

    watchlist: Watchlist
    weighted_sum: Floats
    size: Floats
    windows: Floats
    scatter: Floats
    """The running mean of the squared deviance."""
    information: Floats

    @staticmethod
    def empty(slots: int) -> "RunningNormal":
        return RunningNormal(Watchlist(), *np.zeros((2, slots, 0)), *np.zeros((3, 0)))

    def extended(self, readings: list[Reading]) -> "RunningNormal":
        watchlist = self.watchlist.extended(readings)
        added = len(watchlist) - len(self.watchlist)
        arrays = (np.append(array, np.zeros((*array.shape[:-1], added)), -1) for array in self._arrays)
        return RunningNormal(watchlist, *arrays)

    def without(self, signals: Collection[Signal]) -> "RunningNormal":
        watchlist, kept = self.watchlist.without(signals)
        return RunningNormal(watchlist, *(array[..., kept] for array in self._arrays))

    def expect(self, sample: Sample, slot: int, budget: Budget) -> Expectation:
        """A known null is expected as it is. A running mean is expected once a few windows have formed it."""
        null = np.where(self.watchlist.distance, 0, sample.null)
        mean = self._mean(slot)
        settled = (self.windows >= _WARM_UP) | (self.watchlist.laws.rate & (sample.value == 0))
        level = np.where(np.isnan(null), np.where(settled, mean, np.nan), null)
        level = np.where(self.watchlist.laws.counted, np.maximum(level, 1e-6), level)
        level = np.where(self.watchlist.laws.share, np.minimum(level, 1 - 1e-6), level)

        information = np.where(self.windows > 1, self.information, self._information(level, sample))
        excess = np.maximum(self.scatter - 1, 0) / np.maximum(self.information, 1e-9) / 2
        noise = Noise(np.ones((2, len(excess))), excess, excess)
        days = self.windows * (budget.window / DAY)
        # Until a scatter has been measured, the noise is the law's own and not an estimate.
        thresholds = budget.thresholds(self.watchlist, self.windows + 30, days + 30)
        caution, never_stops = np.full(len(excess), CAUTION), np.ones(len(excess), bool)
        tolerance = Tolerance(noise, *thresholds, caution, information, never_stops)
        return Expectation(self.watchlist, level, tolerance)

    def updated(self, sample: Sample, slot: int, alarming: Bools) -> "RunningNormal":
        """A change is absorbed into the mean, slowly, but never into the scatter, which would hide it."""
        mean = self._mean(slot)
        calm = (sample.size > 0) & ~alarming & ~np.isnan(mean)
        weight = 1 / np.clip(self.windows, 1, _MEMORY)
        squared = self.watchlist.laws.deviance(sample.value, mean, sample.size) ** 2
        in_slot = np.arange(len(self.size))[:, None] == slot
        return RunningNormal(
            self.watchlist,
            self.weighted_sum + in_slot * sample.value * sample.size,
            self.size + in_slot * sample.size,
            self.windows + (sample.size > 0),
            self.scatter + weight * np.where(calm, squared - self.scatter, 0),
            self.information + weight * np.where(calm, self._information(mean, sample) - self.information, 0),
        )

    @property
    def _arrays(self) -> tuple[Floats, ...]:
        return self.weighted_sum, self.size, self.windows, self.scatter, self.information

    def _mean(self, slot: int) -> Floats:
        """The slot's own mean, else that of all slots; NaN before the first reading."""
        seen = self.size[slot] > 0
        total = np.where(seen, self.weighted_sum[slot], self.weighted_sum.sum(axis=0))
        size = np.where(seen, self.size[slot], self.size.sum(axis=0))
        # Half an event more keeps a share or a rate off zero.
        total, rows = total + self.watchlist.laws.counted / 2, size + self.watchlist.laws.share
        return np.divide(total, rows, out=np.full_like(size, np.nan), where=size > 0)

    def _information(self, level: Floats, sample: Sample) -> Floats:
        return self.watchlist.laws.information(level, sample.size)
