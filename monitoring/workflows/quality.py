"""The service, the outputs and the quality of a window or a period."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime

from monitoring.domain.quality import OutputsResult, Quality, ServiceResult
from monitoring.domain.readings import Reading
from monitoring.domain.rows import Rows
from monitoring.domain.settings.monitor import Monitor
from monitoring.domain.windows import Span
from monitoring.policy.quality.measures import measure_quality
from monitoring.policy.quality.outcomes import OutcomeReference, learn_outcomes
from monitoring.policy.quality.outputs import measure_outputs
from monitoring.policy.quality.service import measure_service
from monitoring.sources.log import Log

__all__ = [
    "Description",
    "OutcomeReference",
    "describe_window",
    "learn_outcomes",
    "rescore",
    "shift_readings",
]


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


shift_readings = OutcomeReference.shift_readings


def rescore(
    outcomes: OutcomeReference, monitor: Monitor, log: Log, windows: Iterable[Span], as_of: datetime
) -> Iterator[tuple[Span, Quality]]:
    """The quality of past windows, with the labels as they stand at `as_of`."""
    spans = sorted(set(windows))
    for window, rows in zip(spans, log.read_windows(spans), strict=True):
        yield window, _quality(outcomes, monitor, rows, as_of)


def _quality(outcomes: OutcomeReference, monitor: Monitor, rows: Rows, as_of: datetime) -> Quality:
    quality = measure_quality(rows, monitor, outcomes.target.including(rows), as_of)
    return quality.model_copy(update={"estimated": outcomes.estimate(rows)})
