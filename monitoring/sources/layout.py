"""Which of a table's columns a monitor reads, and how they become `Rows`."""

from collections.abc import Callable, Collection
from typing import Any

import numpy as np
import pyarrow as pa

from monitoring.domain.rows import Rows
from monitoring.domain.settings.monitor import Monitor
from monitoring.sources.dates import as_times
from monitoring.sources.documents import unpack_documents
from monitoring.sources.names import match_columns
from monitoring.sources.ordering import canonical_order
from monitoring.sources.values import Column, as_flags, as_floats, as_numbers, as_text, as_values, decoded


def as_ids(column: Column) -> Column:
    column = decoded(column)
    return column if pa.types.is_integer(column.type) else as_text(column)


def as_classes(column: Column) -> Column:
    return as_numbers(column) if pa.types.is_boolean(column.type) else as_values(column)


_READERS: dict[str, Callable[[Column], Any]] = {
    "id": as_ids,
    **dict.fromkeys(("score", "latency_ms", "outcome"), as_floats),
    **dict.fromkeys(("prediction", "label"), as_classes),
    **dict.fromkeys(("error", "treated", "control", "shadow"), as_flags),
    **dict.fromkeys(("model_version", "unit"), as_text),
}
# These are filled in later, and a row must not move when they are.
_LATE_ROLES = ("label", "labelled_at", "outcome")
_MANY_ROWS = 500_000


class Layout:
    """A monitor's columns, matched with the ones that a table has."""

    def __init__(self, monitor: Monitor, present: Collection[str], *, features: bool = True) -> None:
        self._zone, self._columns = monitor.timezone, monitor.columns
        columns = monitor.columns
        self._features = columns.features if features else ()
        fixed = [*columns.roles.values(), *columns.class_scores.values()]
        inputs = list(dict.fromkeys([*self._features, *columns.segments]))
        holder = [columns.features_in] if columns.features_in else []
        self.found = match_columns([*holder, *inputs, *fixed], present)
        """The table's own name for each of the monitor's."""
        self.keys: list[str] = []
        """The features and segments that are keys of the JSON column."""
        if columns.features_in in self.found:
            self.keys = [
                name
                for name in inputs
                if name not in self.found or (name in fixed and name in columns.features)
            ]
            if not self.keys and columns.features_in not in (*inputs, *fixed):
                del self.found[columns.features_in]
        self.lost = [
            name
            for name in dict.fromkeys([*fixed, *inputs])
            if name not in self.found and name not in self.keys
        ]
        self.keys_seen: set[str] = set()
        self.roles = {role: self.found[name] for role, name in columns.roles.items() if name in self.found}

    @property
    def needed(self) -> list[str]:
        return list(dict.fromkeys(self.found.values()))

    def to_rows(self, raw: dict[str, Column]) -> Rows:
        """Sort and convert. It empties `raw` column by column, so that the data is never held twice."""
        rows = self._converted(raw)
        _release_memory(len(rows))
        return rows

    def _converted(self, raw: dict[str, Column]) -> Rows:
        times = {
            role: as_times(raw[name], self._zone, name)
            for role, name in self.roles.items()
            if role in ("timestamp", "labelled_at")
        }
        order = self._order(raw, times.get("timestamp"))
        in_order = np.all(np.diff(order.to_numpy()) == 1)
        for name in raw:
            raw[name] = decoded(raw[name]) if in_order else decoded(raw[name]).take(order)
            _release_memory(len(order))
        roles = {role: _READERS[role](raw[name]) for role, name in self.roles.items() if role in _READERS}
        roles |= {role: values[order.to_numpy()] for role, values in times.items()}

        columns = self._columns
        named = {name: raw[source] for name, source in self.found.items()}
        raw.clear()
        scores = {
            label: as_numbers(named[name]) for label, name in columns.class_scores.items() if name in named
        }
        if self.keys and columns.features_in:
            unpacked, seen = unpack_documents(named.pop(columns.features_in), self.keys)
            named |= unpacked
            self.keys_seen |= seen
        segments = {name: as_text(named[name]) for name in columns.segments if name in named}
        features = {
            name: (as_text if name in columns.categorical else as_values)(named.pop(name))
            for name in self._features
            if name in named
        }
        return Rows(
            len(order),
            pa.table(features),
            segments=pa.table(segments),
            class_scores=pa.table(scores),
            **roles,
        )

    def _order(self, raw: dict[str, Column], timestamp: np.ndarray[Any, Any] | None) -> pa.Array:
        keys = [] if timestamp is None else [pa.array(timestamp)]
        if "id" in self.roles:
            keys.append(as_ids(raw[self.roles["id"]]))
        late = [name for role, name in self.roles.items() if role in _LATE_ROLES]
        settled = [name for name in self.needed if name not in late and name != self.roles.get("timestamp")]
        return canonical_order(keys, [raw[name] for name in settled], [raw[name] for name in late])


def _release_memory(rows: int) -> None:
    """Arrow's allocator would keep freed chunks, though they are too small to hold a whole column."""
    if rows > _MANY_ROWS:
        pa.default_memory_pool().release_unused()
