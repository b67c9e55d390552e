"""Exact KS and Wasserstein distances to a sorted reference, at a cost that grows with the window alone."""

from dataclasses import dataclass

import numpy as np

from monitoring.domain.arrays import Floats, Ints

_SURE_DIGITS = 1e-5


@dataclass(eq=False)
class SortedSample:
    """Finite values in ascending order. The methods take a window's values in the same form.

    Examples
    --------
    >>> reference, window = SortedSample(np.array([0.0, 1.0, 2.0, 3.0])), np.array([2.0, 5.0])
    >>> left, right = reference.locate(window)
    >>> reference.ks(left, right), reference.wasserstein(window, left, right)
    (0.5, 2.0)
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

    def __len__(self) -> int:
        return len(self.values)

    def locate(self, window: Floats) -> tuple[Ints, Ints]:
        """For each value of the window, how many of these lie below it, and how many at or below it."""
        left = self.values.searchsorted(window)
        tied = (self.values.take(left, mode="clip") == window).any()
        return left, self.values.searchsorted(window, "right") if tied else left

    def ks(self, left: Ints, right: Ints) -> float:
        n, m = len(self), len(left)
        steps = np.arange(0, n * m, n)
        return int(max((left * m - steps).max(), (steps - right * m).max() + n)) / (n * m)

    def wasserstein(self, window: Floats, left: Ints, right: Ints) -> float:
        """The area between the two quantile functions.

        Each value of the window faces an equal stretch of the reference's ranks. Over that stretch the
        reference lies first below the value, then at it, then above it; running sums give both areas.
        """
        n, m = len(self), len(window)
        cuts = np.arange(0, n * (m + 1), n) / m
        start, end = cuts[:-1], cuts[1:]
        reaches = np.minimum(np.maximum(left, start), end)
        passes = reaches if right is left else np.minimum(np.maximum(right, start), end)
        to_cuts, to_reaches = self._area_to(cuts), self._area_to(reaches)
        to_passes = to_reaches if right is left else self._area_to(passes)
        height = window - self._median
        below = height * (reaches - start) - (to_reaches - to_cuts[:-1])
        above = (to_cuts[1:] - to_passes) - height * (end - passes)
        area = float((below + above).sum())
        if area < _SURE_DIGITS * (self._sums[0] + self._sums[-1]):
            return self._wasserstein_step_by_step(window)
        return area / n

    def _wasserstein_step_by_step(self, window: Floats) -> float:
        """Slow, but free of cancellation: for a distance that is tiny beside the reference's spread."""
        steps = np.union1d(self.values, window)
        before, after = (side.searchsorted(steps[:-1], "right") / len(side) for side in (self.values, window))
        return float((np.abs(after - before) * np.diff(steps)).sum())

    def _area_to(self, ranks: Floats) -> Floats:
        whole = ranks.astype(np.intp)
        return self._sums.take(whole) + (ranks - whole) * (
            self.values.take(whole, mode="clip") - self._median
        )
