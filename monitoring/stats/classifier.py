"""The classifier two-sample test: can a model tell the window's rows from the reference's?

References
----------
Lopez-Paz and Oquab (2017), Revisiting classifier two-sample tests, ICLR.
"""

import numpy as np

from monitoring.domain.arrays import Array, Bools, Floats
from monitoring.domain.columns import ClassifierResult
from monitoring.stats.cell_odds import CellOdds
from monitoring.stats.grids import fine_bins
from monitoring.stats.normal_odds import NormalOdds
from monitoring.stats.normal_scores import half_ranks
from monitoring.stats.permutation import permutation_p_value
from monitoring.stats.row_sample import PooledRows, RowSample
from monitoring.stats.terms import standard_terms
from monitoring.stats.threads import map_columns, single_threaded_blas

FEWEST_ROWS = 20
SHOWN_COLUMNS = 10
FEW_VALUES = 100_000
"""Up to this many values there are four folds. Beyond it two lose little."""


def classifier_test(
    reference: RowSample, window: RowSample, permutations: int = 0, reference_rows: int = 1_000
) -> ClassifierResult:
    """The out-of-fold AUC over the columns that both sides have; null with too few rows.

    A window of under `reference_rows` meets more rows than it has itself: up to that many, or three times.
    """
    from_reference = max(len(window), min(3 * len(window), reference_rows))
    rows = PooledRows.of(reference, window, from_reference, len(window))
    if not rows.names or min(len(reference), len(window)) < FEWEST_ROWS:
        return ClassifierResult()
    names, in_window, ranks = rows.names, rows.in_window, half_ranks(rows)
    gaps = ~(rows.values > -np.inf) & ~rows.categorical[:, None]
    # Touching fresh memory is dear, so each array makes room for the next.
    del rows
    with single_threaded_blas():
        terms, bins = standard_terms(ranks, gaps), fine_bins(ranks)
        del ranks
        auc, gains = _cross_validate(terms, bins, in_window)
        p_value = permutation_p_value(
            lambda sides: _cross_validate(terms, bins, sides)[0], in_window, auc, permutations
        )
    negligible = max(1e-12, gains.sum() / 1_000)
    leading = [line for line in np.argsort(-gains)[:SHOWN_COLUMNS] if gains[line] > negligible]
    return ClassifierResult(
        auc=auc,
        importances={names[line]: round(gains[line] / gains.sum(), 4) for line in leading},
        rows=len(window),
        reference_rows=len(in_window) - len(window),
        p_value=p_value,
    )


def _cross_validate(terms: Array, bins: Array, in_window: Bools) -> tuple[float, Floats]:
    folds = 4 if bins.size <= FEW_VALUES else 2
    fold_of = np.where(in_window, in_window.cumsum(), (~in_window).cumsum()) % folds

    def hold_out(fold: int) -> tuple[float, Floats]:
        train, test = fold_of != fold, fold_of == fold
        normal = NormalOdds.fit(*(terms.compress(train & side, axis=1) for side in (~in_window, in_window)))
        log_odds = normal.log_odds(terms)
        gains = normal.gains[: len(bins)]  # Any others are those of a wide table's summaries.
        cells = CellOdds.fit(bins.compress(train, axis=1), in_window[train], log_odds[train], gains)
        guesses = log_odds[test] + cells.log_odds(bins.compress(test, axis=1))
        return _auc(guesses, in_window[test]), gains + cells.gains

    # Each fold is ranked alone: pooling the scores of different models would pull the AUC below 0.5.
    aucs, gains = zip(*map_columns(hold_out, range(folds), bins.size // 10), strict=True)
    return float(np.mean(aucs)), np.sum(gains, axis=0)


def _auc(guesses: Floats, in_window: Bools) -> float:
    before, after = np.sort(guesses[~in_window]), np.sort(guesses[in_window])
    return (before.searchsorted(after) + before.searchsorted(after, "right")).mean() / (2 * len(before))
