"""An order for rows that does not depend on the order in which they came."""

from collections.abc import Iterable, Sequence
from zlib import crc32

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from monitoring.sources.values import Column, as_values, is_text

_ODD_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


def canonical_order(keys: Sequence[Column], *contents: Sequence[Column]) -> pa.Array:
    """Positions that sort by `keys`, and break ties by a hash of each of `contents` in turn.

    A hash, because sorting by the values would line up a batch with one timestamp by its first feature.
    """
    if keys:
        order = _sort(keys)
        if not _has_ties(key.take(order) for key in keys):
            return order
    return _sort([*keys, *(pa.array(_hash_rows(columns)) for columns in contents if columns)])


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


def _hash_rows(columns: Sequence[Column]) -> NDArray[np.uint64]:
    hashes = np.zeros(len(columns[0]), np.uint64)
    for column in columns:
        hashes ^= _bits(as_values(column))
        hashes *= _ODD_MULTIPLIER
        hashes ^= hashes >> np.uint64(32)
    return hashes


def _bits(column: Column) -> NDArray[np.uint64]:
    if not is_text(column):
        return column.fill_null(0.0).to_numpy().view(np.uint64)
    encoded = column.fill_null("").combine_chunks().dictionary_encode()
    levels = np.array([crc32(level) for level in encoded.dictionary.cast(pa.binary()).to_pylist()], np.uint64)
    return levels[encoded.indices.to_numpy()]
