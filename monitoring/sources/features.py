"""Any table as feature columns of float64 or text, the same for monitoring, training and serving."""

from collections.abc import Collection, Mapping, Sequence
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from monitoring.domain.columns import Kind
from monitoring.domain.errors import InputError
from monitoring.domain.flags import NUMBERS, WORDS, Spelling
from monitoring.sources.dates import ISO_DATE, parse_times
from monitoring.sources.documents import holds_objects, unpack_documents
from monitoring.sources.names import match_columns, no_such_column
from monitoring.sources.values import (
    Column,
    as_numbers,
    as_text,
    as_values,
    column_of,
    decoded,
    is_text,
    matches,
    only_where,
    text_of,
)

UNTYPED = {b"spia": b"untyped"}
"""Schema metadata of a table read from text, where a column's type is only inferred from its values."""

CODE = r"^(0\d|\d{19,}$)"
"""Digits that a number would not keep: a leading zero, or too many."""

_MOSTLY = 0.9


def as_table(data: Any) -> pa.Table:
    """An Arrow table from a DataFrame, a list of records, a dict of columns, or any Arrow stream."""
    if isinstance(data, pa.Table):
        table = data
    elif hasattr(data, "iloc") and hasattr(data, "columns"):
        columns = [column_of(_values_of(series)) for _, series in data.items()]
        table = pa.table(columns, names=[str(name) for name in data.columns])
    elif isinstance(data, Mapping):
        table = pa.table({str(name): column_of(values) for name, values in data.items()})
    elif isinstance(data, Sequence) and all(isinstance(record, Mapping) for record in data):
        names = dict.fromkeys(name for record in data for name in record)
        table = pa.table({str(name): column_of([record.get(name) for record in data]) for name in names})
    elif hasattr(data, "__arrow_c_stream__") and not hasattr(data, "iloc"):
        table = pa.table(data)
    else:
        raise InputError(f"expected a DataFrame or an Arrow table, but got a {type(data).__name__}")
    names_given = table.column_names
    if len(set(names_given)) < len(names_given):
        repeated = next(name for name in names_given if names_given.count(name) > 1)
        raise InputError(f"two columns are named {repeated!r}; rename one")
    return table


def as_features(
    data: Any,
    names: Sequence[str] | None = None,
    *,
    categorical: Collection[str] = (),
    kinds: Mapping[str, Kind] | None = None,
) -> pa.Table:
    """Quantities as float64; booleans, codes and everything else as text.

    Parameters
    ----------
    data
        Anything that `as_table` takes.
    names
        The columns to keep, in this order: by default those of `kinds`, else all. One that is neither a
        column nor a key of a JSON column is an error.
    categorical
        Columns that are text whatever their type.
    kinds
        What a model was trained on. A value that cannot be of its column's kind becomes null.

    Examples
    --------
    >>> as_features([{"amount": 3, "shop": 7.0, "new": True}], categorical=["shop"]).to_pylist()
    [{'amount': 3.0, 'shop': '7', 'new': 'true'}]
    """
    table = as_table(data)
    names = list(kinds or table.column_names) if names is None else names
    found = {name: table[actual] for name, actual in match_columns(names, table.column_names).items()}
    if missing := [name for name in names if name not in found]:
        found |= _from_documents(table, missing)
    kinds = {**dict.fromkeys(categorical, Kind.CATEGORICAL), **(kinds or {})}
    untyped = table.schema.metadata == UNTYPED
    return pa.table({name: _as_feature(found[name], kinds.get(name), untyped) for name in names})


def as_kind(column: Column, kind: Kind) -> Column:
    if kind is Kind.CATEGORICAL:
        return as_text(column)
    if pa.types.is_float64(column.type):
        return column
    column = decoded(column)
    numbers = as_numbers(column)
    if is_text(column) and numbers.null_count > column.null_count:
        return pc.coalesce(numbers, _days_of(column))
    return numbers


def respelled(column: Column, spelling: Spelling | None) -> Column:
    """A flag in another spelling. A column that is none keeps its type.

    Examples
    --------
    >>> respelled(pa.chunked_array([[1.0, None, 0.0]]), ("false", "true")).to_pylist()
    ['true', None, 'false']
    """
    if not spelling or (spelling == NUMBERS and not is_text(column)):
        return column
    text = as_text(column)
    flags = pa.array(spelling * len(WORDS)).take(pc.index_in(text, pa.array(chain(*WORDS))))
    if flags.type == column.type:
        return pc.coalesce(flags, column)
    if flags.null_count == text.null_count:
        return flags
    # Among stray words, digits can still be read as numbers.
    return respelled(column, ("0", "1")) if is_text(column) else column


def inferred_kind(column: Column) -> Kind:
    """Of untyped values: a stray word among numbers does not make them categories."""
    if not is_text(column):
        return Kind.NUMERIC
    if pc.any(matches(column, CODE)).as_py():
        return Kind.CATEGORICAL
    numbers = pc.count(as_kind(column, Kind.NUMERIC)).as_py()
    return Kind.NUMERIC if numbers > _MOSTLY * pc.count(column).as_py() else Kind.CATEGORICAL


def _from_documents(table: pa.Table, keys: list[str]) -> dict[str, Column]:
    """Rows that are exported from a log keep their features as the log does."""
    found: dict[str, Column] = {}
    for column in filter(holds_objects, map(decoded, table.columns)):
        unpacked, seen = unpack_documents(column, keys)
        found = {key: unpacked[key] for key in seen.intersection(keys)} | found
    if missing := [key for key in keys if key not in found]:
        raise no_such_column(missing, table.column_names, "the data")
    return found


def _as_feature(column: Column, kind: Kind | None, untyped: bool) -> Column:
    if kind is Kind.NUMERIC and is_text(column):
        # A flag that was logged as 0 and 1 may be sent as false and true.
        return as_kind(respelled(column, ("0", "1")), kind)
    if kind:
        return as_kind(column, kind)
    column = as_values(column)
    return as_kind(column, inferred_kind(column)) if untyped else column


def _days_of(text: Column) -> Column:
    """JSON has no dates, so a request spells them out."""
    try:
        return as_numbers(parse_times(only_where(matches(text, ISO_DATE), text), ""))
    except InputError:
        return pa.nulls(len(text), pa.float64())


def _values_of(series: Any) -> Any:
    """A pandas column in a form that Arrow takes, and takes quickly."""
    if series.dtype == object:
        return series.where(series.notna(), None)
    if series.dtype.name == "category" and series.cat.categories.dtype.kind == "O":
        return series.map(text_of, na_action="ignore")
    return series.to_numpy() if isinstance(series.dtype, np.dtype) else series
