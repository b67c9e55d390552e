"""Readings from newly usable labels. They move with harm to the model, and not with its traffic."""

from collections.abc import Iterator

import numpy as np

from monitoring.domain.arrays import Floats, Ints
from monitoring.domain.findings import Signal
from monitoring.domain.readings import Law, Reading, Statistic, Watch
from monitoring.domain.rows import Rows
from monitoring.domain.settings.labels import Task
from monitoring.policy.quality.answers import Graded
from monitoring.policy.quality.expectation import Expectation
from monitoring.policy.quality.segments import Levels, places
from monitoring.policy.target import Target
from monitoring.stats.quality.surprise import excess_loss, mean_by_group, slope

LOSS = Statistic("loss", Signal.QUALITY, Law.RATE, Watch.UP, practical=0.15)
RANKING = Statistic("ranking", Signal.QUALITY, Law.MEAN, Watch.DOWN, practical=0.12)
ERROR = Statistic("error", Signal.QUALITY, Law.MEAN, Watch.UP, practical=0.05)
"""The mean of log(1 + error / usual error), which one wild label cannot carry far."""
_ERROR_VARIANCE = 0.17


def harm_readings(
    rows: Rows, graded: Graded, target: Target, expectation: Expectation, levels: Levels
) -> list[Reading]:
    """For all of `graded`, and for each segment of it.

    The weights play no part: given its score, a row of the control slice is no more surprising than another.
    """
    if not len(graded):
        return []
    names: list[tuple[str | None, str | None]] = [(None, None)]
    members = [np.zeros(len(graded), np.int64)]
    for column in [column for column in levels if column in rows.segments.column_names]:
        members.append(len(names) + places(rows.segments[column], levels[column])[graded.answers.positions])
        names += [(column, value) for value in (*levels[column], None)]
    statistics = _statistics(graded, target, expectation, np.array(members), len(names))
    return [
        Reading(statistic, column, value, size, detail)
        for statistic, (values, sizes) in statistics
        for (column, detail), value, size in zip(names, values.tolist(), sizes.tolist(), strict=True)
        if size > 0 and (column is None or detail is not None)
    ]


def _statistics(
    graded: Graded, target: Target, expectation: Expectation, members: Ints, groups: int
) -> Iterator[tuple[Statistic, tuple[Floats, Floats]]]:
    """Each row counts once for each line of `members`, which gives its group."""
    if target.task is Task.REGRESSION:
        predicted = np.asarray(graded.answers.predicted)
        relative = np.abs(graded.truth - predicted) / expectation.usual_error(predicted)
        means, rows = mean_by_group(np.log1p(relative), members, groups)
        yield ERROR, (means, rows / _ERROR_VARIANCE)
        return
    probabilities = expectation.probabilities(graded.answers, len(target.classes))
    yield LOSS, excess_loss(graded.truth, probabilities, members, groups)
    if target.task is Task.BINARY:
        yield RANKING, slope(graded.truth, probabilities[:, 1], members, groups)
