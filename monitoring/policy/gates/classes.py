"""How two classifiers compare on each true class, and what a win on each is worth."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from monitoring.domain.arrays import Bools, Floats, Ints
from monitoring.domain.errors import InputError
from monitoring.domain.gates import McNemarTable
from monitoring.policy.gates.paired import Lead, mcnemar

_SMOOTHING = 5  # Rows added to each class's scale, so that one row of a tiny class cannot decide.


def class_name(value: Any) -> str:
    """One spelling for 1, 1.0 and True."""
    return f"{float(value):.15g}" if isinstance(value, int | float | np.number | np.bool_) else str(value)


@dataclass(frozen=True)
class ClassComparison:
    names: list[str]
    truth: Ints
    """Positions in `names`."""
    champion_right: Bools
    challenger_right: Bools
    weight: Floats
    costs: Mapping[Any, float] | None

    @cached_property
    def counts(self) -> Ints:
        """For each class: both wrong, only the champion right, only the challenger right, both right."""
        cells = 4 * self.truth + self.champion_right + 2 * self.challenger_right
        return np.bincount(cells, minlength=4 * len(self.names)).reshape(-1, 4)

    @property
    def table(self) -> McNemarTable:
        return mcnemar(*self.counts.sum(axis=0).tolist())

    @property
    def tables(self) -> dict[str, McNemarTable]:
        return {name: mcnemar(*row) for name, row in zip(self.names, self.counts.tolist(), strict=True)}

    @cached_property
    def gains(self) -> Floats:
        """What each row adds to the challenger's lead."""
        wins = self.challenger_right.astype(float) - self.champion_right
        return wins * self.weight * self._worth()[self.truth]

    @cached_property
    def class_gains(self) -> Floats:
        return np.bincount(self.truth, self.gains).astype(float)

    def lead_on(self, position: int) -> Lead:
        return Lead.of(self.gains[self.truth == position])

    def describe(self, position: int) -> str:
        weight = self.weight * (self.truth == position)
        before = np.average(self.champion_right, weights=weight)
        after = np.average(self.challenger_right, weights=weight)
        return f"class {self.names[position]} is right {after:.1%} of the time against {before:.1%}"

    def _worth(self) -> Floats:
        """The worth of one right answer in each class.

        Without costs it is 1 / np(1 − p), with p the two models' mean recall, so that a class's gain is about
        the change in its log odds of being right. Halving rare false alarms then counts about as much as
        halving the misses, and giving up a class always loses more than it wins.
        """
        if self.costs is not None:
            costs = {class_name(label): cost for label, cost in self.costs.items()}
            if unpriced := [name for name in self.names if not 0 < costs.get(name, 0) < np.inf]:
                raise InputError(f"costs needs a cost above 0 for an error on class {unpriced[0]!r}")
            return np.array([costs[name] for name in self.names])
        total = np.bincount(self.truth, self.weight)
        right = (self.champion_right.astype(float) + self.challenger_right) / 2
        recall = np.bincount(self.truth, self.weight * right) / total
        return 1 / (total * (recall * (1 - recall) + _SMOOTHING / self.counts.sum(axis=1)))
