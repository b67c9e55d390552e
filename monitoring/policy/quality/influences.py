"""What the reference says of each feature: how much the score depends on it, and how each segment has it."""

from dataclasses import dataclass

import numpy as np

from monitoring.domain.arrays import Array, Floats, Ints
from monitoring.domain.diagnosis import Segment
from monitoring.domain.rows import Rows
from monitoring.domain.settings.monitor import Monitor
from monitoring.policy.quality.answers import Answers
from monitoring.policy.quality.segments import Levels, places
from monitoring.stats.quality.influence import BINS, Bins, additive_effects

_FITTED_ROWS = 20_000
_FITTED_SCORES = 5
_STANDS_OUT = 4
"""A change is concentrated in the segments where its squared size is this many times that of the rest."""
_SURE = 5
"""In standard deviations of chi-square."""


@dataclass(frozen=True)
class Influence:
    bins: Bins
    effects: Floats
    """On the model's first score, for each bin."""
    by_segment: dict[str, Ints]
    """For each segment column, the rows of each of its values in each bin."""


def learn_influences(
    rows: Rows, answers: Answers, monitor: Monitor, levels: Levels
) -> tuple[dict[str, float], dict[str, Influence]]:
    """Each feature's share of the score's variance, and the details of those that are not sensitive."""
    bins = {name: Bins.of(rows.features[name]) for name in rows.features.column_names}
    placed = {name: bins[name].place(rows.features[name]).astype(np.int8) for name in bins}
    sample = answers[np.arange(0, len(answers), len(answers) // _FITTED_ROWS + 1)]
    fitted = {name: place[sample.positions].astype(np.int64) for name, place in placed.items()}
    fits = [additive_effects(fitted, score) for score in _outputs(sample)]
    dependence = {
        name: float(np.mean([fit[name][fitted[name]].var() for fit in fits])) for name in bins if fits
    }
    members = {column: places(rows.segments[column], values) for column, values in levels.items()}
    return dependence, {
        name: Influence(
            bins[name],
            fits[0][name] if fits else np.zeros(BINS),
            {column: _counts(members[column], len(levels[column]), placed[name]) for column in levels},
        )
        for name in bins
        if name not in monitor.columns.sensitive
    }


def drifted_segments(rows: Rows, name: str, influence: Influence, levels: Levels) -> list[Segment]:
    """The segments in which the feature `name` has moved far more than in the others."""
    placed, found = influence.bins.place(rows.features[name]), []
    for column in [column for column in levels if column in rows.segments.column_names]:
        values = levels[column]
        now = _counts(places(rows.segments[column], values), len(values), placed)
        excess, freedom, size = _chi_square_excess(influence.by_segment[column], now)
        moved = excess > _SURE * np.sqrt(2 * freedom) + _SURE
        # The rest is taken at the top of its range, so that a small segment is not cleared for being small.
        rest = (excess[~moved].sum() + 2 * np.sqrt(2 * freedom[~moved].sum())) / max(size[~moved].sum(), 1e-9)
        if size[~moved].sum() > 0:
            stands_out = moved & (excess > _STANDS_OUT * rest * size)
            found += [Segment(column=column, value=values[index]) for index in np.flatnonzero(stands_out)]
    return found


def _outputs(answers: Answers) -> list[Floats]:
    if not len(answers):
        return []
    if answers.scores is None:
        return [np.asarray(answers.predicted)]
    return [answers.scores[:, column] for column in np.argsort(-answers.scores.var(axis=0))[:_FITTED_SCORES]]


def _counts(member: Ints, values: int, placed: Array) -> Ints:
    return np.bincount(member * BINS + placed, minlength=(values + 1) * BINS).reshape(-1, BINS)[:-1]


def _chi_square_excess(before: Ints, now: Ints) -> tuple[Floats, Floats, Floats]:
    """For each line: chi-square less its degrees of freedom, those degrees, and the harmonic size."""
    n, m = before.sum(axis=1, keepdims=True), now.sum(axis=1, keepdims=True)
    size, pooled = n * m / (n + m), (before + now + 1) / (n + m)
    chi_square = (size * (now / np.maximum(m, 1) - before / n) ** 2 / pooled).sum(axis=1)
    freedom = (np.count_nonzero(before + now, axis=1) - 1.0) * (m[:, 0] > 0)
    return chi_square - freedom, freedom, size[:, 0]
