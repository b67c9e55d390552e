"""The quality of a period, straight from the source."""

from dataclasses import replace
from datetime import datetime

import numpy as np
import pyarrow as pa

from monitoring.domain.quality import Estimate, Quality
from monitoring.domain.rows import Rows, as_time
from monitoring.domain.settings.labels import Task
from monitoring.domain.settings.monitor import Monitor
from monitoring.domain.windows import Span
from monitoring.policy.quality.measures import measure_quality
from monitoring.policy.quality.outcomes import learn_outcomes
from monitoring.policy.target import Target, infer_target
from monitoring.sources.log import Log

_NO_REFERENCE = Estimate(note="the reference has no rows outside this period")


def period_quality(monitor: Monitor, log: Log, period: Span, now: datetime) -> Quality:
    """With every label that is usable `now`, and estimates that use none of the period's."""
    log = log.without_features()
    rows = log.read(period)
    reference = _reference(monitor, log, period)
    outcomes = learn_outcomes(reference, monitor, now) if len(reference) else None
    if outcomes and outcomes.expectation.learned:
        # A period may hold one class only, and then the reference tells what the task is.
        target = outcomes.target.including(rows)
    else:
        target = infer_target(rows, monitor)
    quality = measure_quality(rows, monitor, target, now, full=True)
    estimated = outcomes.estimate(rows) if outcomes else _NO_REFERENCE
    notes = (*quality.notes, *_why_nothing(quality, rows, target))
    return quality.model_copy(update={"estimated": estimated, "notes": notes})


def _reference(monitor: Monitor, log: Log, period: Span) -> Rows:
    """Without the rows of the period itself, whose labels an estimate must not see."""
    if (span := monitor.reference_span) is None:
        return replace(log.read_reference_file(), features=pa.table({}))
    rows = log.read(span)
    for left_out in (period, *map(monitor.span, monitor.reference.exclude)):
        times = np.asarray(rows.timestamp)
        rows = rows[(times < as_time(left_out.start)) | (times >= as_time(left_out.end))]
    return rows


def _why_nothing(quality: Quality, rows: Rows, target: Target) -> tuple[str, ...]:
    if not len(rows):
        return ("the log has no rows in this period",)
    if rows.label is None:
        return ("the monitor names no labels; set columns.label",)
    if not quality.labelled:
        return () if quality.notes else ("no row of this period has a label yet",)
    if target.task is Task.BINARY and quality.positive_rate in (0, 1):
        return ("the labels are all of one class, so AUC and the other ranking measures are undefined",)
    return ()
