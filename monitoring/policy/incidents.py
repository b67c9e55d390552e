"""How findings are grouped into an incident, and which of its changes are worth a message."""

from collections.abc import Sequence
from datetime import timedelta
from enum import StrEnum
from typing import NamedTuple

from monitoring.domain.diagnosis import Cause, Diagnosis
from monitoring.domain.findings import Finding, Response, Severity, Signal
from monitoring.domain.incidents import Incident, Peak, Trouble, Verdict
from monitoring.domain.results import WindowResult

_TROUBLES = {
    Signal.VOLUME: Trouble.TRAFFIC,
    Signal.ERRORS: Trouble.ERRORS,
    Signal.LATENCY: Trouble.LATENCY,
    Signal.QUALITY: Trouble.LOSS,
    Signal.RELEASE: Trouble.RELEASE,
}
OF_THE_SERVICE = {Trouble.TRAFFIC, Trouble.ERRORS, Trouble.LATENCY}
_OUTAGES = {Trouble.TRAFFIC, Trouble.ERRORS}
_CAUSES_OF_DRIFT = {*_OUTAGES, Trouble.DATA_FAULT, Trouble.LOSS}


class Event(StrEnum):
    OPENED = "opened"
    ESCALATED = "escalated"
    RECOVERED = "recovered"
    REPLACED = "replaced"
    """It had its verdict, and something that the verdict does not explain has opened another."""


class Change(NamedTuple):
    incident: Incident
    event: Event | None = None
    """None where the incident merely goes on."""


def trouble_of(finding: Finding) -> Trouble:
    return _TROUBLES.get(finding.signal, Trouble.DATA_FAULT if finding.data_fault else Trouble.DRIFT)


def hide_effects_of_outage(result: WindowResult) -> WindowResult:
    """Leave out drift that began with an outage, since the rows that got through are no fair sample."""
    outages = [f for f in result.findings if trouble_of(f) in _OUTAGES and f.severity is Severity.CRITICAL]
    if not outages:
        return result
    began = min(outage.since or result.start for outage in outages)
    drift = [finding for finding in result.findings if trouble_of(finding) is Trouble.DRIFT]
    if not (hidden := [finding for finding in drift if (finding.since or result.start) >= began]):
        return result
    kept = tuple(finding for finding in result.findings if finding not in hidden)
    note = f"drift that began with the outage is left out ({len(hidden)} findings)"
    return result.model_copy(update={"findings": kept, "notes": (*result.notes, note)})


def open_incident(result: WindowResult) -> Incident:
    """An incident on the window's findings, at the foot of the pyramid."""
    blank = Incident(
        monitor=result.monitor,
        since=min(finding.since or result.start for finding in result.findings),
        opened_at=result.end,
        last_alarm_at=result.end,
        severity=Severity.WARNING,
        response=Response.ALERT,
        findings=(),
        troubles={},
    )
    return add_window(blank, result)


def add_window(incident: Incident, result: WindowResult) -> Incident:
    """The incident once it has taken in a window with findings."""
    troubles = dict(incident.troubles)
    for finding in sorted(result.findings, key=lambda finding: finding.since or result.start):
        troubles.setdefault(trouble_of(finding), finding.since or result.start)
    diagnosis, peak = _sharper(incident.diagnosis, result.diagnosis), incident.peak
    if OF_THE_SERVICE.issuperset(map(trouble_of, result.findings)):
        # What explained the data says nothing of the service.
        diagnosis = result.diagnosis
    if not peak or _gravity(result.findings) >= _gravity(peak.findings):
        peak = Peak(start=result.start, findings=result.findings, diagnosis=diagnosis)
    return incident.changed(
        last_alarm_at=result.end,
        severity=Severity.CRITICAL if is_severe(result.findings) else incident.severity,
        findings=result.findings,
        diagnosis=diagnosis,
        peak=peak,
        troubles=troubles,
        broken_columns=tuple(sorted({*incident.broken_columns, *_broken_columns(result.findings)})),
    )


def is_severe(findings: Sequence[Finding]) -> bool:
    return any(finding.severity is Severity.CRITICAL for finding in findings)


def brings_news(incident: Incident, findings: Sequence[Finding]) -> bool:
    """Whether there is a kind of trouble, or a broken column, that the incident does not yet account for."""
    known = set(incident.troubles)
    if incident.verdict in (Verdict.PIPELINE_BUG, Verdict.CONCEPT_SHIFT):
        known.add(Trouble.LOSS)
    if known & _CAUSES_OF_DRIFT:
        known.add(Trouble.DRIFT)
    new_troubles = {trouble_of(finding) for finding in findings} - known
    return bool(new_troubles or _broken_columns(findings).difference(incident.broken_columns))


def has_recovered(incident: Incident, quiet: WindowResult, recover_after: timedelta) -> bool:
    """A window without rows is no sign of health."""
    return quiet.rows > 0 and quiet.end - incident.last_alarm_at >= recover_after


def _gravity(findings: Sequence[Finding]) -> tuple[bool, bool, bool, int]:
    troubles = {trouble_of(finding) for finding in findings}
    alarms = sum(len(finding.statistics) for finding in findings)
    return is_severe(findings), Trouble.DATA_FAULT in troubles, Trouble.LOSS in troubles, alarms


def _sharper(older: Diagnosis | None, newer: Diagnosis | None) -> Diagnosis | None:
    """The newer one, unless it has lost sight of the cause, as it will while an alarm dies down."""
    return newer if newer and newer.cause is not Cause.NOT_YET_KNOWN else older or newer


def _broken_columns(findings: Sequence[Finding]) -> set[str]:
    return {f.column for f in findings if f.column and trouble_of(f) is Trouble.DATA_FAULT}
