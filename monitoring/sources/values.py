"""Columns of any type turned into numbers, text or flags, by one set of rules for every source."""

import json
from collections.abc import Sequence
from contextlib import suppress
from datetime import date
from decimal import Decimal
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from monitoring.domain.arrays import Bools, Floats

Column: TypeAlias = pa.ChunkedArray

NUMBER = r"(?i)^[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|inf|infinity|nan)$"
FALSE_WORDS = ("", "0", "f", "false", "n", "no", "none", "null", "nan", "na", "n/a", "ok", "success")

_PER_SECOND = {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}
_SECONDS_A_DAY = 86_400
_LARGEST_WHOLE = 2.0**63


def decoded(column: Column) -> Column:
    """Without dictionary encoding, and with one type for all text."""
    if pa.types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    if pa.types.is_large_string(column.type) or pa.types.is_string_view(column.type):
        return column.cast(pa.string())
    return column


def is_text(column: Column) -> bool:
    return pa.types.is_string(column.type)


def is_empty(column: Column) -> bool:
    return column.null_count == len(column)


def is_quantity(kind: pa.DataType) -> bool:
    """Numbers, times and durations: what has an order and distances."""
    checks = (pa.types.is_floating, pa.types.is_integer, pa.types.is_decimal, pa.types.is_temporal)
    return any(check(kind) for check in checks) and not pa.types.is_interval(kind)


def only_where(keep: Column, column: Column) -> Column:
    # Given a null scalar, Arrow before version 24 corrupts a slice of text.
    return pc.if_else(keep, column, pa.nulls(len(column), column.type))


def matches(column: Column, pattern: str) -> Column:
    return pc.match_substring_regex(column, pattern)


def cast_to_first(text: Column, *kinds: pa.DataType) -> Column | None:
    """As the first of `kinds` that every value fits, if there is one."""
    for kind in kinds:
        with suppress(pa.ArrowInvalid):
            text[:1_000].cast(kind)  # A cast that fails is slow, so a few rows go first.
            return text.cast(kind)
    return None


def as_values(column: Column) -> Column:
    """Quantities as float64, everything else as text."""
    column = decoded(column)
    numeric = is_quantity(column.type) or pa.types.is_null(column.type)
    return as_numbers(column) if numeric else as_text(column)


def as_numbers(column: Column) -> Column:
    """Float64, and null where a value is no number. Dates count days since 1970, durations seconds."""
    column = decoded(column)
    kind = column.type
    if pa.types.is_float64(kind):
        return column
    if pa.types.is_date(kind):
        return as_numbers(column.cast(pa.timestamp("ms")))
    if pa.types.is_time32(kind):
        return as_numbers(column.cast(pa.time64("us")))
    if hasattr(kind, "unit"):
        days = _SECONDS_A_DAY if pa.types.is_timestamp(kind) else 1
        return pc.divide(as_numbers(column.cast(pa.int64())), _PER_SECOND[kind.unit] * days)
    if pa.types.is_decimal(kind):
        # Through text, which rounds correctly, as Postgres and Python do.
        return column.cast(pa.string()).cast(pa.float64())
    if is_quantity(kind) or pa.types.is_boolean(kind) or pa.types.is_null(kind):
        return column.cast(pa.float64(), safe=False)
    text = pc.utf8_trim_whitespace(as_text(column))
    return only_where(matches(text, NUMBER), text).cast(pa.float64())


def as_text(column: Column) -> Column:
    """Text that does not depend on how the value was stored.

    Examples
    --------
    >>> as_text(pa.chunked_array([[7.0, 2.5, 1e12, float("nan")]])).to_pylist()
    ['7', '2.5', '1000000000000', None]
    """
    column = decoded(column)
    kind = column.type
    if is_text(column):
        return column
    if pa.types.is_floating(kind) or pa.types.is_decimal(kind):
        numbers = as_numbers(column)
        numbers = only_where(pc.invert(pc.is_nan(numbers)), numbers)
        whole = pc.and_(pc.equal(numbers, pc.floor(numbers)), pc.less(pc.abs(numbers), _LARGEST_WHOLE))
        integers = only_where(whole, numbers).cast(pa.int64(), safe=False)
        return pc.coalesce(integers.cast(pa.string()), numbers.cast(pa.string()))
    if any(check(kind) for check in (pa.types.is_integer, pa.types.is_boolean, pa.types.is_null)):
        return column.cast(pa.string())
    return pa.chunked_array([[text_of(value) for value in column.to_pylist()]], pa.string())


def as_floats(column: Column) -> Floats:
    return as_numbers(column).to_numpy()


def as_flags(column: Column) -> Bools:
    """True for true, for a number other than 0, and for text such as an error's. NULL is false."""
    column = decoded(column)
    if is_text(column):
        words = pc.utf8_lower(pc.utf8_trim_whitespace(column.fill_null("")))
        return ~pc.is_in(words, pa.array(FALSE_WORDS)).to_numpy()
    return np.nan_to_num(as_floats(column)) != 0


def column_of(values: Sequence[Any]) -> Column:
    """Python values as a column. Values of mixed types become text."""
    try:
        array = pa.array(values, from_pandas=True)
    except (pa.ArrowException, OverflowError):
        array = None
    if array is None or pa.types.is_nested(array.type) or _took_flags_for_numbers(array, values):
        array = pa.array([text_of(value) for value in values], pa.string())
    return pa.chunked_array([array]) if isinstance(array, pa.Array) else array


def _took_flags_for_numbers(array: pa.Array, values: Sequence[Any]) -> bool:
    return isinstance(values, list) and pa.types.is_floating(array.type) and bool in set(map(type, values))


def text_of(value: Any) -> str | None:
    """`as_text`, for one Python value."""
    match value:
        case None | str():
            return value
        case bool() | np.bool_():
            return str(value).lower()
        case float() | Decimal():
            number = float(value)
            whole = number.is_integer() and abs(number) < _LARGEST_WHOLE
            return None if np.isnan(number) else str(int(number) if whole else number)
        case date():
            return value.isoformat().removesuffix("+00:00").removesuffix("T00:00:00")
        case bytes():
            return value.decode(errors="backslashreplace")
        case dict() | list():
            return json.dumps(value, sort_keys=True, default=str)
        case _:
            return str(value)
