"""How much a score depends on each feature, found without the model: an additive fit to its scores."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from monitoring.domain.arrays import Floats, Ints

BINS = 12
"""Ten for values, one for other categories and one for what is missing."""
_PASSES = 8


@dataclass(frozen=True)
class Bins:
    """A number's deciles, or the commonest categories."""

    edges: Floats
    categories: tuple[str, ...]

    @staticmethod
    def of(column: pa.ChunkedArray) -> "Bins":
        if column.type != pa.float64():
            return Bins(np.empty(0), commonest(column, BINS - 2))
        values = column.to_numpy()
        values = np.sort(values[np.isfinite(values)])
        deciles = values[np.arange(1, BINS - 2) * len(values) // (BINS - 2)] if len(values) else values
        return Bins(np.unique(deciles), ())

    def place(self, column: pa.ChunkedArray) -> Ints:
        if column.type == pa.float64():
            values = column.to_numpy()
            return np.where(np.isnan(values), BINS - 1, self.edges.searchsorted(values))
        known = pc.index_in(column, pa.array([*self.categories, None], pa.string())).fill_null(-1).to_numpy()
        return np.array([*range(len(self.categories)), BINS - 1, BINS - 2])[known]


def commonest(column: pa.ChunkedArray, most: int) -> tuple[str, ...]:
    """The commonest values of a text column; among equals, the first in the alphabet."""
    counts = pa.Table.from_struct_array(column.drop_null().value_counts())
    ordered = counts.sort_by([("counts", "descending"), ("values", "ascending")])
    return tuple(ordered["values"][:most].to_pylist())


def additive_effects(bins: Mapping[str, Ints], score: Floats) -> dict[str, Floats]:
    """The effect of each bin of each feature on the score's rank, by backfitting, in standard deviations.

    A feature that only correlates with one that the model uses gets little credit.
    """
    ordered = np.sort(score)
    left = (ordered.searchsorted(score) + ordered.searchsorted(score, "right")).astype(np.float64)
    left = (left - left.mean()) / (left.std() or 1)
    counts = {name: np.maximum(np.bincount(place, minlength=BINS), 1) for name, place in bins.items()}
    effects = {name: np.zeros(BINS) for name in bins}

    def step(name: str) -> Floats:
        return np.bincount(bins[name], left, BINS) / counts[name]

    # The strongest go first, so that they and not their correlates take what is shared.
    for name in sorted(bins, key=lambda name: -counts[name] @ step(name) ** 2) * _PASSES:
        change = step(name)
        effects[name] += change
        left -= change[bins[name]]
    return effects
