"""Whether rows are the reference's classes in other proportions, and nothing else has changed."""

from dataclasses import dataclass

import numpy as np

from monitoring.domain.arrays import Floats, Ints

_PRIOR_ROWS = 50
_STRETCHES = 200
_MISFIT_DEVIATIONS = 3
_TOLERATED = 0.04
"""The part of a change that may go unexplained however many rows there are. No real shift is pure."""


@dataclass(frozen=True)
class Change:
    """How far the means of some traits have moved, in units that make their noise spherical."""

    moved: Floats
    by_class: Floats
    class_rows: Floats
    noise: float
    """The variance of each part of `moved`, by chance alone."""

    def fits(self, rates: Floats) -> bool:
        """Whether some class rates explain the change (Hotelling's test). `rates` are the reference's."""
        directions = (self.by_class[1:] - self.by_class[0]).T
        steps = np.linalg.lstsq(directions, self.moved)[0]
        now = np.maximum(rates + np.append(-steps.sum(), steps), 0)
        shift = now / now.sum() - rates
        explained = shift @ self.by_class
        left, freedom = self.moved - explained, max(len(self.moved) - len(steps), 1)
        chance = (freedom + _MISFIT_DEVIATIONS * np.sqrt(2 * freedom)) * self._noise(shift)
        return bool(left @ left <= chance + _TOLERATED * explained @ explained)

    def support(self, shift: Floats) -> float:
        """The log likelihood ratio of this shift in the class rates against no change in the rows."""
        explained = shift @ self.by_class
        return float((self.moved - explained / 2) @ explained / self._noise(shift))

    def _noise(self, shift: Floats) -> float:
        return self.noise + float(shift**2 @ (1 / self.class_rows))


@dataclass(frozen=True)
class Mixture:
    """The means of a few traits of each row: for each class, and for each slot of the week."""

    by_class: Floats
    class_rows: Floats
    by_slot: Floats
    slot_rows: Floats
    covariance: Floats
    wander: float
    """The variance, relative to a row's, of slow movements that more rows do not average away."""

    def change(self, traits: Floats, slots: Ints) -> Change:
        """How rows differ from the reference's at the same times."""
        shares = np.bincount(slots, minlength=len(self.by_slot)) / len(slots)
        moved = traits - self.by_slot[slots]
        whiten = _whitening((self.covariance + _covariance(moved)) / 2)
        noise = 1 / len(traits) + float(shares**2 @ (1 / self.slot_rows)) + self.wander
        return Change(moved.mean(axis=0) @ whiten, self.by_class @ whiten, self.class_rows, noise)


def fit_mixture(
    traits: Floats, slots: Ints, slot_count: int, labelled: Ints, truth: Ints, weights: Floats
) -> Mixture:
    """The rows are in order of time. `truth` and `weights` are those of the positions `labelled`."""
    mean = traits.mean(axis=0)
    slot_rows = np.bincount(slots, minlength=slot_count).astype(np.float64) + _PRIOR_ROWS
    by_slot = mean + _sums(traits - mean, slots, slot_count) / slot_rows[:, None]
    # Rows of a slot that the reference lacks are compared with all of its rows.
    slot_rows[slot_rows == _PRIOR_ROWS] = len(traits)
    moved = traits - by_slot[slots]
    totals = np.bincount(truth, weights)
    by_class = _sums(moved[labelled] * weights[:, None], truth, len(totals)) / totals[:, None]
    class_rows, covariance = totals**2 / np.bincount(truth, weights**2), _covariance(moved)
    # Rows of a single slot are undated, and their order says nothing of time.
    wander = _wander(moved, _whitening(covariance)) if np.ptp(slots) else 0.0
    return Mixture(by_class, class_rows, by_slot, slot_rows, covariance, wander)


def _wander(moved: Floats, whiten: Floats) -> float:
    """What the means of neighbouring stretches of rows have in common."""
    stretches = np.array_split(moved, min(_STRETCHES, len(moved)))
    means = np.array([stretch.mean(axis=0) for stretch in stretches]) @ whiten
    return max(float((means[1:] * means[:-1]).mean()), 0.0)


def _whitening(covariance: Floats) -> Floats:
    spread, axes = np.linalg.eigh(covariance)
    kept = spread > 1e-9 * spread.max()
    return axes[:, kept] / np.sqrt(spread[kept])


def _sums(values: Floats, group: Ints, groups: int) -> Floats:
    return np.column_stack([np.bincount(group, column, groups) for column in values.T])


def _covariance(values: Floats) -> Floats:
    centred = values - values.mean(axis=0)
    return centred.T @ centred / len(values)
