"""Features as one matrix of numbers, the same for a row alone and in any batch."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pyarrow as pa

from monitoring.domain.arrays import Array
from monitoring.domain.columns import Kind
from monitoring.domain.flags import WORDS
from monitoring.policy.label_values import factorize
from monitoring.stats.categorical import hashed, spelling_among

MOST_LEVELS = 1_000
_FEWEST_ROWS_A_LEVEL = 5
_LARGEST = 1e30
"""Well inside float32, so that sums of such values stay finite."""


@dataclass(frozen=True)
class Encoding:
    """A level is its place in the vocabulary, and all others share the next code. Missing values are NaN."""

    names: tuple[str, ...]
    vocabularies: dict[str, tuple[str, ...]]
    """Of each categorical feature, commonest first."""
    sensitive: tuple[str, ...] = ()
    """Features whose levels are stored hashed."""

    @classmethod
    def learn(cls, features: pa.Table, sensitive: Collection[str] = ()) -> Self:
        vocabularies = {
            name: tuple(hashed(level) if name in sensitive else level for level in _common(features[name]))
            for name in features.column_names
            if features[name].type == pa.string()
        }
        return cls(tuple(features.column_names), vocabularies, tuple(sensitive))

    @cached_property
    def kinds(self) -> dict[str, Kind]:
        return {name: Kind.CATEGORICAL if name in self.vocabularies else Kind.NUMERIC for name in self.names}

    @cached_property
    def levels(self) -> tuple[int, ...]:
        """How many codes each feature has; 0 for a numeric one."""
        return tuple(len(self.vocabularies[n]) + 1 if n in self.vocabularies else 0 for n in self.names)

    def encode(self, features: pa.Table) -> Array:
        matrix = np.empty((len(self.names), features.num_rows), np.float32)
        with np.errstate(over="ignore"):
            for row, name in zip(matrix, self.names, strict=True):
                column = features.column(name)
                row[:] = self._codes(name, column) if name in self.vocabularies else column.to_numpy()
        matrix[np.abs(matrix) > _LARGEST] = np.nan
        return np.ascontiguousarray(matrix.T)

    def unseen(self, matrix: Array) -> dict[str, int]:
        """For each feature, the rows whose level training never saw, or saw too rarely to learn."""
        counts = {
            name: int(np.count_nonzero(column == levels - 1))
            for name, levels, column in zip(self.names, self.levels, matrix.T, strict=True)
            if levels
        }
        return {name: count for name, count in counts.items() if count}

    @cached_property
    def _places(self) -> dict[str, dict[str, int]]:
        found = {name: {level: i for i, level in enumerate(v)} for name, v in self.vocabularies.items()}
        for name, places in found.items():
            # A flag that was logged as false and true may be sent as 0 and 1.
            stored = hashed if name in self.sensitive else str
            for truth, word in enumerate(spelling_among(list(places), name in self.sensitive) or ()):
                if (place := places.get(stored(str(word)))) is not None:
                    places |= {stored(pair[truth]): place for pair in WORDS}
        return found

    def _codes(self, name: str, column: pa.ChunkedArray) -> Array:
        levels, rows = factorize(column)
        keys = map(hashed if name in self.sensitive else str, map(str, levels))
        places, unseen = self._places[name], len(self.vocabularies[name])
        return np.array([*(places.get(key, unseen) for key in keys), np.nan])[rows]


def _common(column: pa.ChunkedArray) -> list[str]:
    levels, counts = column.drop_null().value_counts().flatten()
    tally = pa.table({"level": levels, "rows": counts}).filter(counts.to_numpy() >= _FEWEST_ROWS_A_LEVEL)
    return tally.sort_by([("rows", "descending"), ("level", "ascending")])["level"][:MOST_LEVELS].to_pylist()
