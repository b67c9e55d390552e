"""Put columns of any unit, shape and kind on one scale."""

import numpy as np
from scipy.special import ndtri

from monitoring.domain.arrays import Array
from monitoring.stats.row_sample import PooledRows
from monitoring.stats.sorted_sample import run_edges
from monitoring.stats.threads import map_columns


def half_ranks(rows: PooledRows) -> Array:
    """Twice each value's mid-rank among both sides' rows: whole numbers from 0 to 2 (rows - 1).

    NULL ranks lowest, and categories rank by how common they are. The side that a row came from plays
    no part, so nothing leaks into a test that follows.
    """
    count = rows.values.shape[1]
    ranks, untied = np.empty(rows.values.shape, np.int32), np.arange(0, 2 * count, 2, dtype=np.int32)

    def rank(line: int) -> None:
        values = np.fmax(rows.values[line], -np.inf)
        order = values.argsort()
        sizes = np.diff(run_edges(values.take(order)))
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
    return look_up(ndtri(np.arange(1, halves) / halves).astype(np.float32), ranks)


def look_up(table: Array, ranks: Array) -> Array:
    """A line at a time: all at once, NumPy would first make a copy of the ranks that is twice as large."""
    found = np.empty(ranks.shape, table.dtype)
    for line, places in zip(found, ranks, strict=True):
        table.take(places, out=line, mode="clip")
    return found
