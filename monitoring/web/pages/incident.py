"""An incident: what changed, since when, whether it hurts, and what to do."""

from fastapi import APIRouter, Response

from monitoring.domain.diagnosis import Cause
from monitoring.domain.incidents import Incident, Peak, Verdict
from monitoring.domain.windows import Span
from monitoring.policy.incidents import OF_THE_SERVICE, trouble_of
from monitoring.store import dashboard, releases, windows
from monitoring.web.answers import advice, harm
from monitoring.web.charts import Chart
from monitoring.web.distributions import input_of, ranked
from monitoring.web.history import marked_period, read_history, read_peaks
from monitoring.web.levels import Levels, draw
from monitoring.web.pages.model import MOST_WINDOWS, header
from monitoring.web.visits import CurrentVisit

router = APIRouter()
_WINDOWS_BEFORE, _WINDOWS_AFTER = 48, 12


@router.get("/incidents/{number}")
def incident_page(visit: CurrentVisit, number: int) -> Response:
    incident = visit.incident(number)
    name = incident.monitor
    with visit.engine.connect() as connection:
        clock, context = header(visit, connection, name)
        span = _surroundings(incident, clock)
        period = marked_period(connection, name, clock, span, [incident])
        history = read_history(connection, name, span)
        peak = _faults_first(_telling_window(incident, clock))
        peaks = read_peaks(connection, name, period, history, input_of(peak.findings[0]))
        window = windows.read_result(connection, name, peak.start)
        reference = dashboard.reference_columns(connection, name, peak.start)
        events = dashboard.timeline(connection, name, incident.subject)
        route = releases.find_route(connection, name)
    return visit.page(
        "incident",
        **context,
        incident=incident,
        peak=peak,
        earlier=sorted(incident.troubles.keys() - map(trouble_of, incident.findings)),
        harm=harm(incident, history),
        advice=advice(incident, peak),
        effects=_effects(incident, draw(history, period)),
        window=window,
        columns=ranked(reference, window.columns, peak.findings) if window and window.rows else [],
        signals=peaks.charts(peaks.behind(peak.findings), peak.findings),
        events=events,
        verdicts=list(Verdict),
        route=route,
        may_act=visit.visitor.may_act(name),
    )


def _telling_window(incident: Incident, clock: dashboard.Clock) -> Peak:
    """The gravest, since the last may show only an alarm dying down; unless the trouble has moved on."""
    if incident.peak and incident.peak.findings[0].column == incident.findings[0].column:
        return incident.peak
    start = incident.last_alarm_at - clock.window
    return Peak(start=start, findings=incident.findings, diagnosis=incident.diagnosis)


def _faults_first(peak: Peak) -> Peak:
    """Under the advice to mend the pipeline, the page leads with what is broken and not with the damage."""
    findings = sorted(peak.findings, key=lambda finding: not finding.data_fault)
    blamed = peak.diagnosis and peak.diagnosis.cause is Cause.DATA_FAULT
    return peak.model_copy(update={"findings": tuple(findings)}) if blamed else peak


def _surroundings(incident: Incident, clock: dashboard.Clock) -> Span:
    newest = clock.history.end if clock.history else incident.last_alarm_at
    end = min(incident.last_alarm_at + _WINDOWS_AFTER * clock.window, newest)
    start = max(incident.since - _WINDOWS_BEFORE * clock.window, end - MOST_WINDOWS * clock.window)
    return Span(max(start, clock.history.start) if clock.history else start, end)


def _effects(incident: Incident, levels: Levels) -> list[Chart]:
    if incident.troubles.keys() & OF_THE_SERVICE:
        return levels.service
    return [*levels.quality[:1], *levels.outputs[-1:]]
