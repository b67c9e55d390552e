"""A monitor's prediction log, read window by window."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from copy import copy
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from itertools import pairwise
from typing import get_args

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from monitoring.domain.arrays import Bools
from monitoring.domain.columns import Kind
from monitoring.domain.errors import InputError
from monitoring.domain.flags import Spelling
from monitoring.domain.rows import Rows, as_moment
from monitoring.domain.settings.monitor import Monitor
from monitoring.domain.windows import Span
from monitoring.sources.addresses import ConnectionResolver, address_of
from monitoring.sources.documents import UNREADABLE
from monitoring.sources.features import as_kind, inferred_kind, respelled
from monitoring.sources.file_reader import FileReader
from monitoring.sources.names import no_such_column
from monitoring.sources.reader import Reader, TimeRole, edges_of
from monitoring.sources.values import Column, as_text, is_empty, is_text, only_where

# Fewer unreadable values than this are strays, even in a window that holds nothing else.
_FEWEST_FOR_A_TYPE_CHANGE = 10
_ALL_TIME = np.array(["1000", "9000"], "datetime64[us]")


class Log:
    """Rows marked `shadow` are left out, unless they are asked for.

    Until `kinds` is set, a declared column that the source lacks is an error. Once it holds the reference's
    kinds, a dropped feature is absent and a retyped one has its new type, for judging to report.
    """

    def __init__(self, monitor: Monitor, reader: Reader, kinds: Mapping[str, Kind] | None = None) -> None:
        self.monitor = monitor
        self.reader = reader
        self.kinds = kinds
        self.flags: Mapping[str, Spelling] = {}
        """How the reference spells the features and segments that are flags."""

    def without_features(self) -> "Log":
        """The same rows, for work on outputs and labels, which needs only a few of a wide log's columns."""
        narrow = copy(self)
        narrow.reader = self.reader.without_features
        return narrow

    def read(self, span: Span, *, shadow: bool = False) -> Rows:
        return next(self.read_windows([span], shadow=shadow))

    def read_windows(
        self, spans: Sequence[Span], by: TimeRole = "timestamp", *, shadow: bool = False
    ) -> Iterator[Rows]:
        """The rows of each span, in few queries and bounded memory. Spans ascend, and may leave gaps."""
        self._require_columns(by)
        if not spans:
            return
        for group, rows in self.reader.batches(spans, by):
            if self.kinds is None:
                _require_keys(self.reader, rows)
            for window in _split(rows, group, by):
                yield self._conformed(window if shadow else _served(window), self.reader)

    def count(self, spans: Sequence[Span]) -> list[int]:
        self._require_columns("timestamp")
        return self.reader.count(spans) if spans else []

    def label_checksums(self, spans: Sequence[Span], as_of: datetime) -> dict[Span, int]:
        """Numbers that change with the labels, from a source that can tell without sending its rows."""
        self._require_columns("timestamp")
        checksums = self.reader.label_checksums(spans, as_of) if spans else None
        return dict(zip(spans, checksums, strict=True)) if checksums else {}

    def count_after(self, moment: datetime) -> int:
        """Given the present, the rows that are dated in the future."""
        return self.count([Span(moment, datetime.max.replace(tzinfo=UTC))])[0]

    def extent(self) -> Span | None:
        """From the oldest timestamp to just past the newest. None if no row has one."""
        self._require_columns("timestamp")
        if np.isnat(ends := self.reader.first_and_last()).any():
            return None
        first, last = map(as_moment, np.clip(ends, *_ALL_TIME))
        return Span(first, last + timedelta(microseconds=1))

    def read_reference_file(self) -> Rows:
        """It needs the features only: any role may be missing, the timestamp too."""
        if not (path := self.monitor.reference.file):
            raise InputError(f"the reference of {self.monitor.name} is a period, not a file")
        reader = FileReader(self.monitor, path)
        if missing := [name for name in self.monitor.columns.features if name in reader.layout.lost]:
            raise no_such_column(missing, reader.present, f"the reference {path}")
        _require_keys(reader, reader.rows)
        return self._conformed(_served(reader.rows), reader)

    @property
    def lost_columns(self) -> list[str]:
        """Declared columns, other than features, that the source no longer has."""
        return [name for name in self.reader.layout.lost if name not in self.monitor.columns.features]

    def notes(self) -> list[str]:
        """What is wrong with the source but does not stop it from being read. It may scan the table."""
        lost = self.lost_columns
        notes = [f"{self.reader} has lost the column {name!r}, so it is not watched" for name in lost]
        if undated := self.reader.count_undated():
            notes.append(f"{undated:,} rows of {self.reader} have no timestamp, so they are in no window")
        for role in get_args(TimeRole):
            if (column := self.reader.layout.roles.get(role)) and not self.reader.is_indexed(role):
                notes.append(f"every window scans the whole of {self.reader}; create an index on {column!r}")
        return notes

    def _require_columns(self, by: TimeRole) -> None:
        columns, lost = self.monitor.columns, self.reader.layout.lost
        if by == "labelled_at" and not columns.dates_labels:
            raise InputError(f"{self.monitor.name} does not say when labels arrive; set columns.labelled_at")
        vital = (columns.timestamp, columns.roles.get(by), columns.id if columns.label_table else None)
        if missing := [name for name in lost if self.kinds is None or name in vital]:
            raise no_such_column(missing, self.reader.present, str(self.reader))

    def _conformed(self, rows: Rows, reader: Reader) -> Rows:
        """Settle the types that the source leaves open, by this window alone, however it was batched."""
        if self.flags:
            rows = _with_flags(rows, self.flags)
        features, malformed, kinds = rows.features, {}, self.kinds or {}
        types = zip(features.column_names, features.schema.types, strict=True)
        for position, (name, held) in enumerate(types):
            kind, untyped = kinds.get(name), reader.untyped or name in reader.layout.keys
            agrees = kind is (Kind.CATEGORICAL if held == pa.string() else Kind.NUMERIC)
            if agrees and name not in reader.layout.keys:
                continue
            column = features[position]
            if untyped:
                declared = Kind.CATEGORICAL if name in self.monitor.columns.categorical else None
                column, unread = _read_untyped(column, kind or declared or inferred_kind(column))
                if unread is not None:
                    malformed[name] = unread
            elif kind and is_empty(column):
                column = as_kind(column, kind)
            features = features.set_column(position, name, column)
        if features is rows.features:
            return rows
        return replace(rows, features=features, malformed=pa.table(malformed))


