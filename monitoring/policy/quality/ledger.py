"""Which windows still await their labels, in a log that does not say when labels arrive."""

from dataclasses import dataclass, field
from datetime import timedelta
from math import sqrt

import numpy as np

from monitoring.domain.arrays import Ints

LOOKS = (1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128, 192, 256, 384, 512, 768, 1024, 1536, 2048, 3072)
"""The ages, in windows, at which a window is read again for labels that came or changed unannounced."""
_ENOUGH = 0.9
_PATIENCE = timedelta(days=1)
_DONE = -1


@dataclass(frozen=True)
class Ledger:
    """A window is done once it has about as many labels as usual, or has stopped gaining any.

    Its labels are then taken together, which spares the ledger a record of single rows, and the alarms the
    bias of whichever labels come first.
    """

    labels: Ints = field(default_factory=lambda: np.empty(0, np.int64))
    """By age, how many each window had at the last look."""

    def aged(self) -> "Ledger":
        """With a new window of age 0, and without the done ones at the old end."""
        labels = np.append(0, self.labels[: LOOKS[-1]])
        return Ledger(labels[: np.flatnonzero(labels != _DONE)[-1] + 1])

    def due(self) -> list[int]:
        """The ages of the windows to look at now, oldest first."""
        return [age for age in (*reversed(LOOKS), 0) if self.waits_for(age)]

    def waits_for(self, age: int) -> bool:
        return age < len(self.labels) and self.labels[age] != _DONE

    def may_give_up(self, age: int, window: timedelta) -> bool:
        """Whether to make do with the labels that a window has, should it turn out to have gained none."""
        return self.labels[age] > 0 and age * window >= _PATIENCE

    def after_look(self, age: int, window: timedelta, rows: int, labels: int, coverage: float) -> "Ledger":
        """`coverage` is the share of rows that usually get a label."""
        usual = coverage * rows
        enough = labels > 0 and labels >= _ENOUGH * usual - 2 * sqrt(usual * (1 - coverage))
        stalled = self.may_give_up(age, window) and labels == self.labels[age]
        counts = self.labels.copy()
        counts[age] = _DONE if enough or stalled or not rows else labels
        return Ledger(counts)
