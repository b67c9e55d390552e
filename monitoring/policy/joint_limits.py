"""Findings on all columns together from one comparison alone, by the rule of `limits`."""

from math import sqrt

import numpy as np
from scipy.special import ndtri

from monitoring.domain.columns import ClassifierResult, MmdResult
from monitoring.domain.findings import Finding, Signal
from monitoring.policy.changes import describe_pair
from monitoring.policy.limits import FALSE_ALARMS
from monitoring.stats.dependence import Correlations, fisher
from monitoring.stats.row_sample import RowSample

# The smallest changes worth a person's time.
AUC, MMD, CORRELATION = 0.65, 0.01, 0.3

CHANCE = FALSE_ALARMS / 5
FOLD_SPREAD = 1.4
"""How much wider the null of an out-of-fold AUC is than that of a fixed score: the folds share their luck."""
LEADING_SHARE = 0.2
NAMED_PAIRS = 3


def classifier_finding(result: ClassifierResult, *, alone: bool) -> Finding | None:
    """`alone` says that no single column has a finding."""
    if result.auc is None or result.auc <= max(AUC, _noise_limit(result)):
        return None
    leading = [name for name, share in result.importances.items() if share >= LEADING_SHARE]
    how = f"mostly by {' and '.join(leading)}" if leading else "by changes in many columns"
    end = ": has the way they go together changed?" if alone and leading[1:] else "."
    message = f"A classifier tells these rows from the reference's (AUC {result.auc:.2f}), {how}{end}"
    return Finding(signal=Signal.CLASSIFIER, message=message, statistics=("auc",))


def dependence_findings(result: ClassifierResult, reference: RowSample, window: RowSample) -> list[Finding]:
    """The pairs whose correlation moved, among the columns that gave the classifier an edge."""
    if result.auc is None or result.auc <= _noise_limit(result):
        return []
    before = Correlations.of(reference.select(result.importances))
    after = Correlations.of(window, before.names)
    noise = -ndtri(CHANCE / len(reference.names) ** 2) * sqrt(1 / (before.rows - 3) + 1 / (after.rows - 3))
    return [
        Finding(
            signal=Signal.DEPENDENCE,
            column=pair.first,
            message=describe_pair(*pair).sentence(),
            statistics=("correlation",),
        )
        for pair in before.most_moved(after, NAMED_PAIRS)
        if abs(pair.after - pair.before) > CORRELATION
        and np.ptp(fisher(np.array([pair.before, pair.after]))) > noise
    ]


def mmd_finding(result: MmdResult) -> Finding | None:
    if result.mmd is None or result.p_value is None or result.mmd <= MMD or result.p_value > CHANCE:
        return None
    message = f"Taken whole, these rows differ from the reference's (MMD² {result.mmd:.3f})."
    return Finding(signal=Signal.MMD, message=message, statistics=("mmd",))


def _noise_limit(result: ClassifierResult) -> float:
    n, m = result.reference_rows, result.rows
    return 0.5 - ndtri(CHANCE) * FOLD_SPREAD * sqrt((n + m + 1) / (12 * n * m))
