"""A window's values as normal scores of their ranks in the reference: one scale for any unit and any tail."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import ndtr, ndtri

from monitoring.domain.arrays import Floats, Ints
from monitoring.stats.sorted_sample import SortedSample

TAIL = 0.001
_FEWEST_IN_TAIL = 10
_LEAST_SCALE = 0.5
"""A column that is nearly constant has almost no spread of its own to measure by."""


@dataclass(frozen=True)
class RankScale:
    """Scores have a mean of 0 in the reference, and a variance of 1 unless most of its values tie."""

    rows: int
    centre: float = 0
    scale: float = 1
    commonest_share: float = 0

    @classmethod
    def of(cls, sample: SortedSample) -> Self:
        if not len(sample):
            return cls(0)
        rows = len(sample)
        left, right = sample.locate(sample.values[:: max(rows // 5_000, 1)])
        scores = cls(rows).scores(left, right)
        scale = max(float(scores.std()), _LEAST_SCALE)
        return cls(rows, float(scores.mean()), scale, float((right - left).max()) / rows)

    @property
    def tail_rows(self) -> int:
        """How many of the reference's rows make up each of its tails."""
        return min(max(round(TAIL * self.rows), _FEWEST_IN_TAIL), self.rows // 10)

    def scores(self, left: Ints, right: Ints) -> Floats:
        """Capped at the tails, so that a wild value weighs no more than a large one."""
        ranks = ((left + right) / (2 * self.rows)).clip(TAIL, 1 - TAIL)
        return (ndtri(ranks) - self.centre) / self.scale

    def in_tails(self, left: Ints, right: Ints, location: float) -> tuple[int, int]:
        """How many of the ascending values lie in the low tail, and how many in the high one.

        A tail moves outward with the window's `location`, so that it counts stray rows and not a shift.
        """
        edge, shift = ndtri(self.tail_rows / self.rows), location * self.scale
        low, high = (round(self.rows * ndtr(edge - max(outward, 0))) for outward in (-shift, shift))
        return int(right.searchsorted(low, "right")), len(left) - int(left.searchsorted(self.rows - high))

    def quantiles(self, sample: SortedSample, levels: tuple[float, ...], location: float) -> list[float]:
        """The quantiles that the reference would have if its scores had this mean."""
        ranks = ndtr(ndtri(levels) + location * self.scale)
        return sample.values[np.round(ranks * (self.rows - 1)).astype(np.intp)].tolist()
