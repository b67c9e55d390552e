"""The classifier's first stage: quadratic discriminant analysis, shrunk to what the rows support.

It adds up small changes of location, spread and correlation over many columns. Each estimate is shrunk
by its own noise, so there is nothing to tune. Arrays have one line for each term and a column for each row.
"""

from dataclasses import dataclass
from math import log, sqrt
from typing import Self

import numpy as np

from monitoring.domain.arrays import Array, Floats, Ints

WHOLE_COLUMNS = 48
"""Up to this many columns, the dependence of all terms is modelled."""
JOINT_LOCATIONS, JOINT_SPREADS = 64, 20
"""Beyond, that of these many: of the columns that changed most, alone or in a pair."""
RIDGE = 0.01
MOST_LOG_ODDS = 3.0
"""The model is exact only for small changes, so it may not grow too sure."""


@dataclass(frozen=True, eq=False)
class NormalOdds:
    """To first order, the log-likelihood ratio of two normal laws over the terms."""

    linear: Array
    joint: Ints
    quadratic: Array
    """Weighs the products of the `joint` terms."""
    offset: float
    gains: Floats
    """Each column's part in the divergence of the two laws."""

    @classmethod
    def fit(cls, before: Array, after: Array) -> Self:
        noise = 1 / before.shape[1] + 1 / after.shape[1]
        shift = after.mean(axis=1) - before.mean(axis=1)
        joint = _joint_terms(before, after, shift)
        old, new = (_second_moments(_only(side, joint)) for side in (before, after))
        # Once whitened, the estimates are nearly independent, and all have the same noise.
        variances, axes = np.linalg.eigh((old + new) / 2)
        whiten = axes / np.sqrt(variances + RIDGE) @ axes.T
        shift[joint] = whiten @ shift[joint]
        linear = np.concatenate([_shrink_vector(part, noise) for part in shift.reshape(2, -1)])
        change, half = whiten @ (new - old) @ whiten, np.count_nonzero(joint < len(shift) // 2)
        # A column's location times its own spread only repeats its shift, with more noise.
        np.fill_diagonal(change[half:, :half], 0)
        np.fill_diagonal(change[:half, half:], 0)
        quadratic = _shrink_matrix(change, noise)
        gains = np.square(linear, dtype=np.float64)
        gains[joint] += np.square(quadratic).sum(axis=1) / 2
        linear[joint] = whiten @ linear[joint]
        offset = -float(quadratic.trace()) / 2
        return cls(linear, joint, whiten @ quadratic @ whiten / 2, offset, gains.reshape(2, -1).sum(axis=0))

    def log_odds(self, terms: Array) -> Floats:
        joint = _only(terms, self.joint)
        raw = self.offset + self.linear @ terms + np.einsum("ij,ij->j", self.quadratic @ joint, joint)
        return MOST_LOG_ODDS * np.tanh(raw.astype(np.float64) / MOST_LOG_ODDS)


def _only(terms: Array, joint: Ints) -> Array:
    """Spares the copy where all terms are modelled."""
    return terms if len(terms) <= 2 * WHOLE_COLUMNS else terms[joint]


def _second_moments(lines: Array) -> Array:
    return lines @ lines.T / lines.shape[1]


def _joint_terms(before: Array, after: Array, shift: Array) -> Ints:
    columns = len(shift) // 2
    if columns <= WHOLE_COLUMNS:
        return np.arange(2 * columns)
    in_pairs = np.abs(_second_moments(after[:columns]) - _second_moments(before[:columns])).max(axis=1)
    ranked = np.argsort(-np.maximum(in_pairs, np.abs(shift).reshape(2, -1).max(axis=0)))
    return np.concatenate([ranked[:JOINT_LOCATIONS], ranked[:JOINT_SPREADS] + columns])


def _shrink_vector(estimates: Array, noise: float) -> Array:
    few = _outstanding(estimates, noise, estimates.size)
    return few + _widespread(estimates - few, noise, estimates.size)


def _shrink_matrix(estimates: Array, noise: float) -> Array:
    """A change may lie in a few entries, along a few directions, or a little everywhere."""
    size = len(estimates)
    few = _outstanding(estimates, noise * (1 + np.eye(size, dtype=np.float32)), size**2 / 2)
    strengths, axes = np.linalg.eigh(estimates - few)
    # Noise alone gives eigenvalues up to 2 √(size × noise): Wigner's semicircle.
    beyond = np.maximum(strengths**2 - (2 * sqrt(size) + 1) ** 2 * noise, 0)
    few += axes * np.copysign(np.sqrt(beyond), strengths) @ axes.T
    return few + _widespread(estimates - few, noise, size**2 / 2)


def _outstanding(estimates: Array, noise: float | Array, count: float) -> Array:
    """The estimates that stand above the largest that noise would give among `count`."""
    limit = 2 * log(count) + 2
    return estimates * (1 - (limit / np.maximum(estimates**2 / noise, limit)) ** 2)


def _widespread(estimates: Array, noise: float, count: float) -> Array:
    """James-Stein shrinkage, with a margin. A trace always stays, or no change would tie all the rows."""
    excess = max(float(np.square(estimates).mean()) / noise, 1)
    return estimates * max(1 - (1 + sqrt(2 / count)) / excess, 0.05 / sqrt(count))
