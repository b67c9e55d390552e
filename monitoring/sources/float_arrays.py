"""Many columns of floats, sent as one value a row. The driver decodes a value ten times slower than NumPy."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

# Postgres's binary form of an array with one dimension: a header, then each value after its length.
_HEADER = "V20"
_ELEMENT = np.dtype([("length", "V4"), ("value", ">f8")])


def packed(values: Sequence[str]) -> str:
    """The SQL for them all. NULL goes as NaN, which means the same and keeps the rows equally long."""
    elements = ", ".join(f"coalesce({value}::float8, 'NaN')" for value in values)
    return f"array_send(ARRAY[{elements}])"


def unpacked(rows: pa.BinaryArray, count: int) -> list[pa.Array]:
    layout = np.dtype([("header", _HEADER), ("elements", _ELEMENT, (count,))])
    values = np.frombuffer(rows.buffers()[-1] or b"", layout, len(rows))["elements"]["value"]
    return [pa.array(column.astype(np.float64), from_pandas=True) for column in values.T]
