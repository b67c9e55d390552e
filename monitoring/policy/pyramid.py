"""The response to one window. The live monitor and a replay both climb through here, so they agree."""

from datetime import datetime, timedelta
from typing import NamedTuple

from monitoring.domain.findings import Response, Signal
from monitoring.domain.incidents import Incident, Verdict
from monitoring.domain.results import WindowResult
from monitoring.domain.settings.monitor import Monitor
from monitoring.policy.incidents import (
    Change,
    Event,
    add_window,
    brings_news,
    has_recovered,
    hide_effects_of_outage,
    is_severe,
    open_incident,
)

_STEPS = list(Response)
# Labels for the rows of a data fault go on showing a loss for a while after they have all matured.
_ECHO_OF_A_FAULT = timedelta(days=1)


class Standing(NamedTuple):
    """What the pyramid remembers from one window to the next."""

    incident: Incident | None = None
    """The open one."""
    fault_ended_at: datetime | None = None
    """The last alarm of the newest resolved incident that was a data fault."""


class Step(NamedTuple):
    result: WindowResult
    changes: tuple[Change, ...]
    standing: Standing


def climb(monitor: Monitor, standing: Standing, result: WindowResult) -> Step:
    """Give the window its response, and move the incident on."""
    result = hide_effects_of_outage(result)
    if result.findings:
        return _alarming(monitor, standing, result)
    result = result.model_copy(update={"response": Response.NONE, "diagnosis": None})
    incident = standing.incident
    if not (incident and has_recovered(incident, result, monitor.incidents.recover_after)):
        return Step(result, (), standing)
    ended = incident.resolved(result.end)
    fault_ended_at = ended.last_alarm_at if ended.is_data_fault else standing.fault_ended_at
    return Step(result, (Change(ended, Event.RECOVERED),), Standing(None, fault_ended_at))


def _alarming(monitor: Monitor, standing: Standing, result: WindowResult) -> Step:
    before, changes = standing.incident, []
    news = before is not None and brings_news(before, result.findings)
    if before and news and before.verdict in (Verdict.FALSE_ALARM, Verdict.CONCEPT_SHIFT):
        changes.append(Change(before.resolved(result.start), Event.REPLACED))
        before = None

    incident = add_window(before, result) if before else open_incident(result)
    response = _response(monitor, incident, standing.fault_ended_at)
    incident = incident.changed(response=max(incident.response, response, key=_STEPS.index))
    if not before:
        changes.append(Change(incident, Event.OPENED))
    elif news or incident.severity is not before.severity:
        # Whoever acknowledged it has not seen this.
        changes.append(Change(incident.changed(acknowledged_by=None), Event.ESCALATED))
    else:
        changes.append(Change(incident, None if incident.response is before.response else Event.ESCALATED))
    result = result.model_copy(update={"response": response})
    return Step(result, tuple(changes), standing._replace(incident=changes[-1].incident))


def _response(monitor: Monitor, incident: Incident, fault_ended_at: datetime | None) -> Response:
    if any(finding.signal is Signal.RELEASE for finding in incident.findings):
        return Response.ROLLBACK
    persists = incident.last_alarm_at - incident.opened_at >= monitor.incidents.investigate_after
    retrains_on_loss = monitor.retrain is not None and monitor.retrain.on_loss
    if persists and retrains_on_loss and _is_real_loss(monitor, incident, fault_ended_at):
        return Response.RETRAIN
    if not incident.verdict and (persists or is_severe(incident.findings)):
        return Response.INVESTIGATE
    return Response.ALERT


def _is_real_loss(monitor: Monitor, incident: Incident, fault_ended_at: datetime | None) -> bool:
    """Labels show a loss that no data fault, open or recent, can account for."""
    if incident.is_data_fault or incident.verdict is Verdict.FALSE_ALARM:
        return False
    echo = (monitor.labels.matures_after or timedelta(0)) + _ECHO_OF_A_FAULT
    if fault_ended_at and incident.last_alarm_at - fault_ended_at < echo:
        return False
    return any(finding.signal is Signal.QUALITY for finding in incident.findings)
