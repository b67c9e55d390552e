"""A monitor's stored windows, in the shapes that the charts take."""

from collections.abc import Iterable, Sequence
from datetime import UTC, datetime

import numpy as np
from sqlalchemy import Connection

from monitoring.domain.arrays import Floats
from monitoring.domain.incidents import Incident
from monitoring.domain.releases import Release, Stage
from monitoring.domain.windows import Span
from monitoring.store import dashboard, releases, traces, windows
from monitoring.web.charts import Mark
from monitoring.web.levels import History, paths_to_draw
from monitoring.web.periods import Period
from monitoring.web.signals import Peaks


def marked_period(
    connection: Connection, monitor: str, clock: dashboard.Clock, span: Span, incidents: Iterable[Incident]
) -> Period:
    """With the incidents tinted and the releases marked."""
    shades = [(one.since.timestamp(), one.last_alarm_at.timestamp()) for one in incidents]
    marks = [mark for release in releases.list_releases(connection, monitor) for mark in _marks(release)]
    return Period(span, clock.window, clock.zone, sorted(marks), shades)


def read_history(connection: Connection, monitor: str, span: Span) -> History:
    sample = dashboard.window_with_traffic(connection, monitor, span)
    paths = paths_to_draw(windows.read_result(connection, monitor, sample) if sample else None)
    rows = dashboard.figures(connection, monitor, span, paths)
    starts, reference_ids, pressures, *numbers = zip(*rows, strict=True) if rows else [()] * (3 + len(paths))
    orders = dashboard.features(connection, set(reference_ids) - {None})
    features = dict.fromkeys(name for order in orders.values() for name in order)
    places = {name: place for place, name in enumerate(features)}
    pressure = np.full((len(rows), len(places)), np.nan)
    for reference_id, order in orders.items():
        its = [i for i, used in enumerate(reference_ids) if used == reference_id]
        percents = np.frombuffer(b"".join(pressures[i] for i in its), np.uint8).reshape(len(its), len(order))
        pressure[np.ix_(its, [places[name] for name in order])] = percents / 100
    figures = {path: np.array(values, float) for path, values in zip(paths, numbers, strict=True)}
    return History(np.array(starts, float), figures, list(places), pressure)


def read_peaks(
    connection: Connection, monitor: str, period: Period, history: History, column: str | None
) -> Peaks:
    """Reads one window for each step: where `column` stood highest, or else the last that alarmed."""
    if column in history.features:
        interest = np.nan_to_num(history.pressure[:, history.features.index(column)])
    else:
        interest = np.zeros_like(history.starts)
        for since, until in period.shades:
            interest[(since <= history.starts) & (history.starts < until)] = 1
    peaks, starts = Peaks(period), _best_of_each_step(period, history.starts, interest)
    for start, found in traces.read_traces(connection, monitor, starts).items():
        peaks.add(start, found)
    return peaks


def _best_of_each_step(period: Period, starts: Floats, interest: Floats) -> Sequence[datetime]:
    rising = starts[np.argsort(interest, kind="stable")]
    best = dict(zip(period.steps_of(rising).tolist(), rising.tolist(), strict=True))
    return [datetime.fromtimestamp(start, UTC) for start in best.values()]


def _marks(release: Release) -> list[Mark]:
    marks = [(release.promoted_at.timestamp(), f"{release.challenger} live")] if release.promoted_at else []
    if release.approved_by and not release.is_open and release.stage is not Stage.PROMOTED:
        marks.append((release.since.timestamp(), f"{release.challenger} out"))
    return marks
