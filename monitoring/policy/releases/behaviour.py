"""Holding a challenger's live answers to those that it gave in shadow.

A challenger that declines everyone has no errors and a fine p99, so the canary gate alone would pass it.
"""

from dataclasses import asdict, dataclass

import numpy as np
from pydantic import TypeAdapter
from scipy.special import betaincinv, expit, logit

from monitoring.domain.arrays import Bools, Floats
from monitoring.domain.releases import Behaviour, Mark
from monitoring.domain.settings.labels import Task
from monitoring.policy.gates.evidence import enough, evidence_above, evidence_below
from monitoring.policy.target import Target

_MOST_CLASSES = 20
_QUANTILES = (0.1, 0.5, 0.9)
_ALPHA = 0.002
_FEWEST_CHAMPION_ROWS = 100


@dataclass(frozen=True)
class Answers:
    """One version's answer to each row. NaN where it gave none."""

    decision: Floats
    """A class's code, or a regression's value."""
    score: Floats

    def __getitem__(self, which: Bools) -> "Answers":
        return Answers(self.decision[which], self.score[which])

    @property
    def given(self) -> Bools:
        return np.isfinite(self.decision)


def behaviour_of(target: Target, champion: Answers, challenger: Answers) -> Behaviour | None:
    """None if no row has the answers of both."""
    if not (both := champion.given & challenger.given).any():
        return None
    champion, challenger = pair = champion[both], challenger[both]
    commonest = np.argsort([-(challenger.decision == code).sum() for code in range(len(target.classes))])
    codes = [1] if target.task is Task.BINARY else commonest[:_MOST_CLASSES].tolist()
    scored = all(np.isfinite(answers.score).all() for answers in pair)
    old, new = (_marks(answers, codes, _cuts(target, answers) if scored else []) for answers in pair)
    return Behaviour(target=asdict(target), rows=int(both.sum()), champion=old, challenger=new)


def target_of(behaviour: Behaviour) -> Target:
    return TypeAdapter(Target).validate_python(behaviour.target)


def departure(behaviour: Behaviour, champion: Answers, challenger: Answers, odds: float) -> str | None:
    """The first kind of answer that is surely more than `odds` times likelier or rarer than in shadow.

    Traffic changes too, so a move that the champion's live answers share is allowed for.
    """
    for old, new in zip(behaviour.champion, behaviour.challenger, strict=True):
        count, rows = _count(new, challenger)
        low, high = logit(betaincinv(new.count + 0.5, behaviour.rows - new.count + 0.5, [_ALPHA, 1 - _ALPHA]))
        drift = _drift(old, behaviour.rows, champion)
        lowest = expit(low + min(drift, 0) - np.log(odds))
        highest = expit(high + max(drift, 0) + np.log(odds))
        if max(evidence_above(count, rows, highest), evidence_below(count, rows, lowest)) >= enough(_ALPHA):
            live, shadow = count / rows, new.count / behaviour.rows
            return (
                f"it {_described(new, behaviour)} on {live:.1%} of requests, against {shadow:.1%} in shadow"
            )
    return None


def _described(mark: Mark, behaviour: Behaviour) -> str:
    if mark.decision is None:
        return f"scores above {mark.score_above:.3g}"
    return f"decides {behaviour.target['classes'][mark.decision]}"


def _cuts(target: Target, answers: Answers) -> list[float]:
    """Clear of the scores themselves, which the log may round."""
    if target.task is Task.MULTICLASS:
        return []
    cuts = np.quantile(answers.score, _QUANTILES)
    return (np.round(cuts, 2) + 0.005 if target.task is Task.BINARY else cuts + 1e-5 * np.abs(cuts)).tolist()


def _marks(answers: Answers, codes: list[int], cuts: list[float]) -> tuple[Mark, ...]:
    return (
        *(Mark(decision=code, count=int((answers.decision == code).sum())) for code in codes),
        *(Mark(score_above=cut, count=int((answers.score > cut).sum())) for cut in cuts),
    )


def _count(mark: Mark, answers: Answers) -> tuple[int, int]:
    """The rows that bear the mark, and those that could."""
    if mark.score_above is None:
        return int((answers.decision == mark.decision).sum()), int(answers.given.sum())
    return int((answers.score > mark.score_above).sum()), int(np.isfinite(answers.score).sum())


def _drift(mark: Mark, shadow_rows: int, champion: Answers) -> float:
    """How far the champion's answers have moved since shadow, in log odds."""
    count, rows = _count(mark, champion)
    if rows < _FEWEST_CHAMPION_ROWS:
        return 0.0
    return logit((count + 0.5) / (rows + 1)) - logit((mark.count + 0.5) / (shadow_rows + 1))
