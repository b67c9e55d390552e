"""Mean losses of probabilities and of regressions. Each needs at least one row."""

import math

import numpy as np

from monitoring.domain.arrays import Array, Floats
from monitoring.stats.quality.intervals import Measured, Z, mean_loss

_TINY = float(np.finfo(np.float64).eps)


def brier(truth: Array, scores: Floats, weights: Floats) -> Measured:
    """Squared error of probabilities: one column for the positive class, or one for each class.

    Examples
    --------
    >>> brier(np.array([0, 1]), np.array([[0.5], [1.0]]), np.ones(2)).value
    0.125
    """
    if scores.shape[1] == 1:
        return mean_loss((scores[:, 0] - truth) ** 2, weights)
    return mean_loss(((scores - (truth[:, None] == np.arange(scores.shape[1]))) ** 2).sum(axis=1), weights)


def log_loss(truth: Array, scores: Floats, weights: Floats) -> Measured:
    """Minus the logarithm of the probability given to the truth. `scores` are as for `brier`."""
    if scores.shape[1] == 1:
        given = np.where(truth, scores[:, 0], 1 - scores[:, 0])
    else:
        given = scores[np.arange(len(truth)), truth]
    return mean_loss(-np.log(np.clip(given, _TINY, 1 - _TINY)), weights)


def mae(truth: Floats, predicted: Floats, weights: Floats) -> Measured:
    return mean_loss(np.abs(truth - predicted), weights)


def rmse(truth: Floats, predicted: Floats, weights: Floats) -> Measured:
    return Measured(*map(math.sqrt, mean_loss((truth - predicted) ** 2, weights)))


def r2(truth: Floats, predicted: Floats, weights: Floats) -> Measured | None:
    """The share of the variance that the predictions explain. None if the truth does not vary."""
    if truth.min() == truth.max():
        return None
    errors = weights * (truth - predicted) ** 2
    spreads = weights * (truth - weights @ truth / weights.sum()) ** 2
    unexplained = float(errors.sum() / spreads.sum())
    if not unexplained:
        return Measured(1.0, 1.0, 1.0)
    factor = math.exp(Z * np.linalg.norm(errors / errors.sum() - spreads / spreads.sum()))
    return Measured(1 - unexplained, 1 - unexplained * factor, 1 - unexplained / factor)
