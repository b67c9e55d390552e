"""Put columns of any unit, shape and kind on one scale."""

import numpy as np
from scipy.special import ndtri

from monitoring.domain.arrays import Array, Floats
from monitoring.stats.row_sample import PooledRows
from monitoring.stats.threads import map_columns


def half_ranks(rows: PooledRows) -> Array:
    """Twice each value's mid-rank among both sides' rows: whole numbers from 0 to 2 (rows - 1).

    NULL ranks lowest, and categories rank by how common they are. The side that a row came from plays
    no part, so nothing leaks into a test that follows.
    """
    count = rows.values.shape[1]
    ranks, untied = np.empty(rows.values.shape, np.int32), np.arange(0, 2 * count, 2, np.int32)

    def rank(line: int) -> None:
        values = np.fmax(rows.values[line], -np.inf)
        order = values.argsort()
        sizes = _run_lengths(values.take(order))
        if len(sizes) == count:
            ranks[line][order] = untied
            return
        ranked = sizes.argsort(kind="stable") if rows.categorical[line] else slice(None)
        ends = np.empty_like(sizes)
        ends[ranked] = sizes[ranked].cumsum()
        ranks[line][order] = (2 * ends - sizes - 1).repeat(sizes)

    map_columns(rank, range(len(ranks)), count)
    return ranks


def normal_scores(rows: PooledRows) -> Array:
    return normal_quantiles(half_ranks(rows))


def normal_quantiles(ranks: Array) -> Array:
    halves = 2 * ranks.shape[1]
    return ndtri(np.arange(1, halves) / halves).astype(np.float32).take(ranks)


def _run_lengths(ordered: Floats) -> Array:
    starts = np.ones(len(ordered) + 1, bool)
    np.not_equal(ordered[1:], ordered[:-1], out=starts[1:-1])
    edges = starts.nonzero()[0]
    return edges[1:] - edges[:-1]
