"""What the model answered, beside what happened."""

from dataclasses import dataclass

import numpy as np

from monitoring.domain.arrays import Array, Bools, Floats, Ints
from monitoring.domain.rows import Rows
from monitoring.policy.labels import Labelled
from monitoring.policy.target import Target


@dataclass(frozen=True)
class Answers:
    """The model's outputs for the rows that it answered: a failed request has none."""

    positions: Ints
    scores: Floats | None
    predicted: Floats | None

    @staticmethod
    def of(rows: Rows, target: Target) -> "Answers":
        scores, predicted = target.scores(rows), target.predicted(rows)
        # An output that is null throughout is as good as not logged, and must not take the other with it.
        if scores is not None and not (scored := np.isfinite(scores).all(axis=1)).any():
            scores = None
        if predicted is not None and not (decided := np.isfinite(predicted)).any():
            predicted = None
        answered = np.full(len(rows), scores is not None or predicted is not None)
        answered &= (True if scores is None else scored) & (True if predicted is None else decided)
        everything = Answers(np.arange(len(rows)), scores, predicted)
        return everything if answered.all() else everything[answered]

    def __len__(self) -> int:
        return len(self.positions)

    def __getitem__(self, which: Ints | Bools) -> "Answers":
        scores = None if self.scores is None else self.scores[which]
        predicted = None if self.predicted is None else self.predicted[which]
        return Answers(self.positions[which], scores, predicted)


@dataclass(frozen=True)
class Graded:
    """Answers with their labels."""

    answers: Answers
    truth: Array
    weights: Floats

    @staticmethod
    def of(answers: Answers, labelled: Labelled) -> "Graded":
        if np.array_equal(answers.positions, labelled.positions):
            return Graded(answers, labelled.truth, labelled.weights)
        has_answer = np.isin(labelled.positions, answers.positions, kind="table")
        has_label = np.isin(answers.positions, labelled.positions, kind="table")
        return Graded(answers[has_label], labelled.truth[has_answer], labelled.weights[has_answer])

    def __len__(self) -> int:
        return len(self.truth)

    def __getitem__(self, which: Ints | Bools) -> "Graded":
        return Graded(self.answers[which], self.truth[which], self.weights[which])
