"""The second half of a run: make the measured windows history, and respond to the newest.

It is one transaction under the lock on the monitor's row, and it needs neither the log nor NumPy.
"""

from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import Connection, Engine

from monitoring.domain.errors import RefusedError
from monitoring.domain.findings import Response
from monitoring.domain.results import WindowResult
from monitoring.domain.settings.monitor import Monitor
from monitoring.domain.windows import EPOCH, Span
from monitoring.policy.incidents import Change
from monitoring.policy.normals import hold_back, mark_rest
from monitoring.policy.pyramid import Standing, climb
from monitoring.policy.schedule import stale_at
from monitoring.store import audit, incidents, measurements, monitors, references, releases, windows
from monitoring.workflows.releases.rollback import roll_back_on
from monitoring.workflows.runs.announcing import announce, announce_long_rest
from monitoring.workflows.runs.failures import clear_failure
from monitoring.workflows.versions.retraining_requests import request_if_due


@dataclass(frozen=True)
class Advanced:
    result: WindowResult
    newest: bool
    """Whether no later window has been judged. Only the newest leads to action."""
    retraining_requested: bool


def advance(engine: Engine, monitor: Monitor, window: Span, now: datetime) -> Advanced:
    """Move the watermark through `window`, which `measure_windows` has staged. Safe to repeat."""
    with engine.begin() as connection:
        # A rollback takes these two locks in this order.
        releases.lock(connection, monitor.name)
        row = monitors.register(connection, monitor, now)
        judged, changes = _judge_staged(connection, monitor, row.watermark, window.end)
        if not (result := windows.read_result(connection, monitor.name, window.start)):
            raise RefusedError(f"the window {window} has not been measured; run it again from the start")
        watermark = judged[-1].end if judged else row.watermark
        newest = watermark == result.end
        if newest:
            clear_failure(connection, monitor, row)
        if not judged:
            return Advanced(result, newest, retraining_requested=False)
        _move_watermark(connection, monitor, judged[-1])
        announce(connection, monitor, row, changes, judged, now)
        announce_long_rest(connection, monitor, row, result, now)
        requested = newest and _act(connection, monitor, result, now)
        return Advanced(result, newest, retraining_requested=requested)


def _move_watermark(connection: Connection, monitor: Monitor, last: Span) -> None:
    monitors.change(connection, monitor.name, watermark=last.end, stale_at=stale_at(monitor, last.end))
    if monitor.keep_details is not None:
        # The last measurement holds the state that the next window starts from.
        kept = min(max(monitor.keep_details, last.length), last.end - EPOCH)
        measurements.forget_before(connection, monitor.name, last.end - kept)


def _judge_staged(
    connection: Connection, monitor: Monitor, watermark: datetime | None, until: datetime
) -> tuple[list[Span], list[Change]]:
    standing = Standing(
        incidents.open_incident(connection, monitor.name),
        incidents.last_fault_ended_at(connection, monitor.name),
    )
    judged, changes = [], []
    for measured, reference_id in measurements.staged(connection, monitor.name, watermark, until):
        normals = references.standing_normals(connection, monitor.name, unknown_to=reference_id)
        result = hold_back(measured, normals)
        if monitor.columns.label:
            result = mark_rest(result, normals, standing.incident)
        step = climb(monitor, standing, result)
        windows.add(connection, step.result, reference_id, judged=True)
        judged.append(measured.span)
        changes += [_save(connection, change) for change in step.changes]
        standing = step.standing
        if standing.incident and step.changes:
            # As it was saved, so that a new incident goes on with its id.
            standing = standing._replace(incident=changes[-1].incident)
    return judged, changes


def _save(connection: Connection, change: Change) -> Change:
    incident = incidents.save(connection, change.incident)
    if change.event:
        subject, evidence = incident.subject, incident.evidence
        audit.record(connection, incident.monitor, audit.SPIA, change.event, subject, evidence)
    return Change(incident, change.event)


def _act(connection: Connection, monitor: Monitor, result: WindowResult, now: datetime) -> bool:
    """Take the top steps of the pyramid, and say whether a retraining was requested."""
    if result.response is Response.ROLLBACK:
        roll_back_on(connection, monitor.name, now)
    incident = incidents.open_incident(connection, monitor.name)
    if incident and incident.is_data_fault:
        return False
    return request_if_due(connection, monitor, now, incident if result.response is Response.RETRAIN else None)
