"""Measuring one window against the reference: every statistic, none gated on another."""

from dataclasses import dataclass, replace
from functools import cache
from typing import Self

import pyarrow as pa
import pyarrow.compute as pc

from monitoring.domain.columns import ClassifierResult, ColumnResult
from monitoring.domain.findings import Signal
from monitoring.domain.readings import Reading, Statistic
from monitoring.domain.rows import Rows
from monitoring.domain.settings.labels import Task
from monitoring.domain.settings.monitor import Monitor
from monitoring.policy.alarms import catalogue
from monitoring.policy.alarms.column_readings import Gauges
from monitoring.policy.alarms.joint_readings import WatchedPairs, classifier_readings, mmd_readings
from monitoring.policy.alarms.service_readings import service_readings, slow_threshold
from monitoring.policy.target import Target
from monitoring.policy.versions import by_known_versions, versions_in
from monitoring.stats.classifier import classifier_test
from monitoring.stats.dependence import Correlations
from monitoring.stats.mmd import mmd_test
from monitoring.stats.row_sample import RowSample

MOST_ROWS, SAMPLED_ROWS = 500_000, 100_000
"""A larger window is measured on a sample, whose noise is far below any change that matters.

The sample is a copy, held beside a window that may fill most of the memory, so it is kept small.
"""


@dataclass(frozen=True)
class Measurement:
    rows: int
    columns: dict[str, ColumnResult]
    outputs: dict[str, ColumnResult]
    classifier: ClassifierResult
    mmd: float | None
    correlations: Correlations
    readings: list[Reading]


@dataclass(frozen=True, eq=False)
class Instruments:
    """All that measuring keeps of the reference's rows."""

    features: Gauges
    outputs: Gauges
    pairs: WatchedPairs
    slow_ms: float | None
    versions: tuple[str, ...]
    target: Target

    @classmethod
    def of(cls, rows: Rows, monitor: Monitor, target: Target) -> Self:
        features = Gauges.of(rows.features, monitor.columns.sensitive)
        outputs = Gauges.of(_outputs(rows, monitor, target), monitor.columns.sensitive)
        pairs = WatchedPairs.of(features.profile.sample)
        return cls(features, outputs, pairs, slow_threshold(rows), versions_in(rows), target)

    def measure(self, rows: Rows, monitor: Monitor, in_profile: float = 0, joint: bool = True) -> Measurement:
        """Measure one window.

        Parameters
        ----------
        in_profile
            For a window of the reference, the share of its rows that were profiled.
        joint
            Whether to read the two-sample tests, which mean nothing if the window is the whole reference.
        """
        readings = list(service_readings(rows, self.slow_ms))
        count, rows = len(rows), rows.sampled(SAMPLED_ROWS) if len(rows) > MOST_ROWS else rows
        profile, sample = self.features.profile, RowSample.of(rows.features)
        malformed = {name: pc.sum(rows.malformed[name]).as_py() or 0 for name in rows.malformed.column_names}
        columns, of_features = self.features.measure(rows.features, in_profile, malformed)
        answers = _outputs(by_known_versions(rows, self.versions), monitor, self.target)
        outputs, of_outputs = self.outputs.measure(answers, in_profile)
        readings += (*of_features, *(r._replace(statistic=_of_outputs(r.statistic)) for r in of_outputs))

        correlations = Correlations.of(sample, self.pairs.correlations.names)
        classifier = classifier_test(profile.sample, sample) if joint else ClassifierResult()
        mmd = mmd_test(profile.sample, sample).mmd if joint and monitor.mmd else None
        readings += (
            *self.pairs.readings(correlations),
            *classifier_readings(classifier),
            *mmd_readings(mmd, len(sample)),
        )
        return Measurement(count, columns, outputs, classifier, mmd, correlations, readings)


def _outputs(rows: Rows, monitor: Monitor, target: Target) -> pa.Table:
    """The model's outputs under the names of their columns in the log."""
    names, scores = monitor.columns, rows.class_scores
    outputs = {names.class_scores[label]: scores[label] for label in scores.column_names}
    if names.score and rows.score is not None:
        outputs[names.score] = rows.score
    if names.prediction and rows.prediction is not None:
        quantity = target.task is Task.REGRESSION
        outputs[names.prediction] = rows.prediction if quantity else rows.prediction.cast(pa.string())
    return pa.table(outputs)


@cache
def _of_outputs(statistic: Statistic) -> Statistic:
    if statistic == catalogue.CATEGORY_SHARE:
        # Declining 3% of payments instead of 1% matters more than a shift of that size in an input.
        statistic = replace(statistic, practical=0.01, gross=20)
    return replace(statistic, signal=Signal.SCORE)
