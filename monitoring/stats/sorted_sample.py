"""Exact KS and Wasserstein distances to a sorted reference, at a cost that grows with the window alone."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from monitoring.domain.arrays import Floats, Ints

_SURE_DIGITS = 1e-5
_OUT_OF_CACHE, _STRETCH = 50_000, 32
_BLOCK = 32_768
"""A long window is taken in blocks, whose working arrays stay in the processor's cache."""


class Distances(NamedTuple):
    ks: float
    wasserstein: float
    left: Ints
    right: Ints


@dataclass(eq=False)
class SortedSample:
    """Finite values in ascending order.

    Examples
    --------
    >>> SortedSample(np.array([0.0, 1.0, 2.0, 3.0])).distances_to(np.array([2.0, 5.0]))
    Distances(ks=0.5, wasserstein=2.0, left=array([2, 4]), right=array([3, 4]))
    """

    values: Floats

    def __post_init__(self) -> None:
        # Running sums are quicker to redo than to store. They run outward from the median, so that
        # a wild value or a large offset costs the other values no digits.
        middle = len(self) // 2
        self._median = self.values[middle] if len(self) else 0.0
        self._sums = np.zeros(len(self) + 1)
        with np.errstate(over="ignore"):
            np.cumsum(self.values[middle:] - self._median, out=self._sums[middle + 1 :])
            np.cumsum(self._median - self.values[:middle][::-1], out=self._sums[:middle][::-1])
        self._signposts = self.values[_STRETCH - 1 :: _STRETCH].copy()

    def __len__(self) -> int:
        return len(self.values)

    def locate(self, window: Floats) -> tuple[Ints, Ints]:
        """For each value of an ascending window, how many of these lie below it, and how many at or below."""
        left = self._below(window)
        (tied,) = (self.values.take(left, mode="clip") == window).nonzero()
        if not len(tied):
            return left, left
        right = left.copy()
        right[tied] = self.values.searchsorted(window[tied], "right")
        return left, right

    def _below(self, window: Floats) -> Ints:
        """`searchsorted`, which would wait for memory at each of its last steps, for one value at a time."""
        if len(self) < _OUT_OF_CACHE:
            return self.values.searchsorted(window)
        if len(window) < len(self._signposts):
            left = self._signposts.searchsorted(window) * _STRETCH
        else:
            between = np.diff(window.searchsorted(self._signposts, "right"), prepend=0, append=len(window))
            left = np.arange(0, len(self) + 1, _STRETCH).repeat(between)
        step = _STRETCH
        while step := step // 2:
            left += step * (self.values[step - 1 :].take(left, mode="clip") < window)
        return np.minimum(left, len(self))

    def ks(self, left: Ints, right: Ints) -> float:
        """From `locate` on an ascending window."""
        return self._widest_gap(left, right, np.arange(len(left) + 1), len(left))

    def distances_to(self, window: Floats) -> Distances:
        """The window is finite and ascending too. Each distinct value in it is looked up once."""
        n, m, runs = len(self), len(window), run_edges(window)
        distinct = window if len(runs) > m else window.take(runs[:-1])
        left, right = self.locate(distinct)
        ks = area = 0.0
        with np.errstate(over="ignore", invalid="ignore"):
            for start in range(0, len(distinct), _BLOCK):
                block, edges = slice(start, start + _BLOCK), runs[start : start + _BLOCK + 1]
                below = left[block]
                through = below if right is left else right[block]
                ks = max(ks, self._widest_gap(below, through, edges, m))
                area += self._area_between(distinct[block], edges * n / m, below, through)
            wasserstein = area / n if ks else 0.0
            if ks and wasserstein < _SURE_DIGITS * (self._sums[0] + self._sums[-1]) / n:
                wasserstein = self._wasserstein_step_by_step(window)
        if distinct is not window:
            sizes = runs[1:] - runs[:-1]
            left, right = left.repeat(sizes), right.repeat(sizes)
        return Distances(ks, wasserstein, left, right)

    def _widest_gap(self, left: Ints, right: Ints, runs: Ints, rows: int) -> float:
        """Between the two distribution functions, at some of the distinct values of a window of `rows`."""
        steps = runs * len(self)
        gap = max((left * rows - steps[:-1]).max(), (steps[1:] - right * rows).max())
        return int(gap) / (len(self) * rows)

    def _area_between(self, distinct: Floats, cuts: Floats, left: Ints, right: Ints) -> float:
        """The area between the two quantile functions, over the sample's ranks.

        Each value of the window faces the ranks between two cuts. There the sample lies first below
        the value, then at it, then above it; the running sums give both areas.
        """
        start, end = cuts[:-1], cuts[1:]
        reaches = np.minimum(np.maximum(left, start), end)
        passes = reaches if right is left else np.minimum(np.maximum(right, start), end)
        to_cuts, to_reaches = self._area_to(cuts), self._area_to(reaches)
        to_passes = to_reaches if right is left else self._area_to(passes)
        height = distinct - self._median
        below = height * (reaches - start) - (to_reaches - to_cuts[:-1])
        above = (to_cuts[1:] - to_passes) - height * (end - passes)
        return float((below + above).sum())

    def _area_to(self, ranks: Floats) -> Floats:
        whole = ranks.astype(np.intp)
        heights = self.values.take(whole, mode="clip") - self._median
        return self._sums.take(whole) + (ranks - whole) * heights

    def _wasserstein_step_by_step(self, window: Floats) -> float:
        """Slow, but free of cancellation: for a distance that is tiny beside the sample's spread."""
        steps = np.union1d(self.values, window)
        before, after = (side.searchsorted(steps[:-1], "right") / len(side) for side in (self.values, window))
        return float((np.abs(after - before) * np.diff(steps)).sum())


def run_edges(ordered: Floats) -> Ints:
    """Where each run of equal values starts, and where the last one ends."""
    starts = np.ones(len(ordered) + 1, bool)
    np.not_equal(ordered[1:], ordered[:-1], out=starts[1:-1])
    return starts.nonzero()[0]
