"""What fitting the winning recipe again shows: its bias and variance, and its capacity curve."""

from dataclasses import replace

import numpy as np

from monitoring.domain.arrays import Floats
from monitoring.domain.training import Capacity, SquaredParts, ZeroOneParts
from monitoring.models.calibration import indicators
from monitoring.models.examples import SEED, Examples
from monitoring.models.families.recipe import Recipe
from monitoring.models.measures import squared_error
from monitoring.models.model import Model, decide
from monitoring.stats.decomposition import squared_parts, zero_one_parts
from monitoring.stats.threads import map_columns

REFITS = 9
"""Odd, so that two classes cannot tie for the mode."""
_NO_ERROR = 0.01
"""Of the smallest model's training error."""


def decompose(
    recipe: Recipe, model: Model, training: Examples, later: Examples
) -> tuple[ZeroOneParts | None, SquaredParts]:
    """Each refit is on a bootstrap sample, and is calibrated and thresholded as the candidate is."""

    def refit(seed: int) -> Floats:
        drawn = np.random.default_rng([SEED, seed]).integers(len(training), size=len(training))
        counts = np.bincount(drawn, minlength=len(training))
        sample = replace(training, weights=training.weights * counts)[counts > 0]
        return model.calibration(recipe.fit(sample).predict(later.matrix))

    outputs = np.stack(map_columns(refit, range(REFITS), REFITS * len(training)))
    if not later.classes:
        return None, squared_parts(outputs, later.truth[:, None], later.weights)
    predictions = np.stack([decide(scores, model.card.threshold) for scores in outputs])
    return (
        zero_one_parts(predictions, later.truth, later.weights),
        squared_parts(outputs, indicators(later.truth, outputs[0]).astype(np.float64), later.weights),
    )


def capacity_curve(recipe: Recipe, training: Examples, later: Examples) -> Capacity:
    """Without class weights, so that the outputs are probabilities as they stand."""
    recipes = replace(recipe, balance=0).resized(len(training))

    def errors(sized: Recipe) -> list[float]:
        estimator = sized.fit(training)
        return [squared_error(rows, estimator.predict(rows.matrix)).value for rows in (training, later)]

    fitted, validation = zip(*map_columns(errors, recipes, len(recipes) * len(training)), strict=True)
    sizes = tuple(sized.size for sized in recipes)
    perfect = [size for size, error in zip(sizes, fitted, strict=True) if error <= _NO_ERROR * fitted[0]]
    return Capacity(
        measure=recipe.measure,
        sizes=sizes,
        training=fitted,
        validation=validation,
        interpolates_at=min(perfect, default=None),
    )
