"""How good a model's outputs are on examples, whatever the task."""

import numpy as np

from monitoring.domain.arrays import Floats
from monitoring.domain.settings.labels import Costs
from monitoring.models.calibration import indicators
from monitoring.models.examples import Examples
from monitoring.stats.quality import losses
from monitoring.stats.quality.intervals import Measured
from monitoring.stats.quality.ranking import Ranking, rank

_LEAST_PROBABILITY = 1e-6


def rankings(examples: Examples, outputs: Floats) -> list[Ranking]:
    """Of the positive class, or of each class that occurs against the rest."""
    pairs = zip(indicators(examples.truth, outputs).T, outputs.T, strict=True)
    return [found for happened, scores in pairs if (found := rank(happened, scores, examples.weights))]


def merit(examples: Examples, outputs: Floats) -> float:
    """What the search maximises: AUC-PR, or R² in a regression."""
    if examples.classes:
        return float(np.mean([ranking.auc_pr.value for ranking in rankings(examples, outputs)] or 0))
    explained = losses.r2(examples.truth, outputs[:, 0], examples.weights)
    return explained.value if explained else 0.0


def loss(examples: Examples, outputs: Floats) -> float:
    """Log loss of each class against the rest, or squared error in a regression."""
    return float(np.average(row_losses(examples, outputs), weights=examples.weights))


def row_losses(examples: Examples, outputs: Floats) -> Floats:
    if not examples.classes:
        return (outputs[:, 0] - examples.truth) ** 2
    given = np.where(indicators(examples.truth, outputs), outputs, 1 - outputs)
    return -np.log(np.maximum(given, _LEAST_PROBABILITY)).sum(axis=1)


def squared_error(examples: Examples, outputs: Floats) -> Measured:
    """The Brier score, of which a regression's squared error is the case with one column."""
    return losses.brier(examples.truth, outputs, examples.weights)


def best_threshold(examples: Examples, scores: Floats, costs: Costs | None) -> float:
    """The cheapest by the declared costs, else that of the best F1; halfway to the next lower score."""
    (ranking,) = rankings(examples, scores)
    missed = ranking.caught[-1] - ranking.caught
    if costs:
        best = np.argmin(costs.false_negative * missed + costs.false_positive * ranking.false_alarms)
    else:
        best = np.argmax(2 * ranking.caught / (2 * ranking.caught + missed + ranking.false_alarms))
    return float(ranking.thresholds[best : best + 2].mean())
