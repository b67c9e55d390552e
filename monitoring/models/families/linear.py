"""Logistic and ridge regression, on features that are clipped, scaled and imputed."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy.special import expit, softmax

from monitoring.domain.arrays import Array, Floats, Ints, pack, unpack
from monitoring.domain.settings.retrain import Family
from monitoring.models.examples import SEED, Examples
from monitoring.models.families.recipe import Recipe

_CLIPPED_SHARE = 0.001
_ROWS_FOR_SCALES = 50_000
_NEVER = -30.0
"""The log-odds of a class that the training rows lack."""


@dataclass(frozen=True)
class Design:
    """The terms of a linear model: scaled numbers, a flag for each one's nulls, and a flag for each level."""

    levels: Ints
    low: Floats
    high: Floats
    centre: Floats
    scale: Floats

    @classmethod
    def learn(cls, examples: Examples) -> Self:
        levels = np.array(examples.levels)
        numbers = examples.matrix[:: len(examples) // _ROWS_FOR_SCALES + 1, levels == 0]
        return cls(levels, *np.array([_scales(column) for column in numbers.T]).reshape(-1, 4).T)

    @cached_property
    def first_terms(self) -> Ints:
        """Where each categorical feature's terms begin, and then the number of terms. Nulls come last."""
        return 2 * len(self.centre) + np.append(0, np.cumsum(self.levels[self.levels > 0] + 1))

    def numbers(self, matrix: Array) -> tuple[Floats, Array]:
        """The scaled values, with a null at the centre, and where the nulls are."""
        values = matrix[:, self.levels == 0]
        missing = np.isnan(values)
        return np.where(missing, 0, (values.clip(self.low, self.high) - self.centre) / self.scale), missing

    def flags(self, matrix: Array) -> Ints:
        """The term that each row has for each categorical feature."""
        codes, null_codes = matrix[:, self.levels > 0], self.levels[self.levels > 0]
        return self.first_terms[:-1] + np.where(np.isnan(codes), null_codes, codes).astype(int)

    def terms(self, matrix: Array) -> Any:
        from scipy.sparse import csr_matrix, hstack

        flags, skipped = self.flags(matrix), self.first_terms[0]
        one_hot = csr_matrix(
            (np.ones(flags.size), flags.ravel() - skipped, np.arange(len(flags) + 1) * flags.shape[1]),
            shape=(len(flags), self.first_terms[-1] - skipped),
        )
        return hstack([*map(csr_matrix, self.numbers(matrix)), one_hot], format="csr", dtype=np.float64)


@dataclass(frozen=True)
class Linear:
    design: Design
    coefficients: Floats
    """Terms by outputs."""
    intercepts: Floats
    classes: int

    @classmethod
    def load(cls, data: bytes) -> Self:
        return unpack(cls, data)

    def predict(self, matrix: Array) -> Floats:
        numbers = np.hstack(self.design.numbers(matrix))
        # Unlike a matrix product, einsum adds in the same order for one row as for many.
        outputs = np.einsum("rt,to->ro", numbers, self.coefficients[: numbers.shape[1]]) + self.intercepts
        outputs += self.coefficients[self.design.flags(matrix)].sum(axis=1)
        if not self.classes:
            return outputs
        return expit(outputs) if self.classes == 2 else softmax(outputs, axis=1)

    def dump(self) -> bytes:
        return pack(self)


@dataclass(frozen=True, kw_only=True)
class Penalised(Recipe):
    measure = "inverse penalty C"

    c: float = 1.0

    @property
    def size(self) -> float:
        return self.c

    def resized(self, rows: int) -> list[Self]:
        return [replace(self, c=10.0**power) for power in range(-4, 3)]


@dataclass(frozen=True, kw_only=True)
class Logistic(Penalised):
    family = Family.LOGISTIC

    l1: bool = False

    def _fit(self, examples: Examples, watched: Examples | None, threads: int) -> Linear:
        from sklearn.linear_model import LogisticRegression

        design = Design.learn(examples)
        # liblinear penalises the intercept too, unless that term is made large.
        lasso = {"solver": "liblinear", "l1_ratio": 1, "intercept_scaling": 10, "tol": 1e-3}
        solver = lasso if self.l1 else {}
        fitted = LogisticRegression(C=self.c, max_iter=1_000, random_state=SEED, **solver)
        fitted.fit(design.terms(examples.matrix), examples.truth, examples.weights)
        if examples.classes == 2:
            return Linear(design, fitted.coef_.T, fitted.intercept_, 2)
        coefficients = np.zeros((design.first_terms[-1], examples.classes))
        intercepts = np.full(examples.classes, _NEVER)
        intercepts[fitted.classes_[0]] = 0
        # Of two classes, scikit-learn describes only the second.
        described = fitted.classes_[-len(fitted.coef_) :]
        coefficients[:, described], intercepts[described] = fitted.coef_.T, fitted.intercept_
        return Linear(design, coefficients, intercepts, examples.classes)


@dataclass(frozen=True, kw_only=True)
class Ridge(Penalised):
    family = Family.RIDGE

    def _fit(self, examples: Examples, watched: Examples | None, threads: int) -> Linear:
        from sklearn import linear_model

        design = Design.learn(examples)
        fitted = linear_model.Ridge(1 / self.c)
        fitted.fit(design.terms(examples.matrix), examples.truth, examples.weights)
        return Linear(design, fitted.coef_[:, None], np.array([fitted.intercept_]), 0)


def recipes(classes: int) -> tuple[Recipe, ...]:
    if not classes:
        return Ridge(c=0.01), Ridge(c=1)
    sparse = (Logistic(c=0.1, l1=True),) if classes == 2 else ()
    return Logistic(c=0.1), Logistic(c=1), Logistic(c=0.01, balance=1), *sparse


def _scales(column: Array) -> tuple[float, float, float, float]:
    """Clipping keeps one wild value from flattening all the others."""
    known = column[~np.isnan(column)].astype(np.float64)
    if not len(known):
        return 0, 0, 0, 1
    low, high = np.quantile(known, [_CLIPPED_SHARE, 1 - _CLIPPED_SHARE], method="nearest")
    clipped = known.clip(low, high) if low < high else known
    return clipped.min(), clipped.max(), clipped.mean(), clipped.std() or 1
