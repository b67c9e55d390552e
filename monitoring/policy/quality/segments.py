"""Splitting rows by the values of a segment column."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from monitoring.domain.arrays import Ints
from monitoring.domain.rows import Rows
from monitoring.domain.settings.monitor import Monitor
from monitoring.stats.quality.influence import commonest

MISSING, OTHER = "(missing)", "(other)"
WATCHED_VALUES = 50
"""Of each segment column, so many of the commonest values are watched and shown in a window's result."""

Levels = dict[str, tuple[str, ...]]


def levels_of(rows: Rows, monitor: Monitor, most: int = WATCHED_VALUES) -> Levels:
    """The commonest values of each segment column that is not sensitive."""
    shown = [name for name in rows.segments.column_names if name not in monitor.columns.sensitive]
    return {name: commonest(rows.segments[name].fill_null(MISSING), most) for name in shown}


def places(column: pa.ChunkedArray, values: tuple[str, ...]) -> Ints:
    """Each row's place among `values`; one past the last for any other value."""
    found = pc.index_in(column.fill_null(MISSING), pa.array(values, pa.string()))
    return found.fill_null(len(values)).to_numpy().astype(np.int64)


def groups(place: Ints, values: tuple[str, ...]) -> Iterator[tuple[str, Ints]]:
    """Each value, and last `OTHER`, with the positions of its rows."""
    order = np.argsort(place.astype(np.int16), kind="stable")
    ends = np.bincount(place, minlength=len(values) + 1).cumsum()
    return zip((*values, OTHER), np.split(order, ends[:-1]), strict=True)
