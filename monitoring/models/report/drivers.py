"""Which features drive a model."""

import numpy as np

from monitoring.models.calibration import Calibration
from monitoring.models.examples import SEED, Examples
from monitoring.models.families.linear import Linear
from monitoring.models.families.recipe import Estimator
from monitoring.models.measures import loss
from monitoring.models.model import Model
from monitoring.stats.threads import map_columns

_LEVELS_SHOWN = 10


def importances(
    estimator: Estimator, calibration: Calibration, names: tuple[str, ...], later: Examples
) -> dict[str, float]:
    """By shuffling each feature among rows that the estimator was not fitted on."""
    order = np.random.default_rng(SEED).permutation(len(later))
    unshuffled = loss(later, calibration(estimator.predict(later.matrix)))

    def added_loss(column: int) -> float:
        matrix = later.matrix.copy()
        matrix[:, column] = matrix[order, column]
        return max(loss(later, calibration(estimator.predict(matrix))) - unshuffled, 0)

    added = np.array(map_columns(added_loss, range(len(names)), len(later)))
    shares = added / (added.sum() or 1)
    return {names[column]: float(shares[column]) for column in np.argsort(-shares, kind="stable")}


def odds_ratios(model: Model) -> dict[str, float]:
    """Before calibration. Only the commonest levels are named, and none of a sensitive feature."""
    estimator, encoding = model.estimator, model.encoding
    if not (isinstance(estimator, Linear) and estimator.classes == 2):
        return {}
    weights = estimator.coefficients[:, 0]
    numeric = [name for name in encoding.names if name not in encoding.vocabularies]
    effects = dict(zip(numeric, weights, strict=False))
    effects |= {f"{n} is null": w for n, w in zip(numeric, weights[len(numeric) :], strict=False) if w}
    first_terms = estimator.design.first_terms[:-1]
    for (name, levels), first in zip(encoding.vocabularies.items(), first_terms, strict=True):
        for code, level in enumerate(() if name in encoding.sensitive else levels[1:_LEVELS_SHOWN], start=1):
            effects[f"{name} = {level} (against {levels[0]})"] = weights[first + code] - weights[first]
    strongest_first = sorted(effects, key=lambda term: -abs(effects[term]))
    return {term: float(np.exp(effects[term])) for term in strongest_first}
