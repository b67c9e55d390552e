"""The classifier two-sample test: can a model tell the window's rows from the reference's?"""

import numpy as np
import xgboost

from monitoring.domain.arrays import Array, Bools
from monitoring.domain.columns import ClassifierResult
from monitoring.stats.normal_scores import normal_scores
from monitoring.stats.permutation import permutation_p_value
from monitoring.stats.row_sample import PooledRows, RowSample

FEWEST_ROWS = 20
_TREES = {"objective": "binary:logistic", "max_bin": 16, "max_depth": 4, "nthread": 1}


def classifier_test(reference: RowSample, window: RowSample, permutations: int = 0) -> ClassifierResult:
    rows = PooledRows.of(reference, window, len(window), len(window))
    if not rows.names or min(len(reference), len(window)) < FEWEST_ROWS:
        return ClassifierResult()
    scores = normal_scores(rows)
    auc = _auc(scores, rows.in_window)
    return ClassifierResult(
        auc=auc,
        rows=len(window),
        reference_rows=len(rows.in_window) - len(window),
        p_value=permutation_p_value(lambda sides: _auc(scores, sides), rows.in_window, auc, permutations),
    )


def _auc(scores: Array, in_window: Bools) -> float:
    odd = np.where(in_window, in_window.cumsum(), (~in_window).cumsum()) % 2 == 1
    total = 0.0
    for train in (odd, ~odd):
        trees = xgboost.train(_TREES, xgboost.DMatrix(scores.T[train], in_window[train], nthread=1), 8)
        guess, truth = trees.inplace_predict(scores.T[~train]), in_window[~train]
        low = np.sort(guess[~truth])
        total += (low.searchsorted(guess[truth]) + low.searchsorted(guess[truth], "right")).mean() / (
            2 * len(low)
        )
    return total / 2
