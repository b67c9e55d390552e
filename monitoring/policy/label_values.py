"""Logged labels and predictions, whose spelling differs from source to source."""

import math
from collections.abc import Iterable

import pyarrow as pa

from monitoring.domain.arrays import Ints

MOST_CLASSES = 1_000
_BOOLEANS = {"true": "1", "yes": "1", "t": "1", "false": "0", "no": "0", "f": "0"}


def factorize(column: pa.ChunkedArray) -> tuple[list[str | float], Ints]:
    """The distinct values, and each row's place among them. A null's place is one past the last."""
    encoded = column.combine_chunks().dictionary_encode()
    values, places = encoded.dictionary.to_pylist(), encoded.indices
    return values, (places.fill_null(len(values)) if places.null_count else places).to_numpy()


def name_of(value: str | float) -> str:
    """A class or a segment as it is shown.

    Examples
    --------
    >>> name_of(1.0), name_of(2.5), name_of("fraud")
    ('1', '2.5', 'fraud')
    """
    return value if isinstance(value, str) else f"{value:.15g}"


def distinct(column: pa.ChunkedArray | None) -> list[str | float]:
    if column is None:
        return []
    # Enough to tell that there are too many, without turning a million amounts into objects.
    values = column.unique().drop_null()[: 10 * MOST_CLASSES].to_pylist()
    return [value for value in values if isinstance(value, str) or math.isfinite(value)]


def class_names(values: Iterable[str | float]) -> tuple[str, ...]:
    """One name for each class, in order of appearance."""
    names: dict[str, str] = {}
    for value in values:
        names.setdefault(class_key(value), name_of(value))
    return tuple(names.values())


def class_key(value: str | float) -> str:
    """Equal for all spellings of one class: 1, "1.0", "true". YAML, CSV and SQL each have their own."""
    if isinstance(value, str) and math.isnan(as_number(value)):
        return _BOOLEANS.get(value.lower(), value)
    return name_of(float(value) + 0.0)


def as_number(value: str | float) -> float:
    try:
        number = float(value)
    except ValueError:
        return math.nan
    return number if math.isfinite(number) else math.nan


def in_order(name: str) -> tuple[float, str]:
    return (math.inf if math.isnan(number := as_number(name)) else number, name)
