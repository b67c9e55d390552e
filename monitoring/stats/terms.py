"""What the classifier's first stage sees of a row. The side that a row came from plays no part."""

import numpy as np

from monitoring.domain.arrays import Array, Bools
from monitoring.stats.normal_odds import WHOLE_COLUMNS
from monitoring.stats.normal_scores import normal_quantiles

FACTORS = 4
_REFINEMENTS = 3


def standard_terms(ranks: Array, gaps: Bools) -> Array:
    """Each column's normal score, for location; then each one's distance from the middle, for spread.

    A gap counts as average in both. A table too wide to model whole gains a few columns that sum it up.
    """
    scores = normal_quantiles(_among_present(ranks, gaps) if gaps.any() else ranks)
    if len(scores) > WHOLE_COLUMNS:
        scores = np.concatenate([scores, _summaries(_standardized(scores))])
    terms = np.tile(scores, (2, 1))
    np.abs(scores, out=terms[len(scores) :])
    for line in np.flatnonzero(gaps.any(axis=1) & ~gaps.all(axis=1)):
        spread = terms[len(scores) + line]
        spread[gaps[line]] = spread[~gaps[line]].mean()
    return _standardized(terms)


def _among_present(ranks: Array, gaps: Bools) -> Array:
    """Gaps rank lowest. Move them to the middle, and stretch the other ranks over the whole range."""
    ranks, rows = ranks.copy(), ranks.shape[1]
    for line in np.flatnonzero(gaps.any(axis=1)):
        missing = np.count_nonzero(gaps[line])
        stretched = (ranks[line] + 1 - 2 * missing) * (rows / max(rows - missing, 1)) - 1
        ranks[line] = np.where(gaps[line], rows - 1, stretched)
    return ranks


def _summaries(scores: Array) -> Array:
    """The leading principal components, by subspace iteration, and each row's distance from them."""
    axes = np.random.default_rng(0).standard_normal((len(scores), FACTORS), np.float32)
    for _ in range(_REFINEMENTS):
        axes = np.linalg.qr(scores @ (axes.T @ scores).T).Q
    factors = axes.T @ scores
    rest = np.einsum("ij,ij->j", scores, scores) - np.einsum("ij,ij->j", factors, factors)
    return _standardized(np.vstack([factors, np.sqrt(np.abs(rest))]))


def _standardized(lines: Array) -> Array:
    """In place."""
    lines -= lines.mean(axis=1, keepdims=True)
    lines /= np.sqrt(np.einsum("ij,ij->i", lines, lines) / lines.shape[1] + 1e-4)[:, None]
    return lines
