"""A log in Postgres, read by ranges of time in batches of bounded size."""

from collections.abc import Iterator, Sequence
from copy import copy
from datetime import UTC, datetime, timedelta
from functools import cached_property

import numpy as np
import pyarrow as pa

from monitoring.domain.arrays import Times
from monitoring.domain.rows import Rows
from monitoring.domain.settings.monitor import Monitor
from monitoring.domain.windows import Span
from monitoring.sources import sql
from monitoring.sources.dates import as_times
from monitoring.sources.file_reader import read_label_file
from monitoring.sources.labels import current_labels, label_columns, with_labels
from monitoring.sources.layout import Layout
from monitoring.sources.postgres import Postgres
from monitoring.sources.reader import TimeRole, edges_of
from monitoring.sources.relation import Relation
from monitoring.sources.values import FALSE_WORDS, Column

VALUES_PER_BATCH = 20_000_000
"""About 160 MB. A window is never split, so one that is larger makes a batch of its own."""
_DECIDE_QUALITY = ("timestamp", "id", "score", "prediction", "label", "treated", "control", "shadow")


class PostgresReader:
    untyped = False

    def __init__(self, monitor: Monitor, database: Postgres) -> None:
        self._monitor = monitor
        self._log = Relation(database, monitor.source.table, monitor.source.query)
        labels = monitor.columns.label_table
        self._labels = _LabelRelation(monitor, database) if labels and not labels.file else None
        self._cut_down: dict[str, str] = {}

    def __str__(self) -> str:
        return str(self._log)

    @property
    def present(self) -> list[str]:
        return list(self._log.types)

    @cached_property
    def layout(self) -> Layout:
        return Layout(self._monitor, self.present)

    @cached_property
    def without_features(self) -> "PostgresReader":
        narrow = copy(self)
        narrow.layout = layout = Layout(self._monitor, self.present, features=False)
        holder = layout.found.get(self._monitor.columns.features_in or "")
        if holder and layout.keys and self._log.is_jsonb(holder):
            # The segments are among the features, which Postgres would spell out only for us to parse.
            narrow._cut_down = {holder: sql.only_keys(sql.identifier(holder), layout.keys)}
        return narrow

    def batches(self, spans: Sequence[Span], by: TimeRole) -> Iterator[tuple[Sequence[Span], Rows]]:
        if by in self.layout.roles:
            column = self.layout.roles[by]
            counts = self._log.totals(column, spans) if len(spans) > 1 else [0]
            for part in self._parts(counts):
                where = self._log.within(column, spans[part], scattered=by == "labelled_at")
                yield spans[part], self._read(where)
        else:
            yield from self._batches_by_arrival(spans)

    def count(self, spans: Sequence[Span]) -> list[int]:
        served = "true"
        if shadow := self.layout.roles.get("shadow"):
            word = f"lower(trim(coalesce({sql.identifier(shadow)}::text, '')))"
            served = f"{word} = ANY({sql.array(FALSE_WORDS)})"
        return self._log.totals(self.layout.roles["timestamp"], spans, where=served)

    def label_checksums(self, spans: Sequence[Span], as_of: datetime) -> list[int] | None:
        roles = self.layout.roles
        if "label" not in roles:
            return None
        values = {role: self._log.value(roles[role]) for role in _DECIDE_QUALITY if role in roles}
        if "labelled_at" in roles:
            early = f"{self._log.value(roles['labelled_at'])} >= timestamptz '{as_of}'"
            values["label"] = f"CASE WHEN {early} THEN NULL ELSE {values['label']} END"
        # Hashed twice, since the first is linear: two rows that swap their labels would cancel out.
        checksum = f"sum(hashint4(hash_record(ROW({', '.join(values.values())}))))"
        if len(spans) > 1 and self.is_indexed():
            return self._log.totals_apart(roles["timestamp"], spans, checksum)
        return self._log.totals(roles["timestamp"], spans, checksum)

    def first_and_last(self) -> Times:
        name = self._log.time_column(self.layout.roles["timestamp"])
        ends = self._log.aggregate(f"min({name})::timestamptz, max({name})::timestamptz", f"isfinite({name})")
        return np.concatenate([end.to_numpy() for end in ends])

    def count_undated(self) -> int:
        timestamp = sql.identifier(self.layout.roles["timestamp"])
        (counts,) = self._log.aggregate("count(*)", f"{timestamp} IS NULL")
        return counts[0].as_py()

    def is_indexed(self, by: TimeRole = "timestamp") -> bool:
        # The odd microsecond tells this range from any other in the plan.
        end = datetime.now(UTC).replace(microsecond=123_457)
        return self._log.is_indexed(self.layout.roles[by], Span(end - timedelta(hours=1), end))

    def _batches_by_arrival(self, spans: Sequence[Span]) -> Iterator[tuple[Sequence[Span], Rows]]:
        """The labels are elsewhere: find those that arrived, then their rows."""
        arrivals = self._labels.arrivals(spans) if self._labels else self._label_file
        assert arrivals is not None
        arrivals = arrivals.sort_by("labelled_at")
        bounds = np.searchsorted(arrivals["labelled_at"].to_numpy(), edges_of(spans))
        for part in self._parts(np.diff(bounds).ravel().tolist()):
            ids = arrivals["id"][bounds[part][0, 0] : bounds[part][-1, 1]]
            yield spans[part], self._read(self._log.among(self.layout.roles["id"], ids))

    def _parts(self, counts: Sequence[int]) -> Iterator[slice]:
        most = VALUES_PER_BATCH // (len(self.layout.needed) + len(self.layout.keys))
        start = held = 0
        for position, count in enumerate(counts):
            if held and held + count > most:
                yield slice(start, position)
                start, held = position, 0
            held += count
        yield slice(start, len(counts))

    def _read(self, where: str) -> Rows:
        roles = self.layout.roles
        times = (roles.get("timestamp"), roles.get("labelled_at"))
        raw = self._log.select(self.layout.needed, where, times, roles.get("id"), self._cut_down)
        rows = self.layout.to_rows(raw)
        labels = self._labels.of(rows.id) if self._labels else self._label_file
        return rows if labels is None else with_labels(rows, labels)

    @cached_property
    def _label_file(self) -> pa.Table | None:
        return read_label_file(self._monitor)


class _LabelRelation:
    def __init__(self, monitor: Monitor, database: Postgres) -> None:
        assert monitor.columns.label_table
        self._settings, self._zone = monitor.columns.label_table, monitor.timezone
        self._relation = Relation(database, self._settings.table, self._settings.query)

    @cached_property
    def _names(self) -> dict[str, str]:
        return label_columns(self._settings, list(self._relation.types), f"{self._relation} of labels")

    def of(self, ids: Column) -> pa.Table:
        where = self._relation.among(self._names["id"], ids)
        return current_labels(self._select(where), self._zone)

    def arrivals(self, spans: Sequence[Span]) -> pa.Table:
        found = self._select(self._relation.within(self._names["labelled_at"], spans))
        times = as_times(found["labelled_at"], self._zone, "labelled_at")
        return pa.table({"id": found["id"], "labelled_at": times})

    def _select(self, where: str) -> dict[str, Column]:
        names = self._names
        found = self._relation.select(list(names.values()), where, [names.get("labelled_at")], names["id"])
        return {role: found[name] for role, name in names.items()}
