"""Seeded samples of whole rows, which depend on the rows and not on their order."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from typing import Self
from zlib import crc32

import numpy as np
import pyarrow as pa

from monitoring.domain.arrays import Array, Bools, Floats, Ints

SAMPLE_ROWS = 10_000
SAMPLE_CELLS = 2_000_000
"""Tables of over 200 columns give fewer rows."""
_MIX = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True, eq=False)
class RowSample:
    """Rows in random order, so that any stretch of them is a fair sample too."""

    names: tuple[str, ...]
    categorical: Bools
    values: Floats
    """One line for each column. A category stands as its hash, and NULL as NaN."""
    fingerprint: int
    """A hash of all the rows that it was drawn from."""

    @classmethod
    def of(cls, features: pa.Table) -> Self:
        size = min(SAMPLE_ROWS, max(SAMPLE_CELLS // max(features.num_columns, 1), 1_000), features.num_rows)
        keys = row_keys(features.columns, features.num_rows)
        drawn = features.take(draw(keys, size))
        return cls(
            tuple(features.column_names),
            np.array([kind != pa.float64() for kind in features.schema.types], bool),
            np.array([_as_numbers(column) for column in drawn.columns]).reshape(features.num_columns, size),
            int(keys.sum() >> np.uint64(32)),
        )

    def __len__(self) -> int:
        return self.values.shape[1]

    def select(self, names: Collection[str]) -> Self:
        lines = [line for line, name in enumerate(self.names) if name in names]
        kept = tuple(self.names[line] for line in lines)
        return replace(self, names=kept, categorical=self.categorical[lines], values=self.values[lines])


@dataclass(frozen=True, eq=False)
class PooledRows:
    """Rows of both sides over the columns that they share, the reference's first."""

    names: list[str]
    categorical: Bools
    values: Floats
    in_window: Bools

    @classmethod
    def of(cls, reference: RowSample, window: RowSample, reference_rows: int, window_rows: int) -> Self:
        """Take up to so many rows of each side."""
        in_window = zip(window.names, window.categorical, strict=True)
        line_of = {column: line for line, column in enumerate(in_window)}
        columns = enumerate(zip(reference.names, reference.categorical, strict=True))
        shared = {line: line_of[column] for line, column in columns if column in line_of}
        n, m = min(reference_rows, len(reference)), min(window_rows, len(window))
        # Each window meets its own stretch of the reference, or all would share the luck of one draw.
        start = (window.fingerprint - reference.fingerprint) % (len(reference) - n + 1)
        values = np.empty((len(shared), n + m))
        for pooled, (before, after) in zip(values, shared.items(), strict=True):
            pooled[:n], pooled[n:] = reference.values[before, start : start + n], window.values[after, :m]
        names = [reference.names[line] for line in shared]
        return cls(names, reference.categorical[list(shared)], values, np.arange(n + m) >= n)


def row_keys(columns: Iterable[pa.ChunkedArray], rows: int) -> Array:
    """A hash of each row, over float64 and string columns."""
    keys = np.zeros(rows, np.uint64)
    for column in columns:
        keys ^= _as_numbers(column).view(np.uint64)
        keys ^= keys >> np.uint64(32)
        keys *= _MIX
    return keys


def draw(keys: Array, size: int) -> Ints:
    """Positions of random rows. Taking the lowest keys would take all copies of a repeated row, or none."""
    # Seeded by the rows: under one fixed seed, two tables of few distinct rows would be drawn in step.
    return keys.argsort()[np.random.default_rng(keys.sum()).choice(len(keys), size, replace=False)]


def _as_numbers(column: pa.ChunkedArray) -> Floats:
    if column.type == pa.float64():
        return column.to_numpy()
    coded = column.combine_chunks().dictionary_encode(null_encoding="encode")
    levels = coded.dictionary.cast(pa.binary()).fill_null(b"").to_numpy(zero_copy_only=False)
    hashes = np.fromiter(map(crc32, levels), np.float64, len(levels))
    hashes[coded.dictionary.is_null().to_numpy(zero_copy_only=False)] = np.nan
    return hashes.take(coded.indices.to_numpy())
