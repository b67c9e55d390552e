"""Readings of the columns together: their correlations, the classifier and MMD."""

from collections.abc import Iterator
from dataclasses import dataclass
from math import log, sqrt
from typing import Self

import numpy as np

from monitoring.domain.arrays import Ints
from monitoring.domain.columns import ClassifierResult
from monitoring.domain.readings import Reading
from monitoring.policy.alarms import catalogue
from monitoring.stats.dependence import Correlations, fisher
from monitoring.stats.mmd import MOST_ROWS
from monitoring.stats.row_sample import RowSample

_CORRELATED = 0.3
_MOST_PAIRS = 100


@dataclass(frozen=True, eq=False)
class WatchedPairs:
    """The most correlated pairs have a sum each. One more sum watches the largest move among the rest."""

    correlations: Correlations
    first: Ints
    second: Ints

    @classmethod
    def of(cls, sample: RowSample) -> Self:
        correlations = Correlations.of(sample)
        strength = np.nan_to_num(np.triu(np.abs(correlations.matrix), 1))
        first, second = np.nonzero(strength >= _CORRELATED)
        strongest = np.argsort(-strength[first, second], kind="stable")[:_MOST_PAIRS]
        return cls(correlations, first[strongest], second[strongest])

    def readings(self, window: Correlations) -> Iterator[Reading]:
        names = self.correlations.names
        if np.isnan(window.matrix).all():
            return
        size = 1 / (1 / (window.rows - 3) + 1 / self.correlations.rows)
        values = fisher(window.matrix[self.first, self.second])
        for i, j, value in zip(self.first, self.second, values.tolist(), strict=True):
            yield Reading(catalogue.CORRELATION, names[i], value, size, names[j])
        if others := len(names) * (len(names) - 1) // 2 - len(self.first):
            moves = np.abs(self.correlations.moves(window))
            moves[self.first, self.second] = 0
            by_chance = sqrt(2 * log(1 + others) / size)
            yield Reading(catalogue.OTHER_CORRELATION, None, float(moves.max()), size, null=by_chance)


def classifier_readings(result: ClassifierResult) -> Iterator[Reading]:
    if result.auc is not None:
        n, m = result.reference_rows, result.rows
        # The folds share their luck, which doubles the variance of a fixed score's AUC.
        yield Reading(catalogue.AUC, None, result.auc, 6 * n * m / (n + m + 1), null=0.5)


def mmd_readings(mmd: float | None, rows: int) -> Iterator[Reading]:
    if mmd is not None:
        yield Reading(catalogue.MMD, None, mmd, min(rows, MOST_ROWS), null=0)
