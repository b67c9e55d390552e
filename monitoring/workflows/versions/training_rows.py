"""Read the rows that a retraining may learn from."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import pairwise

import numpy as np

from monitoring.domain.arrays import Times
from monitoring.domain.errors import InputError, RefusedError
from monitoring.domain.rows import Rows, as_time
from monitoring.domain.settings.labels import Task
from monitoring.domain.settings.monitor import Monitor
from monitoring.domain.settings.retrain import RetrainSettings
from monitoring.domain.windows import Span
from monitoring.models.examples import FEWEST_OF_A_CLASS
from monitoring.policy.labels import Labelled, usable
from monitoring.policy.target import Target, infer_target
from monitoring.sources.log import Log

MOST_CLASSES = 50
_SLICES = 365
_ADVICE = "wait for more labels, or widen the period with --since and --until"


@dataclass(frozen=True)
class TrainingRows:
    rows: Rows
    target: Target
    labelled_times: Times
    quarantined: int
    notes: tuple[str, ...]


def read_training_rows(
    monitor: Monitor,
    log: Log,
    since: datetime | None,
    until: datetime | None,
    faults: Sequence[Span],
    now: datetime,
) -> TrainingRows:
    """The newest mature rows before `until`, less the `faults`. Refused if their labels are too few."""
    if not monitor.columns.label:
        raise InputError(f"{monitor.name} has no labels to train on; set columns.label")
    if since and until:
        Span(since, until)  # Refuses a period that ends before it starts.
    settings = monitor.retrain or RetrainSettings()
    mature = now - monitor.labels.matures_after if monitor.labels.matures_after else now
    span, notes = _period(log, settings, since, min(until or mature, mature))
    read = log.read(span)
    times = read.timestamp
    assert times is not None
    healthy = np.ones(len(read), bool)
    for fault in faults:
        healthy[slice(*times.searchsorted([as_time(fault.start), as_time(fault.end)]))] = False
    rows = read if healthy.all() else read[healthy]
    if quarantined := len(read) - len(rows):
        notes.append(f"{quarantined:,} rows are left out, as they lie in quarantined or excluded periods.")

    target = infer_target(rows, monitor)
    labelled = usable(rows, monitor, target, now)
    where = f"{span}, less the known faults," if quarantined else str(span)
    _require_labels(labelled, target, settings, where)
    notes += [f"{note}." for note in labelled.notes]
    return TrainingRows(rows, target, times[healthy][labelled.positions], quarantined, tuple(notes))


def _period(
    log: Log, settings: RetrainSettings, since: datetime | None, end: datetime
) -> tuple[Span, list[str]]:
    logged, limit = log.extent(), end
    while logged and (oldest := max(logged.start, since or logged.start)) < (end := min(end, logged.end)):
        start = oldest if since or end - oldest <= settings.look_back else end - settings.look_back
        edges = sorted({start + (end - start) * (i / _SLICES) for i in range(_SLICES)} | {end})
        slices = [Span(*ends) for ends in pairwise(edges)]
        newer = np.cumsum(log.count(slices)[::-1])
        if newer[-1] > settings.max_rows:
            start = slices[-max(1, int(newer.searchsorted(settings.max_rows, "right")))].start
            return Span(start, end), [f"Rows before {start:%Y-%m-%d %H:%M} UTC are past retrain.max_rows."]
        if newer[-1]:
            return Span(start, end), []
        end = start
    period = f"from {since.isoformat()} and before" if since else "before"
    raise RefusedError(
        f"the log has no mature rows {period} {limit.isoformat(timespec='seconds')}; {_ADVICE}"
    )


def _require_labels(labelled: Labelled, target: Target, settings: RetrainSettings, where: str) -> None:
    why = "".join(f" ({note})" for note in labelled.notes)
    if len(labelled) < settings.min_labels:
        raise RefusedError(
            f"too few labels: {where} has {len(labelled):,} usable ones{why}, "
            f"and retrain.min_labels is {settings.min_labels:,}; {_ADVICE}"
        )
    if target.task is Task.REGRESSION:
        return
    if len(target.classes) > MOST_CLASSES:
        raise RefusedError(
            f"the labels have {len(target.classes):,} classes, and Spia trains on up to {MOST_CLASSES}; "
            "name your own training in retrain.dag"
        )
    counts = np.bincount(labelled.truth, minlength=len(target.classes))
    if counts[second := np.argsort(counts)[-2]] < FEWEST_OF_A_CLASS:
        hint = "; if only positives are recorded, set labels.absent_means" if not counts[0] else ""
        raise RefusedError(
            f"too few labels: {where} has {counts[second]} of class {target.classes[second]!r}{why}, "
            f"and two classes need {FEWEST_OF_A_CLASS} each; {_ADVICE}{hint}"
        )
