"""Choose a recipe by successive halving: all are tried on few rows, and only the best on many."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from monitoring.domain.arrays import Floats
from monitoring.domain.errors import InputError
from monitoring.domain.progress import Progress
from monitoring.domain.settings.retrain import Family, Imbalance, RetrainSettings
from monitoring.models.examples import Examples
from monitoring.models.families import boosting, forest, linear
from monitoring.models.families.recipe import Estimator, Recipe
from monitoring.models.history import Fold
from monitoring.models.measures import merit
from monitoring.stats.threads import map_columns

_VALIDATION_ROWS = 150_000


@dataclass(frozen=True)
class Round:
    rows: int
    survivors: int
    margin: float
    """A family's best also survives while its merit is within this share of the leader's."""


SIFTING = (Round(12_000, 4, 0.2), Round(60_000, 2, 0.05))
"""On the first fold's training rows."""
LAST_ROWS = 500_000
"""On every fold."""


@dataclass(frozen=True)
class Trial:
    recipe: Recipe
    fitted: list[Estimator]
    outputs: Floats
    """On the search's validation rows."""
    merit: float
    complete: bool
    """It reached the last round."""


@dataclass(frozen=True)
class Search:
    validation: Examples
    best: dict[Family, Trial]
    winner: Trial


def recipes(settings: RetrainSettings, classes: int, elder: boosting.Booster | None) -> list[Recipe]:
    heirs = [replace(recipe, elder=elder, rate=0.05) for recipe in boosting.RECIPES[:2]] if elder else []
    every: list[Recipe] = [*linear.recipes(classes), *forest.RECIPES, *boosting.RECIPES, *heirs]
    if not classes:
        every = [replace(recipe, balance=0) for recipe in every]
    elif settings.imbalance is Imbalance.SMOTE:
        every = [replace(recipe, smote=True, balance=recipe.balance or 0.25) for recipe in every]
    if chosen := [recipe for recipe in every if settings.family in (None, recipe.family)]:
        return chosen
    task, other = ("classification", Family.LOGISTIC) if classes else ("regression", Family.RIDGE)
    raise InputError(f"retrain.family is {settings.family}, but the labels call for a {task}; use {other}")


def search(candidates: Sequence[Recipe], folds: Sequence[Fold], progress: Progress) -> Search:
    """Every trial is measured on the same rows: all that follow the first cut."""
    parts = [fold.validation.thinned(_VALIDATION_ROWS // len(folds)) for fold in folds]
    validation, first = Examples.concat(parts), folds[0].training
    best: dict[Family, Trial] = {}
    trials: list[Trial] = []
    for number, sift in progress(enumerate(SIFTING), "Comparing recipes", len(SIFTING)):
        if not number or len(first) > SIFTING[number - 1].rows:
            trials = _try(candidates, [(first.thinned(sift.rows), validation)], validation, complete=False)
            best |= _best_of_each(trials)
            candidates = _survivors(trials, sift)
    pairs = [(fold.training.thinned(LAST_ROWS), part) for fold, part in zip(folds, parts, strict=True)]
    trials = _try(candidates, pairs, validation, complete=True)
    return Search(validation, best | _best_of_each(trials), trials[0])


def _try(
    candidates: Sequence[Recipe],
    pairs: Sequence[tuple[Examples, Examples]],
    validation: Examples,
    complete: bool,
) -> list[Trial]:
    """Best first. Fits run side by side, which uses the cores better than threads within one fit."""

    def fit(job: tuple[Recipe, Examples, Examples]) -> tuple[Estimator, Floats]:
        recipe, training, later = job
        estimator = recipe.fit(training, later)
        return estimator, estimator.predict(later.matrix)

    jobs = [(recipe, *pair) for recipe in candidates for pair in pairs]
    fits = iter(map_columns(fit, jobs, sum(len(training) for _, training, _ in jobs)))
    trials = []
    for recipe in candidates:
        fitted, parts = zip(*(next(fits) for _ in pairs), strict=True)
        outputs = np.concatenate(parts)
        trials.append(Trial(recipe, list(fitted), outputs, merit(validation, outputs), complete))
    return sorted(trials, key=lambda trial: -trial.merit)


def _best_of_each(trials: Sequence[Trial]) -> dict[Family, Trial]:
    return {trial.recipe.family: trial for trial in reversed(trials)}


def _survivors(trials: Sequence[Trial], sift: Round) -> list[Recipe]:
    leader, best = trials[0].merit, _best_of_each(trials)
    return [
        trial.recipe
        for place, trial in enumerate(trials)
        if place < sift.survivors
        or (trial is best[trial.recipe.family] and trial.merit >= leader - sift.margin * abs(leader))
    ]
