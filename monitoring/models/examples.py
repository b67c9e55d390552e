"""Labelled rows, ready to fit on."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from monitoring.domain.arrays import Array, Bools, Floats, Ints, Times

SEED = 0
FEWEST_OF_A_CLASS = 20
"""With fewer rows than this, a class can be neither learnt nor validated."""
_BY_ROW = ("matrix", "truth", "weights", "times")


@dataclass(frozen=True)
class Examples:
    """Oldest first."""

    matrix: Array
    truth: Array
    """Class codes, or a regression's values."""
    weights: Floats
    times: Times
    levels: tuple[int, ...]
    """How many codes each feature has; 0 for a numeric one."""
    classes: int
    """0 in a regression."""

    def __len__(self) -> int:
        return len(self.truth)

    def __getitem__(self, which: slice | Bools | Ints) -> Self:
        matrix, truth, weights, times = (getattr(self, name)[which] for name in _BY_ROW)
        return replace(self, matrix=matrix, truth=truth, weights=weights, times=times)

    @staticmethod
    def concat(parts: Sequence["Examples"]) -> "Examples":
        matrix, truth, weights, times = (
            np.concatenate([getattr(p, name) for p in parts]) for name in _BY_ROW
        )
        return replace(parts[0], matrix=matrix, truth=truth, weights=weights, times=times)

    @property
    def counts(self) -> Ints:
        return np.bincount(self.truth, minlength=self.classes)

    @property
    def shares(self) -> Floats:
        """Of each class by weight, and never quite zero."""
        return np.maximum(np.bincount(self.truth, self.weights, self.classes) / self.weights.sum(), 1e-12)

    @property
    def telling_times(self) -> Times:
        """Of the rows that carry the information: all but those of the commonest class."""
        return self.times[self.truth != self.counts.argmax()] if self.classes else self.times

    @property
    def can_teach(self) -> bool:
        return min(len(self.telling_times), len(self)) >= FEWEST_OF_A_CLASS // 2

    def thinned(self, most: int) -> Self:
        """About `most` rows, weighted to stand for all. Rare classes are the last to lose any."""
        if len(self) <= most:
            return self
        groups = self.truth if self.classes else np.zeros(len(self), np.int64)
        counts = np.bincount(groups)
        ascending = np.sort(counts)
        # Each class in turn, smallest first, leaves what it does not need of an equal share to the rest.
        quota = np.max((most - ascending.cumsum() + ascending) / np.arange(len(counts), 0, -1))
        chance = np.minimum(1, quota / np.maximum(counts, 1))[groups]
        kept = np.random.default_rng(SEED).random(len(self)) < chance
        return replace(self, weights=self.weights / chance)[kept]
