"""The likely cause of a window's findings."""

from collections.abc import Sequence

import numpy as np

from monitoring.domain.diagnosis import Cause, Diagnosis, DriftedColumn, Segment
from monitoring.domain.findings import Finding, Signal
from monitoring.domain.readings import Alarm
from monitoring.domain.settings.monitor import Monitor
from monitoring.policy.labels import usable
from monitoring.policy.quality.findings import Recent, change_in, hurt_segments, listed
from monitoring.policy.quality.harm import RANKING
from monitoring.policy.quality.influences import drifted_segments
from monitoring.policy.quality.outcomes import OutcomeReference

_OF_A_COLUMN = {
    Signal.SCHEMA,
    Signal.STUCK,
    Signal.MISSING,
    Signal.NEW_CATEGORY,
    Signal.DISTRIBUTION,
    Signal.TAIL,
}
_OF_THE_INPUTS = _OF_A_COLUMN | {Signal.DEPENDENCE, Signal.CLASSIFIER, Signal.MMD}
_CONVINCING = 2.0
"""A log likelihood ratio."""
_MOVED = 3.0
"""Standard errors of a class's rate."""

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
    cause, evidence = _cause(findings, outcomes, monitor, recent)
    features = monitor.columns.features
    drifted = {one.column: one for one in findings if one.signal in _OF_THE_INPUTS and one.column in features}
    ranked = sorted(map(str, drifted), key=lambda name: -outcomes.dependence.get(name, 0))
    columns = [DriftedColumn(column=name, dependence=outcomes.dependence.get(name)) for name in ranked]
    if shares := [f"{one.column} ({one.dependence:.0%})" for one in columns if one.dependence is not None]:
        evidence.append(f"of the columns that changed, the score's variance owes most to {listed(shares)}")
    segments = hurt_segments(harm, outcomes)
    if not segments and ranked:
        segments = _concentration(drifted[ranked[0]], outcomes, recent)
    if segments:
        evidence.append(f"the change is concentrated in {listed(segments)}")
    return Diagnosis(
        cause=cause,
        summary=_SUMMARIES[cause],
        evidence=tuple(evidence),
        columns=tuple(columns),
        segments=tuple(segments),
    )


def _cause(
    findings: Sequence[Finding], outcomes: OutcomeReference, monitor: Monitor, recent: Recent
) -> tuple[Cause, list[str]]:
    if faults := [finding.message for finding in findings if finding.data_fault]:
        return Cause.DATA_FAULT, faults[:3]
    by_signal = {finding.signal: finding for finding in reversed(findings)}
    quality, shift = by_signal.get(Signal.QUALITY), by_signal.get(Signal.LABEL_SHIFT)
    inputs = [finding.message for finding in findings if finding.signal in _OF_THE_INPUTS]
    if shift and not (quality and RANKING.name in quality.statistics):
        return Cause.LABEL_SHIFT, [shift.message, "the scores fit a mixture of the reference's classes"]
    if quality:
        cause, reason = _cause_of_harm(quality, outcomes, monitor, recent)
        return cause, [quality.message, reason, *([] if inputs else ["no input is alarming"])]
    if inputs:
        labels = "quality is not alarming" if monitor.columns.label else "there are no labels to show harm"
        return Cause.COVARIATE_SHIFT, [*inputs[:3], labels]
    if Signal.SCORE in by_signal:
        return Cause.NOT_YET_KNOWN, [
            "the outputs moved but no watched input did: a new version, or another feature?"
        ]
    return Cause.NOT_YET_KNOWN, ["no input, output or measure of quality is alarming: look at the service"]


def _cause_of_harm(
    quality: Finding, outcomes: OutcomeReference, monitor: Monitor, recent: Recent
) -> tuple[Cause, str]:
    """More of a class raises the loss under label shift too, but then the rows look more like that class."""
    concept = Cause.CONCEPT_SHIFT, "the outcomes differ from the reference's for rows with the same score"
    if RANKING.name in quality.statistics or not (model := outcomes.class_rates):
        return concept
    rows = recent.labelled(quality.since)
    labelled = usable(rows, monitor, outcomes.target, recent.now)
    counts = np.bincount(labelled.truth, labelled.weights, len(outcomes.target.classes))[model.traits.codes]
    if not counts.any() or not (change := change_in(rows, outcomes, monitor)):
        return concept
    shift = counts / counts.sum() - model.bbse.rates
    if (np.abs(shift) < _MOVED * model.spreads / np.sqrt(len(labelled))).all() and len(counts) > 2:
        return concept
    support = change.support(shift)
    if support < -_CONVINCING or not change.fits(model.bbse.rates):
        return concept
    if support > _CONVINCING:
        return Cause.LABEL_SHIFT, "the class rates moved, and the scores moved in step with them"
    return (
        Cause.NOT_YET_KNOWN,
        "the class rates moved; it takes more rows to tell label shift from concept shift",
    )


def _concentration(finding: Finding, outcomes: OutcomeReference, recent: Recent) -> list[Segment]:
    name = str(finding.column)
    if not outcomes.levels or name not in outcomes.influences:
        return []
    rows = recent.served(finding.since)
    if name not in rows.features.column_names:
        return []
    return drifted_segments(rows, name, outcomes.influences[name], outcomes.levels)
