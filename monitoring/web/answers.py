"""What an incident's page answers first: whether it hurts, and what to do."""

from typing import NamedTuple

import numpy as np

from monitoring.domain.diagnosis import Cause
from monitoring.domain.incidents import Incident, Peak, Trouble, Verdict
from monitoring.policy.incidents import OF_THE_SERVICE, trouble_of
from monitoring.web.levels import LABELLED, History
from monitoring.web.wording import count


class Answer(NamedTuple):
    short: str
    detail: str
    leads_to_releases: bool = False


_HARMS = {
    Trouble.RELEASE: "Yes: the new version is worse",
    Trouble.LOSS: "Yes: quality has dropped",
    Trouble.ERRORS: "Yes: requests have failed",
    Trouble.LATENCY: "Yes: answers have slowed",
    Trouble.DATA_FAULT: "Probably: it has scored bad data",
    Trouble.TRAFFIC: "Maybe: unusual traffic",
}
_BY_CAUSE = {
    Cause.DATA_FAULT: Answer(
        "Mend the pipeline",
        "Look at what was deployed upstream at that time. Do not retrain: give the verdict “pipeline bug”.",
    ),
    Cause.COVARIATE_SHIFT: Answer(
        "Find out why the inputs moved",
        "If there is a harmless reason, give the verdict “benign”. Drift alone is no reason to retrain.",
    ),
    Cause.LABEL_SHIFT: Answer(
        "Review the threshold",
        "The classes come at other rates. If that is to stay, give the verdict “benign”.",
    ),
    Cause.CONCEPT_SHIFT: Answer(
        "Retrain", "The same inputs now have other outcomes. The verdict “concept shift” trains a candidate."
    ),
    Cause.NOT_YET_KNOWN: Answer(
        "Weigh the evidence below", "The cause is not yet known. Ask what was deployed at that time."
    ),
}


def harm(incident: Incident, history: History) -> Answer:
    """Without labels, no sign of harm is not a sign of none."""
    worst = next((trouble for trouble in _HARMS if trouble in incident.troubles), None)
    if worst in OF_THE_SERVICE:
        return Answer(_HARMS[worst], "The service's charts are below.")
    start, end = incident.since.timestamp(), incident.last_alarm_at.timestamp()
    labelled = int(np.nansum(history.figures[LABELLED][(start <= history.starts) & (history.starts < end)]))
    unproven = "No loss seen so far" if labelled else "Not known yet"
    labels = count(labelled, "labelled row") if labelled else "No labels"
    return Answer(_HARMS[worst] if worst else unproven, f"{labels} since the change.")


def advice(incident: Incident, peak: Peak) -> Answer:
    """A verdict on the data does not mend the service, so the service comes first."""
    if incident.is_open and trouble_of(peak.findings[0]) in OF_THE_SERVICE:
        return Answer(
            "Look at the service", "Check the model's server, its callers and the job that writes its log."
        )
    if incident.verdict:
        return _after(incident.verdict, incident.is_open)
    if not incident.is_open:
        detail = "If the data was wrong, give the verdict “pipeline bug”, so that nothing trains on it."
        if incident.is_data_fault:
            detail = "Its windows stay out of training and references, unless a verdict clears them."
        return Answer("Nothing urgent", f"It is over. {detail}")
    if Trouble.RELEASE in incident.troubles:
        return Answer(
            "Check the rollback", "The new version failed its release's rule.", leads_to_releases=True
        )
    return _BY_CAUSE[peak.diagnosis.cause if peak.diagnosis else Cause.NOT_YET_KNOWN]


def _after(verdict: Verdict, is_open: bool) -> Answer:
    detail = f"The verdict is in: {verdict.effect}."
    if verdict is Verdict.CONCEPT_SHIFT:
        return Answer("Follow the candidate", detail, leads_to_releases=True)
    return Answer(
        "Mend the pipeline" if is_open and verdict is Verdict.PIPELINE_BUG else "Nothing more", detail
    )
