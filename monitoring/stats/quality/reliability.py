"""Whether probabilities mean what they say."""

from dataclasses import dataclass

import numpy as np

from monitoring.domain.arrays import Array, Floats

BINS = 10
_EDGES = np.linspace(0, 1, BINS + 1)[1:-1, None]


@dataclass(frozen=True)
class Reliability:
    """For each bin of probability that holds rows: what was promised, what happened, and on what weight."""

    promised: Floats
    observed: Floats
    weights: Floats

    @property
    def error(self) -> float:
        """The expected calibration error: the mean gap between the two, by weight."""
        return float(self.weights @ np.abs(self.observed - self.promised) / self.weights.sum())


def reliability(happened: Array, probabilities: Floats, weights: Floats) -> Reliability:
    """Over ten bins of equal width, each closed at the top.

    Examples
    --------
    >>> reliability(np.array([0, 1, 1, 1]), np.array([0.25, 0.25, 1.0, 1.0]), np.ones(4)).error
    0.125
    """
    # For so few edges, counting those below is several times faster than searching.
    bins = (probabilities > _EDGES).sum(axis=0, dtype=np.int8).astype(np.intp)
    totals = np.bincount(bins, weights, BINS).astype(np.float64)
    held = totals > 0
    promised = np.bincount(bins, weights * probabilities, BINS)[held]
    observed = np.bincount(bins, weights * happened, BINS)[held]
    return Reliability(promised / totals[held], observed / totals[held], totals[held])
