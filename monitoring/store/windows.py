"""The history of results."""

import json
from collections.abc import Collection, Iterable, Iterator, Mapping
from datetime import datetime
from functools import partial
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, and_, func, insert, literal, select, true, update

from monitoring.domain.quality import Quality
from monitoring.domain.results import WindowResult
from monitoring.domain.windows import Span
from monitoring.store.tables.windows import measurements, monitors, references, windows

RECOUNTED = 24
"""Each run counts the rows of this many windows again, to find late ones."""

_OWN_COLUMNS = ("monitor", "start", "end", "rows", "late_rows", "response", "findings", "quality")
_FORGOTTEN = "the details of this window were deleted, as keep_details asks"


def add(connection: Connection, result: WindowResult, reference_id: int, *, judged: bool) -> None:
    features = connection.scalar(select(references.c.features).where(references.c.id == reference_id))
    pressure = bytes(int(min(255, 100 * result.pressure.get(name, 0))) for name in features or ())
    summary = json.loads(result.model_dump_json(exclude={"columns", "pressure", "cusum"}))
    own = {name: summary.pop(name) for name in _OWN_COLUMNS}
    connection.execute(
        insert(windows),
        {**own, "reference_id": reference_id, "judged": judged, "summary": summary, "pressure": pressure},
    )


def read_result(connection: Connection, monitor: str, start: datetime) -> WindowResult | None:
    return next(iter(list(_read(connection, monitor, windows.c.start == start))), None)


def read_results(
    connection: Connection, monitor: str, span: Span | None = None, last: int | None = None
) -> Iterator[WindowResult]:
    """Oldest first, in bounded memory: those that start in `span`, and only the `last` so many of them."""
    which: ColumnElement[bool] = _starts_in(span) if span else true()
    if last:
        newest = (
            select(windows.c.start)
            .where(windows.c.monitor == monitor, which)
            .order_by(windows.c.start.desc())
        )
        which = windows.c.start.in_(newest.limit(last).correlate(None))
    return _read(connection, monitor, which)


def latest(connection: Connection) -> dict[str, dict[str, Any]]:
    """For each monitor: a few fields of its newest result, and the late rows of the recounted windows."""
    newest = windows.alias()
    recounted_from = monitors.c.watermark - monitors.c.window.op("*", precedence=100)(literal(RECOUNTED))
    late_rows = select(func.coalesce(func.sum(windows.c.late_rows), 0)).where(
        windows.c.monitor == monitors.c.name, windows.c.start >= recounted_from
    )
    last = select(
        newest.c.rows, newest.c.response, newest.c.summary["quality_rest"].label("quality_rest")
    ).where(newest.c.monitor == monitors.c.name, newest.c.judged)
    lateral = last.order_by(newest.c.start.desc()).limit(1).lateral()
    query = select(monitors.c.name.label("monitor"), lateral, late_rows.label("late_rows"))
    found = connection.execute(query.join_from(monitors, lateral, true()))
    return {row.monitor: row._asdict() for row in found}


def row_counts(connection: Connection, monitor: str, span: Span) -> dict[Span, int]:
    """How many rows each window is known to hold, late ones included."""
    counts = select(windows.c.start, windows.c.end, windows.c.rows + windows.c.late_rows)
    found = connection.execute(
        counts.where(windows.c.monitor == monitor, _starts_in(span)).order_by(windows.c.start)
    )
    return {Span(start, end): rows for start, end, rows in found}


def add_late_rows(connection: Connection, monitor: str, start: datetime, rows: int) -> None:
    _revise(connection, monitor, start, late_rows=windows.c.late_rows + rows)


def label_digests(
    connection: Connection, monitor: str, spans: Collection[Span]
) -> dict[datetime, int | None]:
    """By the window's start."""
    digests = select(windows.c.start, windows.c.labels_digest).where(
        windows.c.monitor == monitor, windows.c.start.in_([span.start for span in spans])
    )
    return {row.start: row.labels_digest for row in connection.execute(digests)}


def revise_quality(
    connection: Connection, monitor: str, start: datetime, quality: Quality, digest: int
) -> None:
    """In the history, or else in the window's staged result. The caller holds the monitor's lock."""
    if not _revise(connection, monitor, start, quality=quality.to_dict(), labels_digest=digest):
        revised = measurements.c.result.concat({"quality": quality.to_dict()})
        staged = update(measurements).where(measurements.c.monitor == monitor, measurements.c.start == start)
        connection.execute(staged.values(result=revised))


def _revise(connection: Connection, monitor: str, start: datetime, **values: Any) -> bool:
    window = update(windows).where(windows.c.monitor == monitor, windows.c.start == start)
    return connection.execute(window.values(values)).rowcount > 0


def _starts_in(span: Span) -> ColumnElement[bool]:
    return and_(windows.c.start >= span.start, windows.c.start < span.end)


def _read(connection: Connection, monitor: str, which: ColumnElement[bool]) -> Iterator[WindowResult]:
    same_window = and_(measurements.c.monitor == windows.c.monitor, measurements.c.start == windows.c.start)
    query = (
        select(windows, references.c.features, measurements.c.result)
        .join_from(windows, references)
        .outerjoin(measurements, same_window)
        .where(windows.c.monitor == monitor, which)
        .order_by(windows.c.start)
    )
    return map(_result, connection.execute(query.execution_options(yield_per=100)))


def _result(row: Row[Any]) -> WindowResult:
    fields = row.summary | {name: getattr(row, name) for name in _OWN_COLUMNS}
    if row.result:
        ordered = partial(_in_order, row.features)
        fields = row.result | fields | {name: ordered(row.result[name]) for name in ("columns", "pressure")}
    else:
        pressure = {name: percent / 100 for name, percent in zip(row.features, row.pressure, strict=True)}
        fields |= {"columns": {}, "pressure": pressure, "notes": [*fields["notes"], _FORGOTTEN]}
    return WindowResult.model_validate(fields)


def _in_order(names: Iterable[str], by_name: Mapping[str, Any]) -> dict[str, Any]:
    """JSONB forgets the order of keys."""
    return {name: by_name[name] for name in names if name in by_name} | dict(by_name)
