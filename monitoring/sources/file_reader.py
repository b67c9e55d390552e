"""A log in a file, which is read once and then sliced."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow as pa

from monitoring.domain.arrays import Times
from monitoring.domain.rows import Rows
from monitoring.domain.settings.monitor import Monitor
from monitoring.domain.windows import Span
from monitoring.sources.features import UNTYPED
from monitoring.sources.files import column_names, read_table
from monitoring.sources.labels import current_labels, label_columns, with_labels
from monitoring.sources.layout import Layout
from monitoring.sources.reader import TimeRole, edges_of


class FileReader:
    def __init__(self, monitor: Monitor, path: Path, *, features: bool = True) -> None:
        self._monitor, self._path, self._features = monitor, path, features
        self.untyped = False

    def __str__(self) -> str:
        return str(self._path)

    @cached_property
    def present(self) -> list[str]:
        return column_names(self._path)

    @cached_property
    def layout(self) -> Layout:
        monitor, labels = self._monitor, self._monitor.columns.label_table
        if labels and self._path != monitor.source.file and labels.label in self.present:
            # A training set carries its labels itself.
            monitor = monitor.model_copy(
                update={"columns": monitor.columns.model_copy(update={"label": labels.label})}
            )
        return Layout(monitor, self.present, features=self._features)

    @cached_property
    def rows(self) -> Rows:
        table = read_table(self._path, self.layout.needed)
        self.untyped = table.schema.metadata == UNTYPED
        raw = {name: table[name] for name in self.layout.needed}
        del table
        rows = self.layout.to_rows(raw)
        labels = read_label_file(self._monitor) if rows.label is None else None
        return rows if labels is None else with_labels(rows, labels)

    @cached_property
    def without_features(self) -> "FileReader":
        narrow = FileReader(self._monitor, self._path, features=False)
        # What has been read already is not read again.
        if "rows" in vars(self):
            narrow.rows = replace(self.rows, features=pa.table({}))
            narrow.layout.keys_seen = self.layout.keys_seen
        return narrow

    def batches(self, spans: Sequence[Span], by: TimeRole) -> Iterator[tuple[Sequence[Span], Rows]]:
        yield spans, self.rows

    def count(self, spans: Sequence[Span]) -> list[int]:
        times = np.asarray(self.rows.timestamp)
        served = times if self.rows.shadow is None else times[~self.rows.shadow]
        return np.diff(np.searchsorted(served, edges_of(spans))).ravel().tolist()

    def label_checksums(self, spans: Sequence[Span], as_of: datetime) -> None:
        return None

    def first_and_last(self) -> Times:
        times = np.asarray(self.rows.timestamp)
        dated = times[~np.isnat(times)]
        return dated[[0, -1]] if len(dated) else np.full(2, np.datetime64("NaT", "us"))

    def count_undated(self) -> int:
        return int(np.isnat(np.asarray(self.rows.timestamp)).sum())

    def is_indexed(self, by: TimeRole = "timestamp") -> bool:
        return True


def read_label_file(monitor: Monitor) -> pa.Table | None:
    """None unless the monitor's labels are in a file of their own."""
    settings = monitor.columns.label_table
    if not settings or not settings.file:
        return None
    names = label_columns(settings, column_names(settings.file), str(settings.file))
    table = read_table(settings.file, names.values())
    return current_labels({role: table[name] for role, name in names.items()}, monitor.timezone)
