"""A person's verdict on an incident, and its effect."""

from sqlalchemy import Connection, Engine

from monitoring.domain.errors import RefusedError
from monitoring.domain.incidents import Incident, Verdict
from monitoring.domain.versions import Cause
from monitoring.policy.normals import accepted_by_verdict
from monitoring.store import references
from monitoring.workflows.on_call.incidents import amend, close, locked
from monitoring.workflows.versions.retraining_requests import request_retraining


def give_verdict(
    engine: Engine, incident_id: int, verdict: Verdict, actor: str, note: str = "", *, overrule: bool = False
) -> Incident:
    """The same verdict again changes nothing. Another one is refused, unless it is meant to overrule."""
    with locked(engine, incident_id) as (connection, incident):
        if incident.verdict is verdict:
            return incident
        if incident.verdict and not overrule:
            raise RefusedError(
                f"incident {incident.id} has the verdict {incident.verdict} from {incident.verdict_by}; "
                f"to change it, run `spia verdict {incident.id} {verdict} --overrule`"
            )
        if incident.verdict is Verdict.BENIGN:
            references.withdraw(connection, incident.monitor, incident.subject)
        fields = {"verdict": verdict, "verdict_by": actor, "note": note, "acknowledged_by": actor}
        judged = amend(connection, incident, actor, "gave a verdict", note, **fields)
        return _take_effect(connection, judged, actor)


def _take_effect(connection: Connection, incident: Incident, actor: str) -> Incident:
    """A pipeline bug needs no step of its own: the quarantine is read from the verdict."""
    if incident.verdict is Verdict.CONCEPT_SHIFT:
        request_retraining(connection, incident.monitor, Cause.VERDICT, incident.subject, actor)
    # A harmless change that has already passed leaves no new normal behind.
    elif incident.verdict is Verdict.BENIGN and incident.is_open:
        since = max(finding.since or incident.since for finding in incident.findings)
        accepted = accepted_by_verdict(incident.findings)
        references.accept(connection, incident.monitor, incident.subject, since, accepted)
        return close(connection, incident, actor, incident.note)
    return incident
