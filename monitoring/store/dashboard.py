"""What the dashboard reads. Long scans touch only the narrow columns of `windows`."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

from sqlalchemy import Connection, Double, Row, Text, case, cast, func, literal, select, text, true
from sqlalchemy.dialects.postgresql import JSONB

from monitoring.domain.columns import ReferenceColumn
from monitoring.domain.windows import Span
from monitoring.store.tables.incidents import audit
from monitoring.store.tables.windows import monitors, references, windows

SEGMENT_MEASURES = ("positive_rate", "auc", "accuracy", "brier", "mae", "rmse")
SEGMENT_WINDOWS = 720
"""Segments are averaged over the newest labelled windows of a period, up to this many."""


class Clock(NamedTuple):
    zone: ZoneInfo
    window: timedelta
    history: Span | None
    """From the first stored window through the last."""


def clock(connection: Connection, monitor: str) -> Clock | None:
    """None until the monitor has tried to run."""
    its = windows.c.monitor == monitors.c.name
    first = select(func.min(windows.c.start)).where(its).scalar_subquery()
    last = select(windows.c.end).where(its).order_by(windows.c.start.desc()).limit(1).scalar_subquery()
    query = select(monitors.c.timezone, monitors.c.window, first, last).where(monitors.c.name == monitor)
    if not (row := connection.execute(query).first()):
        return None
    zone, window, start, end = row
    return Clock(ZoneInfo(zone), window, Span(start, end) if start else None)


def figures(
    connection: Connection, monitor: str, span: Span, paths: Sequence[tuple[str, ...]]
) -> Sequence[Row[Any]]:
    """For each window, oldest first: its start in seconds, reference and pressure, then each path's number.

    The reference is null where the pressure says nothing: the window was empty, or was not judged.
    """
    # OFFSET 0 stops the planner from unpacking each document again for every path into it.
    unpacked = (
        select(
            windows.c.start,
            case((windows.c.judged & (windows.c.rows > 0), windows.c.reference_id)).label("reference_id"),
            windows.c.pressure,
            windows.c.rows,
            windows.c.late_rows,
            windows.c.summary.op("-", return_type=JSONB)(literal("notes", Text)).label("summary"),
            windows.c.quality.op("-", return_type=JSONB)(literal("segments", Text)).label("quality"),
        )
        .where(_within(monitor, span))
        .order_by(windows.c.start)
        .offset(0)
        .subquery()
    )

    def number_at(path: tuple[str, ...]) -> Any:
        name, *keys = path if path[0] in unpacked.c else ("summary", *path)
        column = unpacked.c[name]
        return cast(column[tuple(keys)].astext if keys else column, Double)

    seconds = func.date_part("epoch", unpacked.c.start)
    query = select(seconds, unpacked.c.reference_id, unpacked.c.pressure, *map(number_at, paths))
    return connection.execute(query.order_by(unpacked.c.start)).all()


def features(connection: Connection, reference_ids: set[int]) -> dict[int, list[str]]:
    """The order of the bytes of a window's pressure, for each reference. Newest first."""
    query = select(references.c.id, references.c.features).where(references.c.id.in_(reference_ids))
    return dict(connection.execute(query.order_by(references.c.id.desc())).all())


def window_before(connection: Connection, monitor: str, moment: datetime) -> datetime | None:
    """The start of the newest window that began before `moment`."""
    return connection.scalar(
        select(func.max(windows.c.start)).where(windows.c.monitor == monitor, windows.c.start < moment)
    )


def window_with_traffic(connection: Connection, monitor: str, span: Span) -> datetime | None:
    """The start of the newest."""
    return connection.scalar(
        select(func.max(windows.c.start)).where(_within(monitor, span), windows.c.rows > 0)
    )


def reference_columns(connection: Connection, monitor: str, start: datetime) -> dict[str, ReferenceColumn]:
    """What that window was compared with."""
    query = select(references.c["columns"]).join_from(windows, references)
    stored = connection.scalar(query.where(windows.c.monitor == monitor, windows.c.start == start))
    return {name: ReferenceColumn.model_validate(column) for name, column in (stored or {}).items()}


def segments(connection: Connection, monitor: str, span: Span) -> Sequence[Row[Any]]:
    """For each segment: its column, value, rows, labelled rows, and each measure weighted by labels."""
    # The planner expects 100 rows from each jsonb_each, and would compile for ten times as long as it runs.
    connection.execute(text("SET LOCAL jit = off"))
    newest = (
        select(windows.c.quality["segments"].label("segments"))
        .where(_within(monitor, span), windows.c.quality["labelled"].as_integer() > 0)
        .order_by(windows.c.start.desc())
        .limit(SEGMENT_WINDOWS)
        .subquery()
    )
    columns = func.jsonb_each(newest.c.segments).table_valued("key", "value")
    values = func.jsonb_each(columns.c.value).table_valued("key", "value")

    def number(name: str) -> Any:
        return cast(cast(values.c.value, JSONB)[name].astext, Double)

    def mean(name: str) -> Any:
        weight = func.sum(number("labelled")).filter(number(name).is_not(None))
        total = func.sum(number(name) * number("labelled"))
        return (total / func.nullif(weight, 0, type_=Double)).label(name)

    rows, labelled = (func.sum(number(name)).label(name) for name in ("rows", "labelled"))
    query = (
        select(
            columns.c.key.label("column"),
            values.c.key.label("value"),
            rows,
            labelled,
            *map(mean, SEGMENT_MEASURES),
        )
        .select_from(newest.join(columns, true()).join(values, true()))
        .group_by(columns.c.key, values.c.key)
        .order_by(columns.c.key, rows.desc())
    )
    return connection.execute(query).all()


def timeline(connection: Connection, monitor: str, subject: str) -> Sequence[Row[Any]]:
    """The audit rows of one incident or release, oldest first."""
    query = select(audit).where(audit.c.monitor == monitor, audit.c.subject == subject)
    return connection.execute(query.order_by(audit.c.id)).all()


def newest_windows(connection: Connection) -> Sequence[Row[Any]]:
    """Each monitor's newest judged window, with its reference's features."""
    newest = (
        select(windows)
        .where(windows.c.monitor == monitors.c.name, windows.c.judged)
        .order_by(windows.c.start.desc())
        .limit(1)
        .lateral()
    )
    joined = monitors.join(newest, true()).join(references, references.c.id == newest.c.reference_id)
    return connection.execute(select(newest, references.c.features).select_from(joined)).all()


def _within(monitor: str, span: Span) -> Any:
    return (windows.c.monitor == monitor) & (windows.c.start >= span.start) & (windows.c.start < span.end)
