"""Random forests, by scikit-learn."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from monitoring.domain.arrays import Array, Floats
from monitoring.domain.settings.retrain import Family
from monitoring.models import skops_file
from monitoring.models.examples import SEED, Examples
from monitoring.models.families.recipe import Recipe

_FINAL_TREES = 200
_MOST_ROWS_A_TREE = 50_000
_PRIOR_ROWS = 100
"""A level's mean outcome is drawn toward the overall mean as if by this many rows."""


@dataclass(frozen=True)
class Forest:
    forest: Any
    level_means: dict[str, Floats]
    """By the place of each categorical feature: what stands in for its codes, which have no useful order."""
    classes: int

    @classmethod
    def load(cls, data: bytes) -> Self:
        return cls(**skops_file.load(data))

    def predict(self, matrix: Array) -> Floats:
        matrix = _with_means(matrix, self.level_means)
        # The forest's own predict spends 10 ms on checks and dispatch, even for one row.
        trees = self.forest.estimators_
        outputs: Any = sum(tree.tree_.predict(matrix) for tree in trees) / len(trees)
        if not self.classes:
            return outputs
        probabilities = np.zeros((len(matrix), self.classes))
        probabilities[:, self.forest.classes_] = outputs
        return probabilities[:, 1:] if self.classes == 2 else probabilities

    def dump(self) -> bytes:
        return skops_file.dump(vars(self))


@dataclass(frozen=True, kw_only=True)
class Bagging(Recipe):
    family = Family.FOREST
    measure = "leaves in all trees"

    trees: int = 40
    """Few while searching: more only make a forest steadier."""
    depth: int | None = 14
    leaves: int | None = 2_000
    least_rows: int = 10
    bootstrap: bool = True

    @property
    def size(self) -> float:
        return self.trees * (self.leaves or 0)

    def resized(self, rows: int) -> list[Self]:
        """One tree grows until it fits every row; then such trees are averaged (Belkin et al., 2019)."""
        tree = replace(self, trees=1, depth=None, least_rows=1, bootstrap=False)
        pruned = [replace(tree, leaves=leaves) for leaves in (2, 4, 16, 64, 256, 1_024) if leaves < rows]
        return [*pruned, *(replace(tree, trees=trees, leaves=rows) for trees in (1, 4, 16))]

    def final(self, growth: float) -> Self:
        return replace(self, trees=_FINAL_TREES)

    def _fit(self, examples: Examples, watched: Examples | None, threads: int) -> Forest:
        from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

        categorical = [column for column, levels in enumerate(examples.levels) if levels]
        level_means = {str(column): _level_means(examples, column) for column in categorical}
        examples = examples.thinned(4 * _MOST_ROWS_A_TREE)
        forest = (RandomForestClassifier if examples.classes else RandomForestRegressor)(
            self.trees,
            max_depth=self.depth,
            max_leaf_nodes=self.leaves,
            min_samples_leaf=self.least_rows,
            max_features="sqrt" if examples.classes else 1 / 3,
            bootstrap=self.bootstrap,
            max_samples=min(len(examples), _MOST_ROWS_A_TREE) if self.bootstrap else None,
            n_jobs=threads,
            random_state=SEED,
        )
        forest.fit(_with_means(examples.matrix, level_means), examples.truth, examples.weights)
        # Fitting leaves each row's weight behind, which would swell the model file.
        forest._sample_weight = None
        return Forest(forest, level_means, examples.classes)


RECIPES = (Bagging(least_rows=5), Bagging(balance=0.5), Bagging(balance=1, depth=10, least_rows=20))


def _level_means(examples: Examples, column: int) -> Floats:
    """The last entry is for nulls."""
    outcome = examples.truth != examples.counts.argmax() if examples.classes else examples.truth
    size = examples.levels[column] + 1
    codes = np.nan_to_num(examples.matrix[:, column], nan=size - 1).astype(np.int64)
    weights = examples.weights / examples.weights.mean()
    prior = _PRIOR_ROWS * np.average(outcome, weights=weights)
    outcomes, rows = np.bincount(codes, weights * outcome, size), np.bincount(codes, weights, size)
    return (outcomes + prior) / (rows + _PRIOR_ROWS)


def _with_means(matrix: Array, level_means: dict[str, Floats]) -> Array:
    matrix = matrix.copy()
    for place, means in level_means.items():
        column = matrix[:, int(place)]
        column[:] = means[np.where(np.isnan(column), -1, column).astype(np.int64)]
    return matrix
