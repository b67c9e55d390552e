"""Turn a model's outputs into probabilities that mean what they say, without changing their order."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import expit, logit

from monitoring.domain.arrays import Array, Bools, Floats

ISOTONIC_FROM = 1_000
"""Positives. With fewer, a free curve follows the noise."""
_EDGE = 1e-9
_LEAST_SLOPE = 0.01


@dataclass(frozen=True)
class Curve:
    """A strictly rising line through knots, from log-odds to log-odds."""

    given: Floats
    wanted: Floats

    def __call__(self, outputs: Floats) -> Floats:
        return expit(np.interp(log_odds(outputs), self.given, self.wanted))


@dataclass(frozen=True)
class Calibration:
    curves: tuple[Curve, ...] = ()
    """One for each column of outputs; none leaves them as they are."""

    @classmethod
    def learn(cls, truth: Array, outputs: Floats, weights: Floats) -> Self:
        """From class codes, and outputs on rows that the model was not fitted on."""
        pairs = zip(indicators(truth, outputs).T, outputs.T, strict=True)
        return cls(tuple(_curve(happened, log_odds(column), weights) for happened, column in pairs))

    @property
    def is_isotonic(self) -> bool:
        return any(len(curve.given) > 3 for curve in self.curves)

    def __call__(self, outputs: Floats) -> Floats:
        if not self.curves:
            return outputs
        pairs = zip(self.curves, outputs.T, strict=True)
        scores = np.column_stack([curve(column) for curve, column in pairs])
        return scores if len(self.curves) == 1 else scores / scores.sum(axis=1, keepdims=True)


def indicators(truth: Array, outputs: Floats) -> Bools:
    """For each row and each column of `outputs`, whether that class is the true one."""
    return truth[:, None] == (np.arange(outputs.shape[1]) if outputs.shape[1] > 1 else 1)


def log_odds(outputs: Floats) -> Floats:
    return logit(outputs.clip(_EDGE, 1 - _EDGE))


def _curve(happened: Bools, given: Floats, weights: Floats) -> Curve:
    """Past the last knots it goes on at the sigmoid's slope, so that the extremes do not tie either."""
    slope, intercept = _sigmoid(happened, given, weights)
    knots, wanted = np.zeros(1), np.array([intercept])
    if min(happened.sum(), (~happened).sum()) >= ISOTONIC_FROM:
        centres, rates = _isotonic(happened, given, weights)
        knots, wanted = (centres, logit(rates)) if len(centres) > 1 else (knots, wanted)
    reach = -2 * logit(_EDGE)
    return Curve(
        np.r_[knots[0] - reach, knots, knots[-1] + reach],
        np.r_[wanted[0] - slope * reach, wanted, wanted[-1] + slope * reach],
    )


def _sigmoid(happened: Bools, given: Floats, weights: Floats) -> tuple[float, float]:
    """Platt scaling, with his softened targets, which keep the slope finite on a perfect ranking."""
    from scipy.optimize import minimize

    if happened.all() or not happened.any():
        return 1.0, 0.0
    positives, negatives = weights @ happened, weights @ ~happened
    targets = np.where(happened, (positives + 1) / (positives + 2), 1 / (negatives + 2))

    def loss(line: Floats) -> tuple[float, Floats]:
        fitted = line[0] * given + line[1]
        residuals = weights * (expit(fitted) - targets)
        value = weights @ (np.logaddexp(0, fitted) - targets * fitted)
        return value, np.array([residuals @ given, residuals.sum()])

    slope, intercept = minimize(loss, [1.0, 0.0], jac=True, bounds=[(_LEAST_SLOPE, None), (None, None)]).x
    return slope, intercept


def _isotonic(happened: Bools, given: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Each flat step of the isotonic fit shrinks to its centre, so the line through them has no ties."""
    from sklearn.isotonic import IsotonicRegression

    fitted = IsotonicRegression().fit_transform(given, happened, sample_weight=weights)
    rates, steps = np.unique(fitted, return_inverse=True)
    centres = np.bincount(steps, weights * given) / np.bincount(steps, weights)
    inner = (rates > 0) & (rates < 1)
    return centres[inner], rates[inner]
