"""The likely cause of a window's findings."""

from collections.abc import Sequence

from monitoring.domain.diagnosis import Cause, Diagnosis, DriftedColumn, Segment
from monitoring.domain.findings import OF_THE_INPUTS, Finding, Signal
from monitoring.domain.incidents import Trouble
from monitoring.domain.readings import Alarm
from monitoring.domain.settings.monitor import Monitor
from monitoring.domain.wording import listed
from monitoring.policy.incidents import trouble_of
from monitoring.policy.quality.findings import Recent, hurt_segments
from monitoring.policy.quality.harm_cause import cause_of_harm
from monitoring.policy.quality.influences import drifted_segments
from monitoring.policy.quality.outcomes import OutcomeReference

_QUOTED = 3
_SUMMARIES = {
    Cause.DATA_FAULT: "It looks like a data fault: mend the pipeline, and do not retrain on these rows.",
    Cause.COVARIATE_SHIFT: "It looks like covariate shift: the inputs moved, and no labels show harm so far.",
    Cause.LABEL_SHIFT: "It looks like label shift: the class rates moved, so review the threshold.",
    Cause.CONCEPT_SHIFT: "It looks like concept shift: the same inputs now have other outcomes, so retrain.",
    Cause.NOT_YET_KNOWN: "The cause is not yet known.",
}


def diagnose(
    findings: Sequence[Finding],
    harm: Sequence[Alarm],
    outcomes: OutcomeReference,
    monitor: Monitor,
    recent: Recent,
) -> Diagnosis | None:
    """None without findings. `harm` holds the alarms behind the finding on quality."""
    if not findings:
        return None
    hurt = hurt_segments(harm, outcomes)
    cause, evidence = _cause(findings, hurt, outcomes, monitor, recent)
    on_inputs = [one for one in findings if one.signal in OF_THE_INPUTS]
    drifted = {str(one.column): one for one in on_inputs if one.column in monitor.columns.features}
    dependence = outcomes.dependence
    ranked = sorted(drifted, key=lambda name: -dependence.get(name, 0))
    if shares := [f"{name} {dependence[name]:.0%}" for name in ranked if name in dependence]:
        evidence.append(f"how much of the score depends on what changed: {listed(shares)}")
    if segments := hurt or (_concentration(drifted[ranked[0]], outcomes, recent) if ranked else []):
        evidence.append(f"the change is concentrated in {listed(segments)}")
    return Diagnosis(
        cause=cause,
        summary=_SUMMARIES[cause],
        evidence=tuple(evidence),
        columns=tuple(DriftedColumn(column=name, dependence=dependence.get(name)) for name in ranked),
        segments=tuple(segments),
    )


def _cause(
    findings: Sequence[Finding],
    hurt: list[Segment],
    outcomes: OutcomeReference,
    monitor: Monitor,
    recent: Recent,
) -> tuple[Cause, list[str]]:
    if faults := [finding.message for finding in findings if trouble_of(finding) is Trouble.DATA_FAULT]:
        return Cause.DATA_FAULT, faults[:_QUOTED]
    by_signal = {finding.signal: finding for finding in findings}
    shift = by_signal.get(Signal.LABEL_SHIFT)
    mixed = [shift.message, "the scores fit a mixture of the reference's classes"] if shift else []
    inputs = [finding.message for finding in findings if finding.signal in OF_THE_INPUTS]
    if quality := by_signal.get(Signal.QUALITY):
        cause, reason = cause_of_harm(quality, hurt, bool(shift), outcomes, monitor, recent)
        return cause, [quality.message, reason, *(mixed or inputs[:1] or ["no input is alarming"])]
    if shift:
        return Cause.LABEL_SHIFT, mixed
    if inputs:
        labels = "quality is not alarming" if monitor.columns.label else "there are no labels to show harm"
        return Cause.COVARIATE_SHIFT, [*inputs[:_QUOTED], labels]
    if Signal.SCORE in by_signal:
        unexplained = "the outputs moved but no input is alarming: a new version of the model?"
        return Cause.NOT_YET_KNOWN, [unexplained]
    return Cause.NOT_YET_KNOWN, ["no input, output or measure of quality is alarming: look at the service"]


def _concentration(finding: Finding, outcomes: OutcomeReference, recent: Recent) -> list[Segment]:
    name = str(finding.column)
    if not outcomes.levels or name not in outcomes.influences:
        return []
    rows = recent.served(finding.since)
    if name not in rows.features.column_names:
        return []
    return drifted_segments(rows, name, outcomes.influences[name], outcomes.levels)
