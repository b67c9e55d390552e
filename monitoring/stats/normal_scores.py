"""Put columns of any unit, shape and kind on one scale."""

import numpy as np
from scipy.special import ndtri

from monitoring.domain.arrays import Array, Floats
from monitoring.stats.row_sample import PooledRows


def normal_scores(rows: PooledRows) -> Array:
    """Replace each value by the normal quantile of its mid-rank among both sides' rows.

    NULL ranks lowest, and categories rank by how common they are. The side that a row came from plays
    no part, so nothing leaks into a test that follows.
    """
    count = rows.values.shape[1]
    score_of = ndtri(np.arange(1, 2 * count) / (2 * count)).astype(np.float32)
    scores = np.empty(rows.values.shape, np.float32)
    for line, values in enumerate(np.fmax(rows.values, -np.inf)):
        order = values.argsort()
        sizes = _run_lengths(values[order])
        if len(sizes) == count:
            scores[line, order] = score_of[::2]
            continue
        ranked = sizes.argsort(kind="stable") if rows.categorical[line] else slice(None)
        ends = np.empty_like(sizes)
        ends[ranked] = sizes[ranked].cumsum()
        scores[line, order] = score_of[2 * ends - sizes - 1].repeat(sizes)
    return scores


def _run_lengths(ordered: Floats) -> Array:
    starts = np.ones(len(ordered) + 1, bool)
    np.not_equal(ordered[1:], ordered[:-1], out=starts[1:-1])
    edges = starts.nonzero()[0]
    return edges[1:] - edges[:-1]
