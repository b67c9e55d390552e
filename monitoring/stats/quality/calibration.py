"""A smooth map from a model's score to the probability that it stands for."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

from monitoring.domain.arrays import Array, Floats

_BENDS = [0.1, 0.5, 0.9]
_STIFFNESS = 3.0
"""The penalty on each bend. With few labels the map stays Platt's straight line."""
_CELLS = 2_000


@dataclass(frozen=True)
class Calibration:
    """Log odds that are linear in the score, or in its log odds, between a few bends."""

    of_probabilities: bool
    low: float
    high: float
    """Scores beyond these two count as these, so that a wild one cannot weigh more than the rest."""
    bends: Floats
    coefficients: Floats

    def log_odds(self, scores: Floats) -> Floats:
        width = self.high - self.low
        corners = np.array([self.low / width, *self.bends, self.high / width])
        heights = _basis(corners, self.bends) @ self.coefficients
        return np.interp(_stretched(scores, self.of_probabilities), corners * width, heights)


def calibrate(happened: Array, scores: Floats, weights: Floats) -> Calibration:
    """Fit a penalised logistic regression. The scores are finite, and both outcomes occur.

    Examples
    --------
    A model that says 80% where 25% is right:

    >>> fitted = calibrate(np.array([1, 0, 0, 0] * 100), np.full(400, 0.8), np.ones(400))
    >>> expit(fitted.log_odds(np.array([0.8]))).round(2)
    array([0.25])
    """
    of_probabilities = bool(scores.min() >= 0 and scores.max() <= 1)
    x = _stretched(scores, of_probabilities)
    sides = np.array([np.quantile(x[happened == side], [0.01, *_BENDS, 0.99]) for side in (0, 1)])
    reach = np.ptp(sides) / 2 or 1.0
    low, high = float(sides.min() - reach), float(sides.max() + reach)
    x, bends = np.clip(x, low, high) / (high - low), np.unique(sides[:, 1:-1]) / (high - low)

    # Pooling rows of nearly equal score makes the fit cost the same however many there are.
    cell = ((x - x.min()) * _CELLS).astype(np.intp)
    weights = weights * weights.sum() / (weights @ weights)
    total, hits, sums = (np.bincount(cell, weights * column) for column in (1, happened, x))
    held = total > 0
    basis = _basis(sums[held] / total[held], bends)
    # The range is about ten standard deviations of a class, which is the unit that the penalty is meant in.
    penalty = np.array([1e-9, 1e-4, *[_STIFFNESS / 100] * len(bends)])
    return Calibration(of_probabilities, low, high, bends, _fit(basis, hits[held], total[held], penalty))


def _stretched(scores: Floats, of_probabilities: bool) -> Floats:
    return logit(np.clip(scores, 1e-7, 1 - 1e-7)) if of_probabilities else scores


def _basis(x: Floats, bends: Floats) -> Floats:
    return np.column_stack([np.ones(len(x)), x, np.maximum(x[:, None] - bends, 0)])


def _fit(basis: Floats, hits: Array, total: Array, penalty: Floats) -> Floats:
    """Newton's method, in steps short enough not to overshoot."""
    coefficients = np.zeros(basis.shape[1])
    for _ in range(200):
        p = expit(basis @ coefficients)
        curvature = (basis.T * total * p * (1 - p)) @ basis + np.diag(penalty)
        step = np.linalg.solve(curvature, basis.T @ (hits - total * p) - penalty * coefficients)
        longest = np.abs(basis @ step).max()
        coefficients += step / max(1, longest / 3)
        if longest < 1e-6:
            break
    return coefficients
