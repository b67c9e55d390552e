"""Realised quality: every measure that the task and the logged outputs allow, overall and by segment."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any

import numpy as np

from monitoring.domain.arrays import Array, Floats
from monitoring.domain.quality import Curve, Curves, Measures, Quality
from monitoring.domain.rows import Rows
from monitoring.domain.settings.labels import Task
from monitoring.domain.settings.monitor import Monitor
from monitoring.policy.labels import usable
from monitoring.policy.quality.answers import Answers, Graded
from monitoring.policy.quality.segments import WATCHED_VALUES, groups, levels_of, places
from monitoring.policy.target import Target
from monitoring.stats.quality import losses
from monitoring.stats.quality.confusion import confuse
from monitoring.stats.quality.intervals import Measured, share
from monitoring.stats.quality.ranking import Ranking, gini, rank
from monitoring.stats.quality.reliability import Reliability, reliability
from monitoring.stats.threads import single_threaded_blas

PERIOD_VALUES = 1_000
"""A period's report pools the values of a segment column beyond this many."""
_CAP_SHARES = np.union1d(np.arange(20) / 200, np.arange(5, 51) / 50)
"""Finer at the top, where a model of rare events does its work."""


@single_threaded_blas()
def measure_quality(
    rows: Rows, monitor: Monitor, target: Target, as_of: datetime, *, full: bool = False
) -> Quality:
    """From the labels usable at `as_of`. A `full` result adds the curves, and intervals for the segments."""
    labelled = usable(rows, monitor, target, as_of)
    graded = Graded.of(Answers.of(rows, target), labelled)
    notes = labelled.notes
    if unanswered := len(labelled) - len(graded):
        notes += (f"{unanswered:,} labelled rows have no score or prediction that fits, and are left out",)

    segments = {}
    for name, values in levels_of(rows, monitor, PERIOD_VALUES if full else WATCHED_VALUES).items():
        place = places(rows.segments[name], values)
        counts = np.bincount(place, minlength=len(values) + 1).tolist()
        parts = zip(groups(place[graded.answers.positions], values), counts, strict=True)
        segments[name] = {
            value: Measures(rows=count, **_fields(graded[which], target, intervals=full))
            for (value, which), count in parts
            if count
        }
    return Quality(
        task=target.task,
        rows=len(rows),
        coverage=len(graded) / len(rows) if len(rows) else None,
        **_fields(graded, target, intervals=True, curves=full),
        segments=segments,
        notes=notes,
    )


def _fields(graded: Graded, target: Target, *, intervals: bool, curves: bool = False) -> dict[str, Any]:
    if not len(graded):
        return {"labelled": 0}
    fields: dict[str, Any] = {"labelled": len(graded)}
    if target.task is Task.REGRESSION:
        found = dict(_errors(graded))
    else:
        rankings, promises = _rankings(graded), _reliability(graded)
        found = dict([*_decisions(graded, target), *_ranks(rankings)])
        if promises:
            found |= _probabilities(graded)
            fields["calibration_error"] = promises.error
        if curves:
            fields["curves"] = _curves(rankings, promises)
    defined = {name: measured for name, measured in found.items() if measured}
    if intervals:
        fields["intervals"] = {
            name: (low, high) for name, (_, low, high) in defined.items() if np.isfinite(high - low)
        }
    return fields | {name: measured.value for name, measured in defined.items()}


def _errors(graded: Graded) -> Iterator[tuple[str, Measured | None]]:
    predicted = np.asarray(graded.answers.predicted)
    for measure in (losses.mae, losses.rmse, losses.r2):
        yield measure.__name__, measure(graded.truth, predicted, graded.weights)


def _decisions(graded: Graded, target: Target) -> Iterator[tuple[str, Measured | None]]:
    truth, weights, predicted = graded.truth, graded.weights, graded.answers.predicted
    if target.task is Task.BINARY:
        rate, squares = float(weights @ truth / weights.sum()), (weights / weights.sum()) ** 2
        yield "positive_rate", share(rate, squares @ (truth - rate) ** 2, 1 / squares.sum())
    # Three classes at least, or a multiclass task that has shown only two would be taken for a binary one.
    classes = 2 if target.task is Task.BINARY else max(len(target.classes), 3)
    if predicted is not None and (confusion := confuse(truth, predicted, classes, weights)):
        for name in ("accuracy", "precision", "recall", "f1"):
            yield name, getattr(confusion, name)


def rank_classes(happened: Array, scores: Floats, weights: Floats | None) -> list[Ranking]:
    """Each scored class against the rest, where both occur. `happened` has a column for each score."""
    rankings = (rank(happened[:, column], scores[:, column], weights) for column in range(scores.shape[1]))
    return [ranking for ranking in rankings if ranking]


def _rankings(graded: Graded) -> list[Ranking]:
    if (scores := graded.answers.scores) is None:
        return []
    truth = graded.truth[:, None]
    happened = truth if scores.shape[1] == 1 else truth == np.arange(scores.shape[1])
    return rank_classes(happened, scores, None if (graded.weights == 1).all() else graded.weights)


def _ranks(rankings: list[Ranking]) -> Iterator[tuple[str, Measured]]:
    """The mean of the classes' intervals is wide enough for their mean, however they are correlated."""
    for name in ("auc", "ks", "auc_pr") if rankings else ():
        by_class = [getattr(ranking, name) for ranking in rankings]
        mean = Measured(*(sum(ends) / len(rankings) for ends in zip(*by_class, strict=True)))
        yield name, mean
        if name == "auc":
            yield "gini", gini(mean)


def _reliability(graded: Graded) -> Reliability | None:
    """None unless the scores are probabilities."""
    if (scores := graded.answers.scores) is None or scores.min() < 0 or scores.max() > 1:
        return None
    if scores.shape[1] == 1:
        return reliability(graded.truth, scores[:, 0], graded.weights)
    return reliability(graded.truth == scores.argmax(axis=1), scores.max(axis=1), graded.weights)


def _probabilities(graded: Graded) -> dict[str, Measured]:
    scores = np.asarray(graded.answers.scores)
    return {
        loss.__name__: loss(graded.truth, scores, graded.weights) for loss in (losses.brier, losses.log_loss)
    }


def _curves(rankings: list[Ranking], promises: Reliability | None) -> Curves:
    cap = np.mean([ranking.cap(_CAP_SHARES) for ranking in rankings], axis=0) if rankings else None
    return Curves(
        reliability=Curve(x=promises.promised.tolist(), y=promises.observed.tolist()) if promises else None,
        cap=None if cap is None else Curve(x=_CAP_SHARES.tolist(), y=cap.tolist()),
    )
