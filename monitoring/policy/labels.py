"""Which labels may be used at a given moment, and with what weight.

Quality, references, training and the gates all ask here, so that they follow one rule.
"""

from dataclasses import dataclass
from datetime import datetime

import numpy as np

from monitoring.domain.arrays import Array, Bools, Floats, Ints
from monitoring.domain.rows import Rows, as_time
from monitoring.domain.settings.base import format_duration
from monitoring.domain.settings.labels import Task
from monitoring.domain.settings.monitor import Monitor
from monitoring.policy.target import Target


@dataclass(frozen=True)
class Labelled:
    """The rows whose labels are a fair sample."""

    positions: Ints
    """Ascending places in the rows that were given."""
    truth: Array
    """Class codes as integers, or a regression's values."""
    weights: Floats
    """How many rows each one stands for: 1, or more in the control slice."""
    blind: bool
    """Treated rows hide outcomes that no control slice stands in for. No gate may pass on these alone."""
    notes: tuple[str, ...]
    """What was left out, and why."""

    def __len__(self) -> int:
        return len(self.positions)


def usable(rows: Rows, monitor: Monitor, target: Target, as_of: datetime) -> Labelled:
    """The labels that had arrived and matured before `as_of`."""
    present, truth = has_label(rows, as_of), np.full(len(rows), np.nan)
    if rows.label is not None:
        silence = monitor.labels.absent_means
        if_absent = np.nan if silence is None else target.code(silence)
        truth = np.where(present, target.encode(rows.label), if_absent)
    unknown, mature = present & np.isnan(truth), is_mature(rows, monitor, as_of)
    weights, hidden = _weights(rows, target, mature)
    positions = np.flatnonzero(~np.isnan(truth) & (weights > 0))

    notes = []
    if (wait := monitor.labels.matures_after) and (young := int((~mature).sum())):
        notes.append(
            f"{young:,} rows are under {format_duration(wait)} old, so their labels do not count yet"
        )
    if count := int(unknown.sum()):
        notes.append(
            f"{count:,} labels do not fit a {target.task} task and are left out; "
            "set labels.task or labels.positive"
        )
    if hidden:
        notes.append(
            f"{hidden:,} treated rows have no outcome and no control slice stands in for them, "
            "so quality leaves out what the model caught; mark a random untreated slice in columns.control"
        )
    kind = np.float64 if target.task is Task.REGRESSION else np.int64
    return Labelled(positions, truth[positions].astype(kind), weights[positions], bool(hidden), tuple(notes))


def has_label(rows: Rows, as_of: datetime) -> Bools:
    if rows.label is None:
        return np.zeros(len(rows), bool)
    present = ~rows.label.is_null(nan_is_null=True).to_numpy()
    if rows.labelled_at is not None:
        # A label without a time compares as false here, and so counts as having arrived.
        present &= ~(rows.labelled_at >= as_time(as_of))
    return present


def is_mature(rows: Rows, monitor: Monitor, as_of: datetime) -> Bools:
    if not monitor.labels.matures_after or rows.timestamp is None:
        return np.ones(len(rows), bool)
    return ~(rows.timestamp >= as_time(as_of) - np.timedelta64(monitor.labels.matures_after))


def _weights(rows: Rows, target: Target, mature: Bools) -> tuple[Floats, int]:
    """Each row's weight, and the number of treated rows that nothing stands in for.

    Among rows that the model decided alike, if any was treated, only the control slice is a fair sample, and
    it stands for them all. Where none was treated every row counts, which keeps the intervals narrow.
    """
    weights = mature.astype(np.float64)
    if rows.treated is None:
        return weights, 0
    control = mature & rows.control if rows.control is not None else np.zeros(len(rows), bool)
    treated = mature & rows.treated & ~control
    weights[treated], hidden = 0, 0
    decision = _decision(rows, target, treated)
    for value in np.unique(decision[treated]):
        alike = mature & (decision == value)
        if stand_ins := np.count_nonzero(alike & control):
            weights[alike] = control[alike] * (np.count_nonzero(alike) / stand_ins)
        else:
            hidden += int(np.count_nonzero(alike & treated))
    return weights, hidden


def _decision(rows: Rows, target: Target, treated: Bools) -> Array:
    """Groups of rows that the model decided alike, whether or not they were then treated."""
    if rows.prediction is not None and target.task is not Task.REGRESSION:
        return np.nan_to_num(np.asarray(target.predicted(rows)), nan=-1)
    if rows.score is not None:
        return rows.score >= np.min(rows.score, where=treated & np.isfinite(rows.score), initial=np.inf)
    return np.zeros(len(rows))
