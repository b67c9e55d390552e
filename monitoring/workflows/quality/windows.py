"""The service, the outputs and the quality of a window or a period."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from zlib import crc32

import numpy as np
import pyarrow as pa

from monitoring.domain.quality import OutputsResult, Quality, ServiceResult
from monitoring.domain.readings import Reading
from monitoring.domain.rows import Rows
from monitoring.domain.settings.monitor import Monitor
from monitoring.domain.windows import Span
from monitoring.policy.labels import usable
from monitoring.policy.quality.measures import measure_quality
from monitoring.policy.quality.outcomes import OutcomeReference
from monitoring.policy.quality.outputs import measure_outputs
from monitoring.policy.quality.service import measure_service
from monitoring.policy.target import Target
from monitoring.sources.log import Log

Rescored = tuple[Span, Quality, int]


@dataclass(frozen=True)
class Description:
    service: ServiceResult
    outputs: OutputsResult | None
    quality: Quality | None
    readings: list[Reading]
    """Those that need no labels."""


def describe_window(outcomes: OutcomeReference, monitor: Monitor, rows: Rows, window: Span) -> Description:
    """With the labels that are usable at the window's end."""
    columns = monitor.columns
    answers = columns.score or columns.prediction or columns.class_scores
    return Description(
        measure_service(rows, window, outcomes.silences, monitor.timezone),
        measure_outputs(rows, outcomes.target.including(rows), outcomes.outputs) if answers else None,
        _quality(outcomes, monitor, rows, window.end) if answers and columns.label else None,
        outcomes.shift_readings(rows),
    )


def rescore(
    outcomes: OutcomeReference,
    monitor: Monitor,
    log: Log,
    digests: Mapping[Span, int | None],
    as_of: datetime,
    *,
    likely_changed: bool,
) -> Iterator[Rescored]:
    """The quality at `as_of` and the new digest of each past window whose labels have changed.

    Unless that is likely, the source is asked first, which costs a third of reading the rows.
    """
    log, spans = log.without_features(), sorted(digests)
    at_source = {} if likely_changed else _digests_at_source(monitor, log, spans, as_of)
    spans = [span for span in spans if not at_source or at_source[span] != digests[span]]
    for window, rows in zip(spans, log.read_windows(spans), strict=True):
        digest = at_source[window] if at_source else _digest(outcomes, monitor, rows, as_of)
        if digest != digests[window]:
            yield window, _quality(outcomes, monitor, rows, as_of), digest


def _digests_at_source(monitor: Monitor, log: Log, spans: list[Span], as_of: datetime) -> dict[Span, int]:
    matured = as_of - (monitor.labels.matures_after or timedelta())
    return {
        span: crc32(f"{checksum} {monitor.labels} {min(max(matured, span.start), span.end)}".encode())
        for span, checksum in log.label_checksums(spans, as_of).items()
    }


def _digest(outcomes: OutcomeReference, monitor: Monitor, rows: Rows, as_of: datetime) -> int:
    labelled = usable(rows, monitor, outcomes.target.including(rows), as_of)
    content = repr((len(rows), labelled.notes)).encode(), labelled.positions.data, labelled.truth.data
    return crc32(b"".join(content))


def _quality(outcomes: OutcomeReference, monitor: Monitor, rows: Rows, as_of: datetime) -> Quality:
    target = outcomes.target.including(rows)
    rows = _in_fixed_order(replace(rows, features=pa.table({})), monitor, target, as_of)
    quality = measure_quality(rows, monitor, target, as_of)
    return quality.model_copy(update={"estimated": outcomes.estimate(rows)})


def _in_fixed_order(rows: Rows, monitor: Monitor, target: Target, as_of: datetime) -> Rows:
    """Rows that share a time come in another order without their features, and sums would differ by a bit."""
    if rows.id is not None or np.diff(np.asarray(rows.timestamp)).all():
        return rows
    labelled, (truth, weights) = usable(rows, monitor, target, as_of), np.zeros((2, len(rows)))
    truth[labelled.positions], weights[labelled.positions] = labelled.truth, labelled.weights
    answers = [answer for answer in (target.predicted(rows), target.scores(rows)) if answer is not None]
    return rows[np.lexsort(np.column_stack([truth, weights, *answers]).T)]
