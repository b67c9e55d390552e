"""Gradient-boosted trees, by XGBoost."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from statistics import fmean
from typing import Any, Self

import numpy as np
import xgboost as xgb

from monitoring.domain.arrays import Array, Floats
from monitoring.domain.settings.retrain import Family
from monitoring.models.examples import SEED, Examples
from monitoring.models.families.recipe import Estimator, Recipe

_FEWEST_TREES, _MOST_TREES = 200, 1_500
_FINAL_RATE = 0.04
_PATIENCE = 15
_WATCHED_ROWS = 30_000


@dataclass(frozen=True)
class Booster:
    """Holds only the trees that count, so that a saved copy scores alike after early stopping."""

    trees: xgb.Booster
    inherited: int = 0

    @classmethod
    def load(cls, data: bytes) -> Self:
        # Requests are scored side by side, and waking a second thread costs more than a small batch.
        return cls(xgb.Booster({"nthread": 1}, model_file=bytearray(data)))

    def predict(self, matrix: Array) -> Floats:
        outputs = self.trees.inplace_predict(matrix, validate_features=False)
        return outputs.reshape(len(matrix), -1).astype(np.float64)

    def dump(self) -> bytes:
        return bytes(self.trees.save_raw("ubj"))

    def splits_on(self, column: int) -> list[tuple[float, float]]:
        """The value and the gain of every split on one numeric feature."""
        dump = "".join(self.trees.get_dump(with_stats=True))
        splits = re.findall(rf"\[f{column}<(\S+)\].*gain=([^,]+)", dump)
        return [(float(value), float(gain)) for value, gain in splits]


@dataclass(frozen=True, kw_only=True)
class Boosting(Recipe):
    family = Family.XGBOOST
    measure = "tree depth"

    trees: int = 500
    rate: float = 0.1
    depth: int = 4
    row_share: float = 0.8
    column_share: float = 0.8
    l2: float = 5.0
    least_weight: float = 1.0
    one_hot: bool = True
    """Split off one level at a time. Splitting levels into two sets is bolder, and needs more rows."""
    elder: Booster | None = field(default=None, repr=False)
    """Trees from before a change, to build on."""

    @property
    def builds_on_older_rows(self) -> bool:
        return self.elder is not None

    @property
    def settings(self) -> dict[str, float]:
        return super().settings | {"builds_on_older_rows": float(self.builds_on_older_rows)}

    @property
    def size(self) -> float:
        return self.depth

    def resized(self, rows: int) -> list[Self]:
        return [replace(self, depth=depth) for depth in sorted({1, 2, 3, 5, 8, 12, self.depth})]

    def settled(self, fitted: Sequence[Estimator]) -> Self:
        grown = [f.trees.num_boosted_rounds() - f.inherited for f in fitted if isinstance(f, Booster)]
        return replace(self, trees=max(1, round(fmean(grown))))

    def final(self, growth: float) -> Self:
        """A longer way for more rows, in smaller steps."""
        distance = self.trees * self.rate * min(growth, 8) ** 0.3
        trees = int(np.clip(distance / _FINAL_RATE, _FEWEST_TREES, _MOST_TREES))
        return replace(self, trees=trees, rate=distance / trees)

    def _fit(self, examples: Examples, watched: Examples | None, threads: int) -> Booster:
        training = _quantized(examples, threads)
        later = _quantized(watched.thinned(_WATCHED_ROWS), threads, training) if watched else None
        trees = xgb.train(
            self._parameters(examples) | {"nthread": threads},
            training,
            self.trees,
            evals=() if later is None else [(later, "later")],
            callbacks=[xgb.callback.EarlyStopping(rounds=_PATIENCE, save_best=True)] if watched else None,
            xgb_model=self.elder.trees if self.elder else None,
            verbose_eval=False,
        )
        return Booster(trees, self.elder.trees.num_boosted_rounds() if self.elder else 0)

    def _parameters(self, examples: Examples) -> dict[str, Any]:
        objectives = {0: {"objective": "reg:squarederror"}, 2: {"objective": "binary:logistic"}}
        multiclass = {"objective": "multi:softprob", "num_class": examples.classes}
        return {
            **objectives.get(examples.classes, multiclass),
            "tree_method": "hist",
            "eta": self.rate,
            "max_depth": self.depth,
            "subsample": self.row_share,
            "colsample_bytree": self.column_share,
            "lambda": self.l2,
            "min_child_weight": self.least_weight,
            "max_cat_to_onehot": max(examples.levels) + 2 if self.one_hot else 4,
            "max_cat_threshold": 16,
            "seed": SEED,
        }


RECIPES = (
    Boosting(),
    Boosting(depth=3, l2=2, row_share=0.7, column_share=1),
    Boosting(depth=4, l2=10, least_weight=5, one_hot=False),
    Boosting(depth=5, l2=10, least_weight=3, column_share=0.7),
    Boosting(depth=7, l2=10, least_weight=3, row_share=0.9, column_share=1, one_hot=False),
    Boosting(balance=0.5, least_weight=5),
    Boosting(balance=1, depth=3, l2=10, least_weight=10),
)


def _quantized(examples: Examples, threads: int, like: xgb.DMatrix | None = None) -> xgb.DMatrix:
    return xgb.QuantileDMatrix(
        examples.matrix,
        examples.truth,
        weight=examples.weights,
        feature_types=["c" if levels else "q" for levels in examples.levels],
        enable_categorical=True,
        nthread=threads,
        ref=like,
    )
