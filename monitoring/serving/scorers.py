"""What scores requests: a registered model file, or a function of the user's."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, NoReturn

import numpy as np

from monitoring.domain.errors import RefusedError
from monitoring.domain.settings.labels import Task
from monitoring.domain.versions import Card
from monitoring.models.model import Model
from monitoring.workflows.versions.scoring import score_rows

Request = Mapping[str, Any]
ScoringFunction = Callable[[Sequence[Request]], Iterable[tuple[float | None, Any]]]
"""Gives a score and a prediction for each request."""


class Scored(NamedTuple):
    score: float | None
    prediction: Any
    class_scores: dict[str, float] | None = None


@dataclass(frozen=True)
class Scorer:
    score: Callable[[Sequence[Request]], list[Scored]]
    card: Card | None = None
    fault: str | None = None
    """Why the version could not be loaded. It then fails every request."""

    @classmethod
    def of_model(cls, model: Model) -> "Scorer":
        card = model.card

        def score(requests: Sequence[Request]) -> list[Scored]:
            columns = {name: [request[name] for request in requests] for name in card.kinds}
            scores = score_rows(model, columns)
            by_class: list[Any] = [None] * len(requests)
            if card.task is Task.MULTICLASS and scores.probabilities is not None:
                rows = scores.probabilities.tolist()
                by_class = [dict(zip(card.classes, row, strict=True)) for row in rows]
            answers = map(Scored, scores.score.tolist(), scores.prediction.tolist(), by_class)
            return _checked(answers, requests)

        return cls(score, card)

    @classmethod
    def of_function(cls, function: ScoringFunction) -> "Scorer":
        def score(requests: Sequence[Request]) -> list[Scored]:
            return _checked((Scored(_plain(a), _plain(b)) for a, b in function(requests)), requests)

        return cls(score)

    @classmethod
    def broken(cls, fault: str) -> "Scorer":
        def score(requests: Sequence[Request]) -> NoReturn:
            raise RefusedError(fault)

        return cls(score, fault=fault)


def _checked(answers: Iterable[Scored], requests: Sequence[Request]) -> list[Scored]:
    """A model that answers nonsense has failed just as one that raises."""
    scored = list(answers)
    if len(scored) != len(requests):
        raise ValueError(f"the model gave {len(scored)} answers to {len(requests)} requests")
    if not all(answer.score is None or math.isfinite(answer.score) for answer in scored):
        raise ValueError("the model gave a score that is not finite")
    return scored


def _plain(value: Any) -> Any:
    return value.item() if isinstance(value, np.generic) else value
