"""Maximum mean discrepancy with a Gaussian kernel, on a capped sample.

References
----------
Gretton, Borgwardt, Rasch, Schölkopf and Smola (2012), JMLR 13, 723-773.
"""

from functools import partial

import numpy as np

from monitoring.domain.arrays import Array, Bools
from monitoring.domain.columns import MmdResult
from monitoring.stats.normal_scores import normal_scores
from monitoring.stats.permutation import permutation_p_value
from monitoring.stats.row_sample import PooledRows, RowSample
from monitoring.stats.threads import single_threaded_blas

MOST_ROWS = 500
"""A side. The kernel's cost grows with the square of this."""
FEWEST_ROWS = 5


def mmd_test(reference: RowSample, window: RowSample, permutations: int = 0) -> MmdResult:
    """The unbiased estimate of MMD² over the columns' normal scores; null with too few rows."""
    rows = PooledRows.of(reference, window, MOST_ROWS, MOST_ROWS)
    if not rows.names or min(len(reference), len(window)) < FEWEST_ROWS:
        return MmdResult()
    with single_threaded_blas():
        statistic = partial(squared_mmd, gaussian_kernel(normal_scores(rows).T))
        mmd = statistic(rows.in_window)
        return MmdResult(mmd=mmd, p_value=permutation_p_value(statistic, rows.in_window, mmd, permutations))


def gaussian_kernel(points: Array) -> Array:
    """exp(-d² / mean d²) between all pairs of points, with zeros on the diagonal."""
    lengths = np.square(points).sum(axis=1)
    distances = lengths[:, None] + lengths - 2 * points @ points.T
    kernel = np.exp(distances / -(distances.mean() or 1)).astype(np.float64)
    np.fill_diagonal(kernel, 0)
    return kernel


def squared_mmd(kernel: Array, in_window: Bools) -> float:
    sides = np.array([~in_window, in_window], np.float64)
    (within_reference, between), (_, within_window) = sides @ kernel @ sides.T
    n, m = sides.sum(axis=1)
    return float(within_reference / (n * (n - 1)) + within_window / (m * (m - 1)) - 2 * between / (n * m))
