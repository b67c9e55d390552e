"""Line up two tables of any origin as feature columns under the same names."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from monitoring.domain.columns import Kind
from monitoring.domain.errors import InputError
from monitoring.domain.flags import spelling_of
from monitoring.sources.dates import ISO_DATE
from monitoring.sources.features import UNTYPED, as_features, as_table, respelled
from monitoring.sources.names import match_columns, no_such_column
from monitoring.stats.profile import kind_of
from monitoring.stats.row_sample import draw, row_keys

MOST_ROWS = 1_000_000
"""A longer table is sampled down to this."""
BATCH_ROWS = 100_000


@dataclass(frozen=True)
class Pair:
    reference: pa.Table
    current: pa.Table
    """The columns that the reference has too, under its names."""
    reference_rows: int
    rows: int
    """Before any sampling."""
    added: dict[str, Kind]
    malformed: dict[str, int]
    sensitive: Collection[str]
    times: list[str]
    notes: list[str]


def pair_tables(
    reference: Any,
    current: Any,
    *,
    categorical: Collection[str],
    sensitive: Collection[str],
    ignore: Collection[str],
) -> Pair:
    (before, reference_rows), (after, rows) = _bounded(reference), _bounded(current)
    spellings = match_columns(before.column_names, after.column_names)
    renamed = {actual: name for name, actual in spellings.items()}
    after = after.rename_columns(renamed).replace_schema_metadata(after.schema.metadata)
    known = dict.fromkeys([*before.column_names, *after.column_names])
    codes, secret, ignored = (_resolve(names, known) for names in (categorical, sensitive, ignore))
    names = [name for name in before.column_names if name not in ignored]
    shared = [name for name in renamed.values() if name not in ignored]
    if not reference_rows:
        raise InputError("the reference has no rows; give a table that shows what normal looks like")
    if not shared:
        raise InputError(
            f"the tables share no column to compare: the reference starts with {before.column_names[:3]}, "
            f"the current table with {after.column_names[:3]}"
        )

    codes |= {field.name for field in (*before.schema, *after.schema) if pa.types.is_dictionary(field.type)}
    # A CSV file has no types to change: its text is read as whatever the other side holds.
    if _untyped(before) and not _untyped(after):
        new = as_features(after, shared, categorical=codes)
        old = as_features(before, names, categorical=codes, kinds=_kinds(new))
    else:
        old = as_features(before, names, categorical=codes)
        new = as_features(after, shared, categorical=codes, kinds=_kinds(old) if _untyped(after) else None)
    new = pa.table({name: _spelled_like(old[name], new[name]) for name in shared})
    added = as_features(after, [name for name in after.column_names if name not in {*shared, *ignored}])
    return Pair(
        reference=old,
        current=new,
        reference_rows=reference_rows,
        rows=rows,
        added={name: kind_of(added[name]) for name in added.column_names},
        malformed={name: new[name].null_count - after[name].null_count for name in shared if _untyped(after)},
        sensitive=secret,
        times=[name for name in shared if _holds_times(before[name])],
        notes=[
            f"The figures come from a seeded sample of {MOST_ROWS:,} of the {side}'s {count:,} rows."
            for side, count in (("reference", reference_rows), ("current table", rows))
            if count > MOST_ROWS
        ],
    )


def _bounded(data: Any) -> tuple[pa.Table, int]:
    """The table or a sample of it, and its full length. A long DataFrame is never converted whole."""
    if not hasattr(data, "columns") or not hasattr(data, "take"):
        data = as_table(data)
    if (rows := len(data)) > MOST_ROWS:
        by_position = getattr(data, "iloc", data)
        batches = (by_position[start : start + BATCH_ROWS] for start in range(0, rows, BATCH_ROWS))
        keys = np.concatenate([row_keys(as_features(batch).columns, len(batch)) for batch in batches])
        data = data.take(np.sort(draw(keys, MOST_ROWS)))
    return as_table(data), rows


def _resolve(given: Collection[str], known: Collection[str]) -> set[str]:
    """A misspelt name is an error: it could otherwise leave a sensitive column in plain sight."""
    names = [given] if isinstance(given, str) else list(map(str, given))
    found = match_columns(names, known)
    if missing := [name for name in names if name not in found]:
        raise no_such_column(missing, known, "the data")
    return set(found.values())


def _untyped(table: pa.Table) -> bool:
    return table.schema.metadata == UNTYPED


def _kinds(features: pa.Table) -> dict[str, Kind]:
    columns = zip(features.column_names, features.columns, strict=True)
    return {name: kind_of(column) for name, column in columns if column.null_count < len(column)}


def _spelled_like(old: pa.ChunkedArray, new: pa.ChunkedArray) -> pa.ChunkedArray:
    """A few rows tell most columns from a flag, which spares them a pass."""
    if kind_of(old) is kind_of(new) is Kind.NUMERIC or pc.count_distinct(old[:100]).as_py() > 2:
        return new
    return respelled(new, spelling_of(old.unique().drop_null()[:3].to_pylist()))


def _holds_times(column: pa.ChunkedArray) -> bool:
    if pa.types.is_string(column.type) or pa.types.is_large_string(column.type):
        # The first and the last in sorted order speak for all between them, and cost no scan by pattern.
        return all(re.match(ISO_DATE, text or "") for text in pc.min_max(column).as_py().values())
    return pa.types.is_timestamp(column.type) or pa.types.is_date(column.type)
