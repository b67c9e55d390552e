"""What the model's answers lead one to expect of the labels, going by the reference."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, log_expit, softmax

from monitoring.domain.arrays import Floats
from monitoring.domain.settings.labels import Task
from monitoring.policy.quality.answers import Answers, Graded
from monitoring.policy.target import Target
from monitoring.stats.quality.calibration import Calibration, calibrate

FEWEST_LABELS = 10
"""Of each of two classes. A regression needs twice as many in all."""
_ASSUMED_ACCURACY = 0.9
_ROWS_A_STEP, _MOST_STEPS = 200, 20


@dataclass(frozen=True)
class Expectation:
    """Empty if the reference has too few labels. It then takes the answers at face value."""

    calibrations: tuple[Calibration | None, ...] = ()
    """One for each score; None for a class that is too rare."""
    rates: Floats | None = None
    by_prediction: Floats | None = None
    """Class probabilities given the predicted class, for a log without scores."""
    usual_errors: Floats | None = None
    """In a regression, two lines: predictions in ascending order, and the mean absolute error at each."""

    @property
    def learned(self) -> bool:
        return self.rates is not None or self.usual_errors is not None

    def covers(self, answers: Answers) -> bool:
        """Whether the reference had labels for outputs of this kind."""
        if self.calibrations:
            return answers.scores is not None
        return self.learned and answers.predicted is not None

    def probabilities(self, answers: Answers, classes: int) -> Floats:
        """A column for each class. One that the reference did not know has a probability of 0."""
        known = self._known_probabilities(answers, classes)
        return known if known.shape[1] == classes else np.pad(known, [(0, 0), (0, classes - known.shape[1])])

    def usual_error(self, predicted: Floats) -> Floats:
        if self.usual_errors is None:
            return np.ones(len(predicted))
        steps, errors = self.usual_errors
        # Errors that grow with the prediction keep growing past the last step.
        growth = max((errors[-1] - errors[0]) / (steps[-1] - steps[0]), 0) if len(steps) > 1 else 0
        return np.interp(predicted, steps, errors) + growth * np.maximum(predicted - steps[-1], 0)

    def _known_probabilities(self, answers: Answers, classes: int) -> Floats:
        if self.by_prediction is not None and answers.predicted is not None:
            unseen = len(self.by_prediction) - 1
            return self.by_prediction[np.minimum(answers.predicted.astype(np.intp), unseen)]
        if (scores := answers.scores) is None:
            chosen = np.asarray(answers.predicted)[:, None] == np.arange(classes)
            return _ASSUMED_ACCURACY * chosen + (1 - _ASSUMED_ACCURACY) / classes
        if not self.calibrations or self.rates is None:
            scores = np.clip(scores, 1e-3, 1 - 1e-3)
            if scores.shape[1] == 1:
                return np.hstack([1 - scores, scores])
            return scores / scores.sum(axis=1, keepdims=True)
        odds = [
            fitted.log_odds(scores[:, column])
            if fitted
            else np.full(len(scores), np.log(self.rates[column] + 1e-9))
            for column, fitted in enumerate(self.calibrations)
        ]
        # Each class lies in one piece, which makes sums over the classes ten times as fast.
        if len(odds) == 1:
            return expit(np.array([-odds[0], odds[0]])).T
        return softmax(log_expit(odds), axis=0).T


def learn_expectation(graded: Graded, target: Target) -> Expectation:
    truth, weights, answers = graded.truth, graded.weights, graded.answers
    if target.task is Task.REGRESSION:
        return Expectation(usual_errors=_usual_errors(graded) if len(graded) >= 2 * FEWEST_LABELS else None)
    classes = len(target.classes)
    common = np.bincount(truth, minlength=classes) >= FEWEST_LABELS
    if common.sum() < 2:
        return Expectation()
    rates = np.bincount(truth, weights, classes) / weights.sum()
    if answers.scores is None:
        pairs = np.asarray(answers.predicted).astype(np.intp) * classes + truth
        # One row's worth of the overall rates keeps every outcome possible. The last line is for new classes.
        counts = np.bincount(pairs, weights, (classes + 1) * classes).reshape(-1, classes) + rates
        return Expectation(rates=rates, by_prediction=counts / counts.sum(axis=1, keepdims=True))
    scored = zip([1] if target.task is Task.BINARY else range(classes), answers.scores.T, strict=True)
    fits = tuple(calibrate(truth == code, score, weights) if common[code] else None for code, score in scored)
    return Expectation(fits, rates)


def _usual_errors(graded: Graded) -> Floats:
    predicted = np.asarray(graded.answers.predicted)
    errors = np.abs(graded.truth - predicted)
    errors = np.minimum(errors, np.quantile(errors, 0.999, method="lower"))
    count = int(np.clip(len(errors) // _ROWS_A_STEP, 1, _MOST_STEPS))
    edges = np.quantile(predicted, np.arange(1, count) / count)
    step = np.unique(edges.searchsorted(predicted), return_inverse=True)[1]
    middles = [np.median(predicted[step == index]) for index in range(step.max() + 1)]
    usual = np.bincount(step, errors) / np.bincount(step)
    return np.array([middles, np.maximum(usual, errors.mean() / 100 or 1e-9)])