@contextmanager
def open_log(
    monitor: Monitor,
    resolve_connection: ConnectionResolver | None = None,
    kinds: Mapping[str, Kind] | None = None,
) -> Iterator[Log]:
    """Nothing is read, and no connection is made, until rows are asked for."""
    with ExitStack() as stack:
        if monitor.source.file:
            yield Log(monitor, FileReader(monitor, monitor.source.file), kinds)
        else:
            from monitoring.sources.postgres import Postgres
            from monitoring.sources.postgres_reader import PostgresReader

            address = address_of(monitor.source, resolve_connection)
            database = stack.enter_context(Postgres(address, monitor.timezone, monitor.source.timeout))
            yield Log(monitor, PostgresReader(monitor, database), kinds)


def _split(rows: Rows, spans: Sequence[Span], by: TimeRole) -> Iterator[Rows]:
    times = getattr(rows, by)
    if by == "timestamp":
        return (rows[start:end] for start, end in np.searchsorted(times, edges_of(spans)).tolist())
    if len(spans) == 1:
        ((start, end),) = edges_of(spans)
        return iter([_only(rows, (times >= start) & (times < end))])
    order = np.argsort(times, kind="stable")
    bounds = np.searchsorted(times[order], edges_of(spans)).tolist()
    positions = [np.sort(order[start:end]) for start, end in bounds]
    # One selection for all the spans, as each costs Arrow a pass over the whole column.
    chosen, ends = rows[np.concatenate(positions)], np.cumsum([0, *map(len, positions)]).tolist()
    return (chosen[start:end] for start, end in pairwise(ends))


def _served(rows: Rows) -> Rows:
    return rows if rows.shadow is None else _only(rows, ~rows.shadow)


def _only(rows: Rows, kept: Bools) -> Rows:
    return rows if kept.all() else rows[kept]


def _with_flags(rows: Rows, flags: Mapping[str, Spelling]) -> Rows:
    def spelled(table: pa.Table) -> dict[str, Column]:
        return {name: respelled(table[name], flags.get(name)) for name in table.column_names}

    segments = {name: as_text(column) for name, column in spelled(rows.segments).items()}
    return replace(rows, features=pa.table(spelled(rows.features)), segments=pa.table(segments))


def _require_keys(reader: Reader, rows: Rows) -> None:
    layout = reader.layout
    if len(rows) and (missing := [key for key in layout.keys if key not in layout.keys_seen]):
        raise no_such_column(missing, [*layout.keys_seen, *reader.present], f"{reader}, with its JSON keys,")


def _read_untyped(column: Column, kind: Kind) -> tuple[Column, Column | None]:
    """The column as `kind` and a mask of the values that would not be; or unchanged, if its type changed."""
    if not is_text(column):
        return as_kind(column, kind), None
    readable = only_where(pc.not_equal(column, UNREADABLE), column)
    values = as_kind(readable, kind)
    unread = values.null_count - column.null_count
    if unread >= _FEWEST_FOR_A_TYPE_CHANGE and unread > pc.count(values).as_py() and kind is Kind.NUMERIC:
        return column, None
    return values, pc.and_(column.is_valid(), values.is_null()) if unread else None
