"""Give rare classes more say in a fit. Only ever applied to the rows that are fitted on."""

from dataclasses import replace

import numpy as np

from monitoring.domain.arrays import Array, Floats
from monitoring.models.examples import SEED, Examples

_NEIGHBOURS = 5
_MOST_SYNTHETIC_ROWS = 100_000


def balanced(examples: Examples, balance: float, smote: bool = False) -> Examples:
    """Weigh each class by (largest class / this class) ** `balance`: 0 changes nothing, 1 evens them out.

    With `smote`, synthetic rows carry the added weight.
    """
    if not (examples.classes and balance):
        return examples
    totals = examples.shares * examples.weights.sum()
    factors = (totals.max() / totals) ** balance
    if smote:
        examples = _oversampled(examples, factors)
    scale = totals * factors / (examples.shares * examples.weights.sum())
    return replace(examples, weights=examples.weights * scale[examples.truth])


def _oversampled(examples: Examples, factors: Floats) -> Examples:
    """Levels and nulls cannot be blended, so a new row takes those from its nearest real one."""
    from imblearn.over_sampling import SMOTE
    from sklearn.neighbors import NearestNeighbors

    counts = examples.counts
    added = np.minimum(counts * (factors - 1), min(counts.max(), _MOST_SYNTHETIC_ROWS)).astype(int)
    growing = np.flatnonzero((counts > _NEIGHBOURS) & (added > 0))
    wanted = {code: counts[code] + added[code] for code in growing}
    if not wanted:
        return examples
    centre, scale = _moments(examples.matrix)
    points = np.nan_to_num((examples.matrix - centre) / scale)
    sampler = SMOTE(sampling_strategy=wanted, k_neighbors=_NEIGHBOURS, random_state=SEED)
    new_points, new_truth = (part[len(examples) :] for part in sampler.fit_resample(points, examples.truth))

    nearest = np.empty(len(new_truth), np.int64)
    for code in wanted:
        real = np.flatnonzero(examples.truth == code)
        found = NearestNeighbors(n_neighbors=1).fit(points[real]).kneighbors(new_points[new_truth == code])
        nearest[new_truth == code] = real[found[1][:, 0]]
    grown = examples[np.append(np.arange(len(examples)), nearest)]
    synthetic = grown.matrix[len(examples) :]
    between = (np.array(examples.levels) == 0) & ~np.isnan(synthetic)
    synthetic[between] = (new_points * scale + centre)[between]
    return grown


def _moments(matrix: Array) -> tuple[Floats, Floats]:
    known = np.ma.masked_invalid(matrix.astype(np.float64))
    spread = known.std(axis=0).filled(0)
    return known.mean(axis=0).filled(0), np.where(spread > 0, spread, 1)
