"""Ways to cut one column, or a few, into cells."""

from collections.abc import Sequence
from math import prod
from typing import NamedTuple, Self

import numpy as np

from monitoring.domain.arrays import Array, Ints
from monitoring.stats.normal_scores import look_up

BINS = 256


def fine_bins(ranks: Array) -> Array:
    """Equally full bins, from `half_ranks`."""
    halves = 2 * ranks.shape[1]
    return look_up((np.arange(1, halves) * BINS // halves).astype(np.uint8), ranks)


class Scale(NamedTuple):
    """Groups a column's bins into cells."""

    cell_of: Ints
    merge: Array
    """The same as a matrix, with a line for each bin: it adds up the bins of each cell."""

    @classmethod
    def cut_at(cls, *edges: int) -> Self:
        cell_of = np.digitize(np.arange(BINS), edges)
        return cls(cell_of, np.eye(len(edges) + 1, dtype=np.float32)[cell_of])

    @classmethod
    def even(cls, cells: int, steps: int = BINS) -> Self:
        """As even as cuts between `steps` equal parts allow."""
        return cls.cut_at(*np.arange(1, cells) * steps // cells * (BINS // steps))

    @property
    def size(self) -> int:
        return self.merge.shape[1]


class Grid(NamedTuple):
    columns: Ints
    scales: tuple[Scale, ...]

    def cells(self, bins: Array) -> Ints:
        cells = self.scales[0].cell_of.take(bins[self.columns[0]])
        for column, scale in zip(self.columns[1:], self.scales[1:], strict=True):
            cells = cells * scale.size + scale.cell_of.take(bins[column])
        return cells

    @property
    def size(self) -> int:
        return prod(scale.size for scale in self.scales)


def add_by_cell(sums: Array, cells: Ints, weights: Sequence[Array]) -> None:
    """One line of `sums` for each of `weights`. It is faster than `bincount`, which scans twice."""
    for line, weight in enumerate(weights):
        np.add.at(sums[line], cells, weight)
