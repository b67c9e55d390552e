"""One model over a chosen period, and the list of its incidents."""

from datetime import date, datetime, time, timedelta
from typing import Annotated, Any

from fastapi import APIRouter, Query, Response
from sqlalchemy import Connection

from monitoring.domain.errors import InputError
from monitoring.domain.settings.base import format_duration, parse_duration
from monitoring.domain.windows import Span, in_utc
from monitoring.store import dashboard, incidents, registry, windows
from monitoring.web import levels
from monitoring.web.distributions import input_of
from monitoring.web.history import marked_period, read_history, read_peaks
from monitoring.web.pages.fleet import monitor_files
from monitoring.web.visits import CurrentVisit, Visit
from monitoring.workflows.on_call.status import Health, MonitorStatus, statuses

router = APIRouter()
MOST_WINDOWS = 12_000
_WINDOWS_AT_FIRST = 60
_PERIODS = ("1h", "24h", "7d", "30d", "90d", "365d")
_INCIDENTS_LISTED = 200
_MOST_SIGNALS = 40


@router.get("/monitors/{name}")
def model(
    visit: CurrentVisit,
    name: str,
    period: str | None = None,
    until: Annotated[date | None, Query(ge=date(1971, 1, 1), le=date(9000, 1, 1))] = None,
    column: str | None = None,
) -> Response:
    """An empty `column` chooses the signals that belong to no feature."""
    with visit.engine.connect() as connection:
        clock, context = header(visit, connection, name)
        windows_in = {one: parse_duration(one) / clock.window for one in _PERIODS}
        period = period or next(one for one in _PERIODS if windows_in[one] >= _WINDOWS_AT_FIRST)
        span = _span(clock, parse_duration(period), until)
        view = _view(connection, name, clock, span, column) if span else None
    periods = [one for one in _PERIODS if 7 <= windows_in[one] <= MOST_WINDOWS]
    return visit.page("model", **context, view=view, period=period, periods=periods, until=until)


@router.get("/monitors/{name}/incidents")
def incident_list(visit: CurrentVisit, name: str) -> Response:
    with visit.engine.connect() as connection:
        _, context = header(visit, connection, name)
        newest_first = incidents.list_incidents(connection, name)[::-1]
    return visit.page(
        "incidents", **context, incidents=newest_first[:_INCIDENTS_LISTED], total=len(newest_first)
    )


def header(visit: Visit, connection: Connection, name: str) -> tuple[dashboard.Clock, dict[str, Any]]:
    """What the top of each of a monitor's pages shows."""
    clock = visit.clock(connection, name)
    known = statuses(connection, visit.now, None if clock.history else monitor_files())
    if not (status := next((status for status in known if status.monitor == name), None)):
        # It is retired, or has only versions so far.
        if not (clock.history or registry.list_versions(connection, name)):
            raise visit.unseen()
        last = clock.history.end if clock.history else None
        status = MonitorStatus(monitor=name, health=Health.NEVER_RUN, watermark=last)
    return clock, {"status": status, "zone": clock.zone}


def _span(clock: dashboard.Clock, length: timedelta, until: date | None) -> Span | None:
    """The part of the period that has results. It ends with the day `until`, or with the newest window."""
    if length > MOST_WINDOWS * clock.window:
        longest = format_duration(MOST_WINDOWS * clock.window)
        raise InputError(f"a page shows at most {MOST_WINDOWS:,} windows; choose a period of up to {longest}")
    if not clock.history:
        return None
    end = clock.history.end
    if until:
        end = min(end, in_utc(datetime.combine(until + timedelta(days=1), time()), clock.zone))
    start = max(end - length, clock.history.start)
    return Span(start, end) if start < end else None


def _view(
    connection: Connection, name: str, clock: dashboard.Clock, span: Span, column: str | None
) -> dict[str, Any]:
    during = [
        incident
        for incident in incidents.list_incidents(connection, name)
        if incident.since < span.end and span.start < incident.last_alarm_at
    ]
    period = marked_period(connection, name, clock, span, during)
    history = read_history(connection, name, span)
    drawn = levels.draw(history, period)
    findings = [finding for incident in reversed(during) for finding in incident.findings]
    if column is None and findings:
        column = input_of(findings[0])
    column = column if column in history.features else None
    peaks = read_peaks(connection, name, period, history, column)
    features = set(history.features)
    its = [
        (key, peak)
        for key, peak in peaks.ranked()
        if (key.column if input_of(key) in features else None) == column
    ]
    last_start = dashboard.window_before(connection, name, span.end)
    last = windows.read_result(connection, name, last_start) if last_start else None
    segments = dashboard.segments(connection, name, span)
    measures = dashboard.SEGMENT_MEASURES
    measured = [one for one in measures if any(getattr(row, one) is not None for row in segments)]
    is_cut_short = len(history.starts) > dashboard.SEGMENT_WINDOWS
    return {
        "period": period,
        "levels": drawn,
        "column": column,
        "signals": peaks.charts(its[:_MOST_SIGNALS], findings),
        "last": last,
        "alarming": last and last.pressure.keys() & map(input_of, last.findings),
        "segments": segments,
        "measures": measured,
        "segment_windows": dashboard.SEGMENT_WINDOWS if is_cut_short else None,
    }
