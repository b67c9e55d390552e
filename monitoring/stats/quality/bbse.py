"""True class rates without labels: black-box shift estimation."""

from dataclasses import dataclass

import numpy as np

from monitoring.domain.arrays import Floats, Ints

_WORST_ERROR = 0.25
"""The standard error, on rows that are all of one class, above which the matrix counts as singular."""


@dataclass(frozen=True)
class Bbse:
    """Solves C w = μ, where C is the reference's confusion matrix and μ the current predicted rates.

    References
    ----------
    Lipton, Wang and Smola (2018), Detecting and correcting for label shift with black box predictors.
    """

    inverse: Floats
    rates: Floats
    """The reference's."""
    variances: Floats
    """Of one row's contribution to each rate."""
    labels: int

    def unbounded(self, predictions: Floats) -> Floats:
        """Unbiased, and so at times below 0."""
        return predictions.mean(axis=0) @ self.inverse

    def estimate(self, predictions: Floats) -> Floats:
        rates = np.maximum(self.unbounded(predictions), 0)
        return rates / rates.sum()


def fit_bbse(truth: Ints, predictions: Floats, weights: Floats) -> Bbse | None:
    """None if the confusion matrix is too close to singular.

    Parameters
    ----------
    truth
        Class codes. Every class occurs.
    predictions
        A column for each class; each row adds up to 1. Soft predictions give a steadier estimate than hard.

    Examples
    --------
    >>> truth, hard = np.repeat([0, 1], 100), np.eye(2)
    >>> fitted = fit_bbse(truth, hard[np.repeat([0, 1, 0, 1], [90, 10, 20, 80])], np.ones(200))
    >>> fitted.estimate(hard[np.repeat([0, 1], [76, 24])]).round(3)
    array([0.8, 0.2])
    """
    totals = np.bincount(truth, weights)
    within = weights / totals[truth]
    confusion = np.column_stack([np.bincount(truth, within * column) for column in predictions.T])
    if np.linalg.cond(confusion) > 1e8:
        return None
    inverse = np.linalg.inv(confusion)
    votes = predictions @ inverse
    errors = (votes - np.eye(len(totals))[truth]) * within[:, None]
    if np.bincount(truth, (errors**2).max(axis=1)).max() > _WORST_ERROR**2:
        return None
    rates = totals / totals.sum()
    return Bbse(inverse, rates, weights @ (votes - rates) ** 2 / weights.sum(), len(truth))
