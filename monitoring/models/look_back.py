"""How far back to train. After a concept shift most of the past teaches the old rule."""

import math
from dataclasses import dataclass, replace

import numpy as np

from monitoring.domain.arrays import Floats
from monitoring.domain.rows import as_moment
from monitoring.domain.training import LookBack
from monitoring.models.examples import FEWEST_OF_A_CLASS, Examples
from monitoring.models.families.boosting import Booster, Boosting
from monitoring.models.families.recipe import Estimator
from monitoring.models.history import Fold, History
from monitoring.models.level import levelled, wander
from monitoring.models.measures import row_losses
from monitoring.stats.threads import map_columns

_QUICK = Boosting(trees=60, rate=0.2, column_share=1)
_ROWS = 30_000
_MOST_CHANGES = 3
_PROPOSALS = 2
_STRETCHES = 12
_EVIDENCE = 2.5
"""Standard errors by which a shorter past must win. Dropping good rows is the dearer mistake."""
_LEAST_GAIN = 0.02
"""As a share of the loss. On a long log, even the accidents of sampling stand out from the noise."""
_LEEWAY = 3
"""Within so many times its usual wander, a new level of the labels is a spell and no new rule."""


@dataclass(frozen=True)
class Past:
    start: np.datetime64 | None
    """The newest change. None where all the rows teach one rule."""
    trials: tuple[LookBack, ...]


def search_past(history: History) -> Past:
    """Propose a moment of change, test it on rows after it, and look again in what is left."""
    past = Past(None, ())
    for _ in range(_MOST_CHANGES):
        examples = history.examples(past.start).thinned(_ROWS)
        tests = [_test(history, past.start, _refined(examples, rough)) for rough in _proposals(examples)]
        if not (found := [test for test in tests if test.start is not None]):
            return past if past.trials or not tests else tests[0]
        past = found[0]
    return past


def elder(history: History, change: np.datetime64, fold: Fold) -> Booster | None:
    """Trees from before the change. Where part of the old rule still holds, new trees can build on them."""
    older = history.examples(None, change, fold.as_of).thinned(4 * _ROWS)
    fitted = Boosting(trees=120, row_share=1).fit(older) if older.can_teach else None
    return fitted if isinstance(fitted, Booster) else None


def _proposals(examples: Examples) -> list[np.datetime64]:
    """Trees that are given the time as one more feature split on it where the rule changed."""
    telling = examples.telling_times
    if len(telling) < 6 * FEWEST_OF_A_CLASS:
        return []
    # Steps grow away from the present, so that a young change is as easy to place as an old one.
    newer = np.geomspace(2 * FEWEST_OF_A_CLASS, 0.9 * len(telling), 40).astype(int)
    edges = np.unique(telling[-newer])
    timed = np.column_stack([examples.matrix, edges.searchsorted(examples.times, "right").astype(np.float32)])
    with_time = replace(examples, matrix=timed, levels=(*examples.levels, 0))
    fitted = replace(_QUICK, trees=30, rate=0.3).fit(with_time)
    assert isinstance(fitted, Booster)
    gains = np.zeros(len(edges) + 1)
    for value, gain in fitted.splits_on(len(examples.levels)):
        gains[min(math.ceil(value) - 1, len(edges))] += gain
    apart: list[int] = []
    for place in np.argsort(-gains[:-1]):
        if gains[place] and all(abs(place - other) > 3 for other in apart):
            apart.append(place)
    return [edges[place] for place in apart[:_PROPOSALS]]


def _refined(examples: Examples, rough: np.datetime64) -> np.datetime64:
    """Near the proposal, the moment from which a model of later rows explains the labels better."""
    middle = int(examples.times.searchsorted(rough))
    reach = min(middle, len(examples) - middle) // 3
    first, end = middle - reach, middle + reach
    before, near, after = examples[:first], examples[first:end], examples[end:]
    if not (len(near) and before.can_teach and after.can_teach):
        return rough
    # Equally many rows a side, or the better-fed model would win the rows of either.
    fits = _fits([before[-max(len(after), len(before) // 8) :], after], _QUICK)
    old, new = (row_losses(near, fit.predict(near.matrix)) for fit in fits)
    return near.times[np.argmin(np.cumsum(near.weights * (old - new)))]


def _test(history: History, start: np.datetime64 | None, change: np.datetime64) -> Past:
    """Fit with and without the rows before `change`, and compare the two on the newest rows."""
    times = history.examples(change).telling_times
    if len(times) < FEWEST_OF_A_CLASS:
        return Past(None, ())
    cut = times[len(times) * 2 // 3]
    fold, older = history.fold(change, cut), history.examples(start, change).thinned(_ROWS)
    if not (fold.training.can_teach and len(older)):
        return Past(None, ())
    whole, newest = history.examples(start, cut, fold.as_of), fold.validation.thinned(_ROWS)
    # Both sides may build on the older trees, or the side that had them would win by its size alone.
    heir = replace(_QUICK, rate=0.1, elder=elder(history, change, fold))
    afresh, inherited = (_fits([whole, fold.training], recipe) for recipe in (_QUICK, heir))
    leeway = _LEEWAY * wander(older, afresh[0].predict(older.matrix), newest.weights.sum())

    def losses(fit: Estimator) -> Floats:
        return row_losses(newest, levelled(newest, fit.predict(newest.matrix), leeway))

    long, short = (
        min(map(losses, fits), key=newest.weights.dot) for fits in zip(afresh, inherited, strict=True)
    )

    worthwhile = newest.weights @ short < (1 - _LEAST_GAIN) * (newest.weights @ long)
    shifted = bool(worthwhile) and _is_clear(long - short, newest.weights)
    trials = tuple(
        LookBack(
            start=as_moment(rows.times[0]),
            rows=len(rows),
            loss=float(np.average(side, weights=newest.weights)),
            chosen=chosen,
        )
        for rows, side, chosen in ((whole, long, not shifted), (fold.training, short, shifted))
    )
    return Past(change if shifted else None, trials)


def _is_clear(gains: Floats, weights: Floats) -> bool:
    """Rows close in time err alike, so the gain must stand out among stretches of them too."""
    spread = weights * (gains - np.average(gains, weights=weights))
    stretches = [stretch.sum() for stretch in np.array_split(spread, _STRETCHES)]
    return bool(weights @ gains > _EVIDENCE * max(np.linalg.norm(spread), np.linalg.norm(stretches)))


def _fits(trainings: list[Examples], recipe: Boosting) -> list[Estimator]:
    return map_columns(lambda rows: recipe.fit(rows.thinned(_ROWS)), trainings, sum(map(len, trainings)))
