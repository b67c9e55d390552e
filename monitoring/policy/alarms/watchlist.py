"""A fixed order for the watched series, so that a window's readings become arrays."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import compress

import numpy as np

from monitoring.domain.arrays import Bools, Floats
from monitoring.domain.findings import Signal
from monitoring.domain.readings import Key, Law, Reading, Statistic, Watch
from monitoring.stats.laws import Laws

SIDES = np.array([[1.0], [-1.0]])
"""Arrays with a first axis of two hold the rising side, then the falling one."""


@dataclass(frozen=True)
class Sample:
    """Readings aligned with a watchlist, for one window or stacked for many. All 0 where nothing was read."""

    value: Floats
    """A distance is net of its noise here, so that it means the same in a thin window and a thick one."""
    size: Floats
    raw: Floats
    null: Floats
    """NaN where it is not known."""


@dataclass(frozen=True)
class Watchlist:
    keys: tuple[Key, ...] = ()
    statistics: tuple[Statistic, ...] = ()

    def __len__(self) -> int:
        return len(self.keys)

    def extended(self, readings: Iterable[Reading]) -> "Watchlist":
        """With the series of these readings appended, where they are new."""
        new = {reading.key: reading.statistic for reading in readings if reading.key not in self.position}
        return Watchlist((*self.keys, *new), (*self.statistics, *new.values())) if new else self

    def without(self, signals: Collection[Signal]) -> tuple["Watchlist", Bools]:
        """The series of all other signals, and a mask of them."""
        kept = np.array([key.signal not in signals for key in self.keys], bool)
        return Watchlist(tuple(compress(self.keys, kept)), tuple(compress(self.statistics, kept))), kept

    def sample(self, readings: Iterable[Reading]) -> Sample:
        """Align one window's readings, leaving out those of other series."""
        rows = [(0.0, 0.0, np.nan)] * len(self)
        for reading in readings:
            if (position := self.position.get(reading.key)) is not None:
                rows[position] = reading.value, reading.size, np.nan if reading.null is None else reading.null
        raw, size, null = np.array(rows).reshape(-1, 3).T
        read = np.isfinite(raw) & np.isfinite(size) & (size > 0)
        raw, size = np.where(read, raw, 0), np.where(read, size, 0)
        net = np.sqrt(np.fmax(raw**self._power - null**self._power, 0))
        return Sample(np.where(self.distance, net, raw), size, raw, null)

    def with_noise(self, level: Floats, null: Floats) -> Floats:
        """Turn a level back into the unit of the raw readings."""
        gross = (np.maximum(level, 0) ** 2 + null**self._power) ** (1 / self._power)
        return np.where(self.distance, gross, level)

    @cached_property
    def position(self) -> dict[Key, int]:
        return {key: position for position, key in enumerate(self.keys)}

    @cached_property
    def laws(self) -> Laws:
        return Laws(self._follows(Law.SHARE), self._follows(Law.RATE))

    @cached_property
    def distance(self) -> Bools:
        return self._follows(Law.DISTANCE) | self._follows(Law.DIVERGENCE)

    @cached_property
    def watched(self) -> Bools:
        """By side."""
        rising = [statistic.watch != Watch.DOWN for statistic in self.statistics]
        falling = [statistic.watch != Watch.UP for statistic in self.statistics]
        return np.array([rising, falling], bool)

    @cached_property
    def practical(self) -> Floats:
        return np.array([statistic.practical for statistic in self.statistics], float)

    @cached_property
    def gross(self) -> Floats:
        return np.array([statistic.gross * statistic.practical for statistic in self.statistics], float)

    @cached_property
    def _power(self) -> Floats:
        return np.where(self._follows(Law.DISTANCE), 2.0, 1.0)

    def _follows(self, law: Law) -> Bools:
        return np.array([statistic.law == law for statistic in self.statistics], bool)
