"""Whether a loss of quality comes from label shift or from concept shift."""

import numpy as np

from monitoring.domain.arrays import Floats
from monitoring.domain.diagnosis import Cause, Segment
from monitoring.domain.findings import Finding
from monitoring.domain.rows import Rows
from monitoring.domain.settings.monitor import Monitor
from monitoring.policy.labels import usable
from monitoring.policy.quality.answers import Answers, Graded
from monitoring.policy.quality.findings import Recent, change_in
from monitoring.policy.quality.harm import LOSS, RANKING
from monitoring.policy.quality.outcomes import OutcomeReference
from monitoring.policy.quality.segments import places
from monitoring.stats.quality.surprise import excess_loss

_CONVINCING = 2.0
"""A log likelihood ratio."""
_CLEAR = 3.0
"""Standard errors."""
_CONCEPT = Cause.CONCEPT_SHIFT, "the outcomes differ from the reference's for rows with the same score"
_LABEL = Cause.LABEL_SHIFT, "the class rates moved, the scores moved with them, and that explains the loss"
_EITHER = Cause.NOT_YET_KNOWN, "the class rates moved; it takes more rows to tell label from concept shift"


def cause_of_harm(
    quality: Finding,
    hurt: list[Segment],
    shifted: bool,
    outcomes: OutcomeReference,
    monitor: Monitor,
    recent: Recent,
) -> tuple[Cause, str]:
    """More of a class raises the loss under label shift too, but then the rows look more like that class.

    `shifted` says that a label shift has been found without labels.
    """
    if RANKING.name in quality.statistics or not (model := outcomes.class_rates):
        return _CONCEPT
    rows, target = recent.labelled(quality.since), outcomes.target
    graded = Graded.of(Answers.of(rows, target), usable(rows, monitor, target, recent.now))
    counts = np.bincount(graded.truth, graded.weights, len(target.classes))[model.traits.codes]
    if not counts.any() or not (change := change_in(rows, outcomes, monitor)):
        return _LABEL if shifted else _CONCEPT
    rates, factors = counts / counts.sum(), np.ones(len(target.classes))
    factors[model.traits.codes] = rates / model.bbse.rates
    if _loss_remains(rows, graded, factors, hurt, outcomes):
        return _CONCEPT
    shift = rates - model.bbse.rates
    support, fits = change.support(shift), change.fits(model.bbse.rates)
    if shifted or (fits and support > _CONVINCING):
        return _LABEL
    return _EITHER if fits and support > -_CONVINCING else _CONCEPT


def _loss_remains(
    rows: Rows, graded: Graded, factors: Floats, hurt: list[Segment], outcomes: OutcomeReference
) -> bool:
    """Whether the loss is still too high once each class's probability is scaled to its new rate."""
    if hurt and hurt[0].column in rows.segments.column_names:
        in_worst = places(rows.segments[hurt[0].column], (hurt[0].value,)) == 0
        graded = graded[in_worst[graded.answers.positions]]
    scaled = outcomes.expectation.probabilities(graded.answers, len(factors)) * factors + 1e-12
    scaled /= scaled.sum(axis=1, keepdims=True)
    (ratio,), (size,) = excess_loss(graded.truth, scaled, np.zeros(len(graded), np.int64), 1)
    # The square root of a Poisson count has a standard deviation of a half.
    return bool(ratio > 1 + LOSS.practical and 2 * np.sqrt(size) * (np.sqrt(ratio) - 1) > _CLEAR)
