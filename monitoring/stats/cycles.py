"""Daily and weekly cycles of many series at once, each learned only as far as other days confirm it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from monitoring.domain.arrays import Bools, Floats, Ints
from monitoring.stats.laws import Laws


@dataclass(frozen=True)
class Cycles:
    by_cell: Floats
    """The expected value of each series (columns) in each cell of the week (rows)."""
    held_out: Floats
    """The expected value in each window, learned without that window's day."""


def fit_cycles(
    value: Floats,
    size: Floats,
    laws: Laws,
    cell: Ints,
    day: Ints,
    layers: list[Ints],
    highest_floor: Floats | float = np.inf,
) -> Cycles:
    """Start from each series' mean, then let each layer in turn explain what is left.

    A layer's effect is shrunk by how well it predicts days that were left out. So a weekly pattern that
    is only day-to-day wander earns no weight, and a short reference falls back on the pooled value.
    Effects add for means, and multiply for shares and rates.

    Parameters
    ----------
    value, size
        Windows by series. The size is 0 where nothing was read.
    cell, day
        The cell of the week and the calendar day of each window.
    layers
        Groupings of the cells, coarse to fine, such as their hour and their weekday.
    highest_floor
        The most that is expected of a share or a rate merely because its cell had too few rows to show one.
    """
    # Past the typical size, wander outweighs noise and more rows say little more.
    typical = size.sum(axis=0) / np.count_nonzero(size, axis=0)
    weight = 2 * size * typical / (size + typical)
    # Effects multiply the rarer side of a share, which has room to grow.
    flipped = laws.share & ((weight * value).sum(axis=0) > weight.sum(axis=0) / 2)
    observed = weight * np.where(flipped, 1 - value, value)

    mean = (observed.sum(axis=0) + laws.counted / 2) / weight.sum(axis=0)
    by_cell = np.tile(mean, (len(layers[0]), 1))
    held_out = _mean_of_other_days(observed, weight, day, laws.counted, mean)
    for layer in layers:
        group = layer[cell]
        on_other_days = partial(_on_other_days, group=group, day=day)
        predicted = _effect(observed, weight, held_out, laws.counted, on_other_days)
        trust = _trust(observed, weight, held_out, predicted, laws.counted)
        held_out = _apply(held_out, predicted, trust, laws.counted)
        by_group = partial(_sum_by, group=group, groups=layer.max() + 1)
        effect = _effect(observed, weight, by_cell[cell], laws.counted, by_group)
        by_cell = _apply(by_cell, effect[layer], trust, laws.counted)

    # An event that was never seen at some hour is still possible there: allow half of one.
    floor = np.minimum(0.5 / (typical * len(np.unique(day))), np.minimum(highest_floor, 0.25))

    def bounded(expected: Floats) -> Floats:
        expected = np.where(laws.counted, np.maximum(expected, floor), expected)
        expected = np.where(laws.share, np.minimum(expected, 1 - floor), expected)
        return np.where(flipped, 1 - expected, expected)

    return Cycles(bounded(by_cell), bounded(held_out))


def in_other_weeks(value: Floats, size: Floats, cell: Ints, day: Ints) -> Floats:
    """For each window, the plain mean of the other windows in its cell of the week; NaN if there are none."""
    total, count = (_on_other_days(x, cell, day) for x in (value, (size > 0).astype(float)))
    return np.divide(total, count, out=np.full_like(total, np.nan), where=count > 0)


def _sum_by(values: Floats, group: Ints, groups: int) -> Floats:
    sums = np.zeros((groups, values.shape[1]))
    order = np.argsort(group, kind="stable")
    present, first = np.unique(group[order], return_index=True)
    sums[present] = np.add.reduceat(values[order], first)
    return sums


def _on_other_days(values: Floats, group: Ints, day: Ints) -> Floats:
    """For each window, the sum over its group's windows on all other days."""
    pairs, pair = np.unique(group * (day.max() + 1) + day, return_inverse=True)
    return _sum_by(values, group, group.max() + 1)[group] - _sum_by(values, pair, len(pairs))[pair]


def _mean_of_other_days(observed: Floats, weight: Floats, day: Ints, counted: Bools, mean: Floats) -> Floats:
    total, mass = (_on_other_days(x, np.zeros_like(day), day) for x in (observed, weight))
    return np.divide(total + counted / 2, mass, out=np.tile(mean, (len(day), 1)), where=mass > 1e-9)


def _effect(
    observed: Floats, weight: Floats, expected: Floats, counted: Bools, total: Callable[[Floats], Floats]
) -> Floats:
    """A difference, or a ratio less one. Half a row of "no effect" steadies a group with next to no data."""
    excess, exposure = observed - weight * expected, weight * np.where(counted, expected, 1)
    return total(excess) / (total(exposure) + 0.5)


def _trust(observed: Floats, weight: Floats, expected: Floats, effect: Floats, counted: Bools) -> Floats:
    """The slope of what happened on what other days predicted, between 0 and 1."""
    agreed = (effect * (observed - weight * expected)).sum(axis=0)
    claimed = (effect**2 * weight * np.where(counted, expected, 1)).sum(axis=0)
    return np.clip(np.divide(agreed, claimed, out=np.zeros_like(agreed), where=claimed > 0), 0, 1)


def _apply(expected: Floats, effect: Floats, trust: Floats, counted: Bools) -> Floats:
    return np.where(counted, expected * np.maximum(1 + effect, 0) ** trust, expected + trust * effect)
