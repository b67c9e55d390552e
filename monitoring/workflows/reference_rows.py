"""Reading a reference, from the log or from a file, in bounded memory."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import partial

import numpy as np

from monitoring.domain.arrays import Ints
from monitoring.domain.columns import Kind
from monitoring.domain.errors import InputError
from monitoring.domain.rows import Rows, as_moment, as_time
from monitoring.domain.settings.monitor import DAY, Monitor
from monitoring.domain.windows import EPOCH, Span
from monitoring.policy.alarms.calendar import Calendar
from monitoring.sources.log import Log
from monitoring.sources.reader import edges_of
from monitoring.stats.numeric import EXACT_ROWS
from monitoring.stats.profile import kind_of

FEWEST_ROWS = 20
MOST_CELLS = 20_000_000
"""A larger reference is profiled on a sample, though never on fewer than `EXACT_ROWS` rows."""
MOST_WINDOWS, MOST_DAYS = 10_080, 120
"""Baselines come from the newest windows within both limits."""


@dataclass(frozen=True)
class ReferenceRows:
    span: Span | None
    rows: int
    sample: Rows
    """All the rows, unless there are too many."""
    windows: list[Span]
    """Without timestamps, one window stands for all the rows."""
    by_window: Callable[[], Iterator[Rows]]
    is_traffic: bool
    """A file may hold any share of the traffic, so it says nothing of volume, nor of when labels arrive."""
    notes: tuple[str, ...] = ()

    @property
    def sampled_share(self) -> float:
        return len(self.sample) / self.rows


def read_reference(monitor: Monitor, log: Log, span: Span | None, exclude: Sequence[Span]) -> ReferenceRows:
    span = span or monitor.reference_span
    return _from_log(monitor, log, span, exclude) if span else _from_file(monitor, log, exclude)


def _from_log(monitor: Monitor, log: Log, span: Span, exclude: Sequence[Span]) -> ReferenceRows:
    windows = _windows(monitor, span, exclude)
    counts = np.array(log.count(windows), np.int64)
    _require_rows(rows := int(counts.sum()), f"the reference period, {span},")
    busiest, windows = windows[counts.argmax()], _logged(monitor, windows, counts)
    covered, notes = Span(windows[0].start, windows[-1].end), []
    excluded = sum((period.length for period in exclude), timedelta())
    if span.length - covered.length > DAY + excluded:
        notes.append(f"Of the reference period, {span}, only {covered} is used.")

    share = _most_rows(monitor) / rows
    if share >= 1:
        sample = _without(log.read(covered), exclude, monitor)
    else:
        log.kinds = log.kinds or _kinds(log.read(busiest))
        generator = np.random.default_rng(0)
        parts = log.read_windows(windows)
        sample = Rows.concat([part.sampled(generator.binomial(len(part), share)) for part in parts])
        notes.append(f"The reference is profiled on a seeded sample of {len(sample):,} of its {rows:,} rows.")
    log.kinds = _kinds(sample)
    by_window = partial(log.read_windows, windows)
    return ReferenceRows(covered, rows, sample, windows, by_window, is_traffic=True, notes=tuple(notes))


def _from_file(monitor: Monitor, log: Log, exclude: Sequence[Span]) -> ReferenceRows:
    rows = log.read_reference_file()
    if dated := rows.timestamp is not None and len(rows) > 0 and not np.isnat(rows.timestamp).any():
        rows = _without(rows, exclude, monitor)
    _require_rows(len(rows), f"the reference {monitor.reference.file}")
    sample = rows.sampled(_most_rows(monitor))
    log.kinds = _kinds(sample)
    if not dated or (times := rows.timestamp) is None:
        whole = [monitor.grid.window_at(EPOCH)]
        return ReferenceRows(None, len(rows), sample, whole, lambda: iter([sample]), is_traffic=False)

    first, last = (monitor.grid.window_at(as_moment(time)) for time in times[[0, -1]])
    span = Span(first.start, last.end)
    windows = _windows(monitor, span, exclude)
    edges = times.searchsorted(edges_of(windows)).tolist()

    def by_window() -> Iterator[Rows]:
        return (rows[start:end] for start, end in edges)

    return ReferenceRows(span, len(rows), sample, windows, by_window, is_traffic=False)


def _windows(monitor: Monitor, span: Span, exclude: Sequence[Span]) -> list[Span]:
    longest = min(MOST_WINDOWS * monitor.window, timedelta(days=MOST_DAYS))
    windows = monitor.grid.windows(Span(max(span.start, span.end - longest), span.end))
    return [window for window in windows if not any(map(window.overlaps, exclude))]


def _logged(monitor: Monitor, windows: list[Span], counts: Ints) -> list[Span]:
    """Windows before the log began, or after its last row, say nothing of its traffic.

    Only a service that has never had a row at a weekend keeps the silent one that the period ends with.
    """
    first, last = np.flatnonzero(counts)[[0, -1]]
    weekend = np.array([*map(Calendar.of(monitor).is_weekend, windows)])
    ends_in_a_weekend = weekend[-1] and windows[-1].end - windows[last].end <= 3 * DAY
    if ends_in_a_weekend and not counts[weekend].any() and windows[-1].end <= datetime.now(UTC):
        return windows[first:]
    return windows[first : last + 1]


def _without(rows: Rows, exclude: Sequence[Span], monitor: Monitor) -> Rows:
    """Drop every window that an excluded period touches."""
    if rows.timestamp is None or not exclude:
        return rows
    kept = np.ones(len(rows), bool)
    for period in exclude:
        first = monitor.grid.window_at(period.start)
        last = monitor.grid.window_at(period.end - timedelta.resolution)
        kept[slice(*rows.timestamp.searchsorted([as_time(first.start), as_time(last.end)]))] = False
    return rows[kept]


def _most_rows(monitor: Monitor) -> int:
    return min(max(MOST_CELLS // len(monitor.columns.features), EXACT_ROWS), 5 * EXACT_ROWS)


def _kinds(rows: Rows) -> dict[str, Kind]:
    return {name: kind_of(rows.features[name]) for name in rows.features.column_names}


def _require_rows(rows: int, where: str) -> None:
    if rows < FEWEST_ROWS:
        raise InputError(
            f"{where} has {rows} rows, and at least {FEWEST_ROWS} are needed; "
            "set `reference` to healthy traffic, best two to four weeks of it"
        )
