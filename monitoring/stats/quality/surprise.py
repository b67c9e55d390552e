"""Labels set against what calibrated scores expected of them, for several groups of rows at once.

Each statistic is conditional on the scores, so riskier traffic at night does not move it: only a change in
what the scores mean does. Each returns a value and its information, both NaN for a group that says nothing.
`group` gives each row's group, or has a line for each of several ways to divide the rows.
"""

import numpy as np
from scipy.special import expit, logit

from monitoring.domain.arrays import Floats, Ints

SMALLEST_PROBABILITY = 1e-5


def excess_loss(truth: Ints, probabilities: Floats, group: Ints, groups: int) -> tuple[Floats, Floats]:
    """Log loss over its expectation, each taken above the least that a row can lose.

    That is a weighted count of mistakes. In units of a heavy mistake it scatters no more than a Poisson
    count, even when under one is expected, and the information is the expected count in those units.

    Examples
    --------
    Two mistakes where one was expected:

    >>> excess_loss(np.array([1, 1] + [0] * 8), np.tile([0.9, 0.1], (10, 1)), np.zeros(10, int), 1)[0]
    array([2.])
    """
    losses = -np.log(np.maximum(probabilities, SMALLEST_PROBABILITY))
    losses -= losses.min(axis=1, keepdims=True)
    expected = (probabilities * losses).sum(axis=1)
    deviations = losses - expected[:, None]
    squares = probabilities * deviations * deviations
    by_row = (
        losses[np.arange(len(truth)), truth],
        expected,
        squares.sum(axis=1),
        (squares * deviations).sum(axis=1),
    )
    observed, expected, variance, skew = (_totals(values, group, groups) for values in by_row)
    expected, variance = (np.where(variance > 1e-12, sums, np.nan) for sums in (expected, variance))
    return observed / expected, expected / np.maximum(variance / expected, skew / variance)


def slope(truth: Ints, probabilities: Floats, group: Ints, groups: int) -> tuple[Floats, Floats]:
    """How steeply outcomes follow the log odds: 1 as promised, 0 not at all, below 0 the wrong way.

    It is the score test of the calibration slope given the number of positives, so label shift does not
    move it either.
    """

    def total(values: Floats) -> Floats:
        return _totals(values, group, groups)

    rows, positives = np.bincount(group.ravel(), minlength=groups), total(truth.astype(np.float64))
    mixed = (positives > 0) & (positives < rows)
    odds = logit(np.clip(probabilities, SMALLEST_PROBABILITY, 1 - SMALLEST_PROBABILITY))
    offset = np.zeros(groups)
    for _ in range(20):
        p = expit(odds + offset[group])
        variance = p * (1 - p)
        curvature = total(variance) + 1e-12
        step = mixed * (positives - total(p)) / curvature
        if np.abs(step).max() < 1e-3:
            break
        offset += np.sign(step) * np.minimum(np.log1p(np.abs(step)), 3)
    centred = odds - (total(variance * odds) / curvature)[group]
    information = total(variance * centred**2)
    information = np.where(mixed & (information > 1e-6), information, np.nan)
    change = total((truth - p) * centred) / information
    skew = total(variance * (1 - 2 * p) * centred**2 * centred) / information
    return 1 + change * _likelihood_root_factor(np.where(change < 0, change * skew, 0)), information


def mean_by_group(values: Floats, group: Ints, groups: int) -> tuple[Floats, Floats]:
    counts = np.bincount(group.ravel(), minlength=groups)
    rows = np.where(counts > 0, counts, np.nan)
    return _totals(values, group, groups) / rows, rows


def _totals(values: Floats, group: Ints, groups: int) -> Floats:
    return np.bincount(group.ravel(), np.broadcast_to(values, group.shape).ravel(), groups).astype(np.float64)


def _likelihood_root_factor(excess: Floats) -> Floats:
    """Turns a z-score into the signed likelihood root of a Poisson count that is `excess` above its mean.

    One positive among rows that all looked safe is many standard errors out, but not that unlikely.
    """
    excess = np.maximum(excess, 1e-4)
    return np.sqrt(2 * ((1 + excess) * np.log1p(excess) - excess)) / excess
