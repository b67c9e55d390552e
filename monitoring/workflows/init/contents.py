"""What a column's values look like."""

import pyarrow as pa
import pyarrow.compute as pc

from monitoring.sources.dates import DATE
from monitoring.sources.values import Column, as_numbers, as_text, is_empty, is_text, matches


def is_time(column: Column) -> bool:
    if is_text(column):
        return mostly(column, DATE)
    return pa.types.is_timestamp(column.type) or pa.types.is_date(column.type)


def is_time_or_epoch(column: Column) -> bool:
    return is_time(column) or (is_number(column) and (pc.min(column).as_py() or 0) > 1e8)


def is_number(column: Column) -> bool:
    kind = column.type
    return pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind)


def is_probability(column: Column) -> bool:
    ends = pc.min_max(as_numbers(column)).as_py()
    return is_number(column) and (is_empty(column) or 0 <= ends["min"] <= ends["max"] <= 1)


def is_flag(column: Column) -> bool:
    return {value.lower() for value in levels(column)} <= {"0", "1", "true", "false", "t", "f", "yes", "no"}


def is_key(column: Column) -> bool:
    fractions = pa.types.is_floating(column.type) and not is_whole(column)
    return not fractions and len(levels(column)) > 0.95 * len(column)


def is_whole(column: Column) -> bool:
    """Whatever the type: one missing value makes pandas write 7 as 7.0."""
    return is_number(column) and mostly(as_text(column), r"^-?\d+$")


def levels(column: Column) -> list[str]:
    return as_text(column).unique().drop_null().to_pylist()


def mostly(text: Column, pattern: str) -> bool:
    return (pc.mean(matches(text, pattern)).as_py() or 0) > 0.5
