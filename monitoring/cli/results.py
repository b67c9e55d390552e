"""Results, incidents and statuses, laid out for a person."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime, tzinfo
from typing import TYPE_CHECKING
from zoneinfo import ZoneInfo

from monitoring.cli.output import local_time, print_table, say, text
from monitoring.domain.findings import Finding, Response, Severity
from monitoring.domain.incidents import Incident
from monitoring.domain.results import WindowResult

if TYPE_CHECKING:
    from monitoring.workflows.on_call.status import MonitorStatus

_STYLES = {
    "none": "green",
    "ok": "green",
    "warning": "yellow",
    "alert": "yellow",
    "recovering": "yellow",
    "never_run": "yellow",
    "failing": "bold white on red",
    "stale": "bold white on red",
}


def show_window(result: WindowResult, zone: tzinfo) -> None:
    late = f" (and {result.late_rows:,} that came late)" if result.late_rows else ""
    say(f"{result.monitor}, from {local_time(result.start, zone)}: {result.rows:,} rows{late}", "bold")
    say(f"Response: {result.response}", _style(result.response))
    _show_findings(result.findings)
    if result.diagnosis:
        say(result.diagnosis.summary)
    for note in result.notes:
        say(f"Note: {note}", "dim")


def show_history(monitor: str, results: Iterable[WindowResult], zone: tzinfo) -> None:
    rows = [
        (
            local_time(result.start, zone),
            result.rows,
            result.late_rows or None,
            result.classifier.auc,
            text(result.response, _style(result.response)),
            ", ".join(f"{finding.signal} {finding.column or ''}".strip() for finding in result.findings),
        )
        for result in results
    ]
    if rows:
        print_table(("Window", "Rows", "Late", "Classifier AUC", "Response", "Findings"), rows)
    else:
        say(f"{monitor} has no results yet. `spia up` schedules it, and `spia run` judges a window now.")


def show_incidents(incidents: Sequence[Incident], zones: Mapping[str, tzinfo]) -> None:
    for incident in incidents:
        zone = zones[incident.monitor]
        name = f"Incident {incident.id} of {incident.monitor}: " if incident.id else ""
        until = "still open" if incident.is_open else f"until {local_time(incident.last_alarm_at, zone)}"
        opened = f"opened {local_time(incident.opened_at, zone)}"
        state = ", ".join([opened, until, *_handling(incident, zone)])
        say(f"{name}{incident.severity}, {state}", "bold" if incident.is_open else "")
        _show_findings(incident.findings)
        if incident.diagnosis:
            say(f"  {incident.diagnosis.summary}", "dim")


def show_statuses(statuses: Sequence["MonitorStatus"]) -> None:
    if not statuses:
        say("There are no monitors yet. `spia init` writes one, and `spia demo` shows one at work.")
        return
    rows = [
        (
            status.monitor,
            text(status.health.replace("_", " ").upper(), _style(status.health)),
            status.watermark and local_time(status.watermark, ZoneInfo(status.timezone)),
            status.rows,
            "\n".join(_remarks(status)),
        )
        for status in statuses
    ]
    print_table(("Monitor", "Status", "Judged until", "Rows", "What to know"), rows)


def _remarks(status: "MonitorStatus") -> Iterable[str]:
    zone = ZoneInfo(status.timezone)
    if status.error:
        yield f"not watched: {status.error}"
    elif status.health == "stale":
        yield "not watched: the next window is overdue; is Airflow's scheduler running, and the DAG unpaused?"
    if incident := status.incident:
        state = ", ".join([incident.severity, *_handling(incident, zone)])
        yield f"incident {incident.id} ({state}): {incident.headline}"
    if status.silenced_until:
        yield f"silenced until {local_time(status.silenced_until, zone)}"
    yield from status.warnings


def _handling(incident: Incident, zone: tzinfo) -> Iterable[str]:
    if incident.verdict:
        yield f"{incident.verdict} says {incident.verdict_by}"
    elif incident.acknowledged_by:
        yield f"acknowledged by {incident.acknowledged_by}"
    if incident.id and incident.awaits_verdict:
        yield "awaits a verdict"
    elif incident.response is not Response.ALERT and not incident.verdict:
        yield f"reached {incident.response}"
    if incident.silenced_until and incident.is_silenced(datetime.now(UTC)):
        yield f"silenced until {local_time(incident.silenced_until, zone)}"


def _show_findings(findings: Sequence[Finding]) -> None:
    for finding in findings:
        say(f"  - {finding.message}", "red" if finding.severity is Severity.CRITICAL else "yellow")


def _style(word: str) -> str:
    return _STYLES.get(word, "red")
