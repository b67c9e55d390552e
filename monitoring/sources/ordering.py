"""An order for rows that does not depend on the order in which they came."""

from collections.abc import Iterable, Sequence

import pyarrow as pa
import pyarrow.compute as pc

from monitoring.sources.values import Column, as_values
from monitoring.stats.row_sample import row_keys


def canonical_order(keys: Sequence[Column], *contents: Sequence[Column]) -> pa.Array:
    """Positions that sort by `keys`, and break ties by a hash of each of `contents` in turn.

    A hash, because sorting by the values would line up a batch with one timestamp by its first feature.
    """
    if keys:
        order = _sort(keys)
        if not _has_ties(key.take(order) for key in keys):
            return order
    hashes = (row_keys(map(as_values, columns), len(columns[0])) for columns in contents if columns)
    return _sort([*keys, *map(pa.array, hashes)])


def _sort(keys: Sequence[Column]) -> pa.Array:
    table = pa.table({str(position): key for position, key in enumerate(keys)}).combine_chunks()
    return pc.sort_indices(table, [(name, "ascending") for name in table.column_names])


def _has_ties(sorted_keys: Iterable[Column]) -> bool:
    tied = pa.scalar(True)
    for key in sorted_keys:
        tied = pc.and_(tied, pc.equal(key[1:], key[:-1]).fill_null(True))
        if not pc.any(tied).as_py():
            return False
    return True
