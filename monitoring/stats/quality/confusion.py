"""Measures of predicted classes: accuracy, precision, recall and F1."""

from dataclasses import dataclass

import numpy as np

from monitoring.domain.arrays import Array, Floats
from monitoring.stats.quality.intervals import Measured, share


@dataclass(frozen=True)
class Confusion:
    """Weights by true class (rows) and predicted class (columns).

    With two classes, precision, recall and F1 are those of class 1. With more they are means over the classes
    that occur, where one that is never predicted has a precision of 0. Variances are by the delta method.
    """

    cells: Floats
    squares: Floats
    """Sums of squared weights, which the intervals need."""

    @property
    def accuracy(self) -> Measured:
        total, right = self.cells.sum(), self.cells.trace()
        value, all_squares, right_squares = float(right / total), self.squares.sum(), self.squares.trace()
        variance = (right_squares * (1 - value) ** 2 + (all_squares - right_squares) * value**2) / total**2
        return share(value, variance, total**2 / all_squares)

    @property
    def precision(self) -> Measured | None:
        return self._hits_over(actual=0.0, predicted=1.0)

    @property
    def recall(self) -> Measured | None:
        return self._hits_over(actual=1.0, predicted=0.0)

    @property
    def f1(self) -> Measured | None:
        return self._hits_over(actual=0.5, predicted=0.5)

    def _hits_over(self, actual: float, predicted: float) -> Measured | None:
        """Each class's hits over a blend of how often it occurs and how often it is predicted."""
        occurs, chosen = self.cells.sum(axis=1), self.cells.sum(axis=0)
        counted = np.array([False, True]) if len(self.cells) == 2 else occurs + chosen > 0
        bases = (actual * occurs + predicted * chosen) * counted
        if not bases.any():
            return None
        scale = (bases > 0) / np.maximum(bases, 1e-300) / np.count_nonzero(counted)
        parts = self.cells.diagonal() * scale
        pull = parts / np.maximum(bases, 1e-300)
        gradient = np.diag(scale) - actual * pull[:, None] - predicted * pull
        size = bases.sum() * self.cells.sum() / self.squares.sum()
        return share(float(parts.sum()), float((self.squares * gradient**2).sum()), size)


def confuse(truth: Array, predicted: Array, classes: int, weights: Floats | None = None) -> Confusion | None:
    """Count pairs of class codes. None without rows.

    Examples
    --------
    >>> confuse(np.array([0, 0, 1, 1]), np.array([0, 1, 1, 1]), classes=2).f1.value
    0.8
    """
    if not len(truth):
        return None
    pairs = truth.astype(np.int64) * classes + predicted.astype(np.int64)

    def tabulate(values: Floats | None) -> Floats:
        return np.bincount(pairs, values, classes**2).reshape(classes, classes).astype(np.float64)

    cells = tabulate(weights)
    return Confusion(cells, cells if weights is None else tabulate(weights**2))
