"""Put a candidate's report together."""

from collections.abc import Sequence
from datetime import datetime

import numpy as np

from monitoring.domain.arrays import Floats
from monitoring.domain.training import FamilyResult, Point, Readings, TrainingReport
from monitoring.models.calibration import indicators
from monitoring.models.examples import Examples
from monitoring.models.families.recipe import Recipe
from monitoring.models.history import Fold
from monitoring.models.look_back import Past
from monitoring.models.measures import merit, rankings, squared_error
from monitoring.models.model import Model, decide
from monitoring.models.report import readings
from monitoring.models.report.drivers import importances, odds_ratios
from monitoring.models.report.refits import capacity_curve, decompose
from monitoring.models.search import Search, Trial
from monitoring.stats.quality import losses
from monitoring.stats.quality.confusion import confuse
from monitoring.stats.quality.reliability import reliability

_REFIT_ROWS = 30_000
_LATER_ROWS = 20_000
_SLOW_LABELS = (
    "Labels take about as long to arrive as the training period lasts, so the search could not keep to those "
    "known at each cut. It still validated on later rows only."
)


def write_report(
    model: Model, recipe: Recipe, found: Search, folds: Sequence[Fold], past: Past, now: datetime
) -> TrainingReport:
    """`recipe` is the winner's as it was finally fitted."""
    validation, winner, threshold = found.validation, found.winner, model.card.threshold
    scores = model.calibration(winner.outputs)
    figures = _figures(validation, scores, threshold)
    winner_first = sorted(found.best.items(), key=lambda item: (item[1] is not winner, -item[1].merit))
    families = {
        family: _family(trial, recipe if trial is winner else trial.recipe.settled(trial.fitted), validation)
        for family, trial in winner_first
    }
    newest = folds[-1].validation.thinned(_LATER_ROWS)
    drivers = importances(winner.fitted[-1], model.calibration, model.encoding.names, newest)

    training, later = folds[0].training.thinned(_REFIT_ROWS), validation.thinned(_LATER_ROWS)
    refitted = winner.recipe.settled([winner.recipe.fit(training, later)])
    zero_one, squared = decompose(refitted, model, training, later)
    capacity = capacity_curve(refitted, training, later)

    curve: tuple[Point, ...] = ()
    reliable, on_curve, on_reliability = curve, None, None
    if validation.classes:
        happened = indicators(validation.truth, scores)
        bins = reliability(happened.ravel(), scores.ravel(), validation.weights.repeat(scores.shape[1]))
        chance = float(np.average(happened.mean(axis=1), weights=validation.weights))
        curve, reliable = _precision_recall(validation, scores), _points(bins.promised, bins.observed)
        on_curve = readings.read_precision_recall(figures, threshold, chance)
        mean_score = float(np.average(bins.promised, weights=bins.weights))
        on_reliability = readings.read_reliability(bins.error, mean_score, model.calibration.is_isotonic)
    return TrainingReport(
        families=families,
        validation=figures,
        look_backs=past.trials,
        precision_recall=curve,
        reliability=reliable,
        importances=drivers,
        odds_ratios=odds_ratios(model),
        zero_one=zero_one,
        squared=squared,
        capacity=capacity,
        readings=Readings(
            families=readings.read_families(recipe.family, families),
            look_back=readings.read_look_backs(past.trials, recipe.builds_on_older_rows),
            precision_recall=on_curve,
            reliability=on_reliability,
            importances=readings.read_importances(drivers),
            decomposition=readings.read_decomposition(squared, zero_one, len(training)),
            capacity=readings.read_capacity(capacity, recipe.size),
        ),
        notes=(_SLOW_LABELS,) if any(fold.as_of == now for fold in folds) else (),
    )


def _family(trial: Trial, recipe: Recipe, validation: Examples) -> FamilyResult:
    rmse = None if validation.classes else squared_error(validation, trial.outputs).value ** 0.5
    return FamilyResult(
        auc_pr=trial.merit if validation.classes else None,
        rmse=rmse,
        recipe=recipe.settings,
        stopped_early=not trial.complete,
    )


def _figures(rows: Examples, scores: Floats, threshold: float | None) -> dict[str, float]:
    if not rows.classes:
        measures = {"rmse": losses.rmse, "mae": losses.mae, "r2": losses.r2}
        found = {name: measure(rows.truth, scores[:, 0], rows.weights) for name, measure in measures.items()}
        return {name: measured.value for name, measured in found.items() if measured}
    confusion = confuse(rows.truth, decide(scores, threshold), rows.classes, rows.weights)
    rates = {name: getattr(confusion, name) for name in ("precision", "recall", "f1")}
    return {
        "auc_pr": merit(rows, scores),
        "auc": float(np.mean([ranking.auc.value for ranking in rankings(rows, scores)])),
        "brier": squared_error(rows, scores).value,
        **{name: rate.value if rate else 0.0 for name, rate in rates.items()},
    }


def _precision_recall(rows: Examples, scores: Floats) -> tuple[Point, ...]:
    """With several classes, their mean precision at each recall."""
    recalls, precisions = np.linspace(0.01, 1, 100), []
    for ranking in rankings(rows, scores):
        reached = (ranking.caught / ranking.caught[-1]).searchsorted(recalls)
        precisions.append((ranking.caught / (ranking.caught + ranking.false_alarms))[reached])
    return _points(recalls, np.mean(precisions, axis=0))


def _points(xs: Floats, ys: Floats) -> tuple[Point, ...]:
    return tuple(Point(x=x, y=y) for x, y in zip(xs, ys, strict=True))
