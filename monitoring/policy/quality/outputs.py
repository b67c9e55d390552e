"""The distribution of what the model answers."""

import numpy as np
from scipy.special import kolmogorov

from monitoring.domain.arrays import Floats
from monitoring.domain.quality import OutputsResult, ScoreSummary
from monitoring.domain.rows import Rows
from monitoring.domain.settings.labels import Task
from monitoring.policy.target import Target
from monitoring.stats.numeric import NumericProfile
from monitoring.stats.sorted_sample import SortedSample


def learn_outputs(rows: Rows, target: Target) -> dict[str, SortedSample]:
    return {name: NumericProfile.of(values).sample for name, values in _numbers(rows, target).items()}


def measure_outputs(rows: Rows, target: Target, reference: dict[str, SortedSample]) -> OutputsResult:
    columns = {name: np.sort(values[np.isfinite(values)]) for name, values in _numbers(rows, target).items()}
    scores = {
        name: _summary(values, reference.get(name), len(columns))
        for name, values in columns.items()
        if len(values)
    }
    if target.task is Task.REGRESSION or (predicted := target.predicted(rows)) is None:
        return OutputsResult(scores=scores)
    counts = np.bincount(predicted[~np.isnan(predicted)].astype(np.intp), minlength=len(target.classes))
    rates = zip(target.classes, (counts / counts.sum()).tolist(), strict=True) if counts.any() else ()
    return OutputsResult(scores=scores, class_rates=dict(rates))


def _numbers(rows: Rows, target: Target) -> dict[str, Floats]:
    if target.task is Task.REGRESSION:
        return {} if (predicted := target.predicted(rows)) is None else {"prediction": predicted}
    if rows.class_scores.num_columns:
        return {name: rows.class_scores[name].to_numpy() for name in rows.class_scores.column_names}
    return {} if rows.score is None else {"score": rows.score}


def _summary(ordered: Floats, reference: SortedSample | None, tests: int) -> ScoreSummary:
    ks = p_value = None
    if reference:
        ks = reference.ks(*reference.locate(ordered))
        size = 1 / (1 / len(ordered) + 1 / len(reference))
        p_value = min(1.0, tests * float(kolmogorov(ks * np.sqrt(size))))
    p05, p50, p95 = np.quantile(ordered, [0.05, 0.5, 0.95]).tolist()
    return ScoreSummary(mean=ordered.mean(), p05=p05, p50=p50, p95=p95, ks=ks, p_value=p_value)
