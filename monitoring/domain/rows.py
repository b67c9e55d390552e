"""Rows of a prediction log, in the one shape that every layer above the sources works on."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from datetime import UTC, datetime
from typing import Any

import numpy as np
import pyarrow as pa

from monitoring.domain.arrays import Bools, Floats, Ints, Times


def as_time(moment: datetime) -> np.datetime64:
    """A moment in the unit of `Rows.timestamp`."""
    return np.datetime64(moment.astimezone(UTC).replace(tzinfo=None), "us")


def as_moment(time: np.datetime64) -> datetime:
    """The inverse of `as_time`."""
    return time.astype(datetime).replace(tzinfo=UTC)


def _no_columns() -> pa.Table:
    return pa.table({})


@dataclass(frozen=True)
class Rows:
    """Aligned columns, ordered by time and then by content, so that no result depends on a database's order.

    A role that the monitor does not declare, or that the source lacks, is None. Arrow columns are
    float64 (numbers) or string (everything else); in NumPy columns NaN and NaT stand for NULL.
    """

    count: int
    features: pa.Table
    """Under the monitor's names. A feature that the source has lost is absent."""
    malformed: pa.Table = field(default_factory=_no_columns)
    """A boolean column for each feature with values that could not be read. Those values are null."""
    segments: pa.Table = field(default_factory=_no_columns)
    class_scores: pa.Table = field(default_factory=_no_columns)
    """One probability column for each class, named after the class."""
    timestamp: Times | None = None
    id: pa.ChunkedArray | None = None
    """In the source's own type: a float would round large keys."""
    score: Floats | None = None
    prediction: pa.ChunkedArray | None = None
    label: pa.ChunkedArray | None = None
    """As logged, booleans as 0 and 1. `policy.labels` decides what it means and when it may be used."""
    labelled_at: Times | None = None
    latency_ms: Floats | None = None
    error: Bools | None = None
    model_version: pa.ChunkedArray | None = None
    treated: Bools | None = None
    control: Bools | None = None
    shadow: Bools | None = None
    unit: pa.ChunkedArray | None = None
    outcome: Floats | None = None

    def __len__(self) -> int:
        return self.count

    def __getitem__(self, which: slice | Bools | Ints) -> "Rows":
        """Select rows by a slice (without copying), a mask or positions."""
        if isinstance(which, slice):
            count = len(range(self.count)[which])
        else:
            which = np.flatnonzero(which) if which.dtype == bool else which
            count = len(which)
        return Rows(count, **{name: _select(getattr(self, name), which) for name in _COLUMNS})

    def sampled(self, most: int) -> "Rows":
        """At most so many. Rows come in a fixed order, so the same ones always give the same draw."""
        if len(self) <= most:
            return self
        return self[np.sort(np.random.default_rng(0).choice(len(self), most, replace=False))]

    @staticmethod
    def concat(parts: Sequence["Rows"]) -> "Rows":
        """Join one or more batches from the same source, in the order given."""
        if len(parts) == 1:
            return parts[0]
        return Rows(sum(map(len, parts)), **{name: _join(parts, name) for name in _COLUMNS})


_COLUMNS = [column.name for column in fields(Rows) if column.name != "count"]


def _select(column: Any, which: slice | Bools | Ints) -> Any:
    if column is None or (isinstance(column, pa.Table) and not column.num_columns):
        return column
    if isinstance(which, slice) or isinstance(column, np.ndarray):
        return column[which]
    return column.take(which)


def _join(parts: Sequence[Rows], name: str) -> Any:
    columns = [getattr(part, name) for part in parts]
    match columns[0]:
        case None:
            return None
        case np.ndarray():
            return np.concatenate(columns)
        case pa.Table():
            return _join_tables(columns, [len(part) for part in parts])
        case _:
            return pa.chunked_array([chunk for column in columns for chunk in column.chunks], columns[0].type)


def _join_tables(tables: Sequence[pa.Table], lengths: Sequence[int]) -> pa.Table:
    """A column that only some batches have is null in the others."""
    # A table without columns has no length of its own, so lend it one.
    sized = [
        table if table.num_columns else pa.table({"": pa.nulls(length)})
        for table, length in zip(tables, lengths, strict=True)
    ]
    joined = pa.concat_tables(sized, promote_options="default")
    return joined.select([name for name in joined.column_names if name])
