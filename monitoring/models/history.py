"""The labelled past, cut in time so that no fit learns what was not yet known."""

from dataclasses import dataclass
from datetime import datetime
from typing import Self

import numpy as np

from monitoring.domain.arrays import Array, Times
from monitoring.domain.errors import RefusedError
from monitoring.domain.rows import Rows, as_moment
from monitoring.domain.settings.monitor import Monitor
from monitoring.models.encoding import Encoding
from monitoring.models.examples import Examples
from monitoring.policy.labels import usable
from monitoring.policy.target import Target

CUTS = (0.55, 0.7, 0.85)
"""Shares of the telling rows, so that every fold has its part of a rare class."""
_LEAST_KNOWN_SHARE = 0.2


@dataclass(frozen=True)
class Fold:
    training: Examples
    validation: Examples
    """All later than the training rows."""
    as_of: datetime
    """Training has the labels that were known then: at the cut, unless that leaves next to none."""


@dataclass(frozen=True)
class History:
    rows: Rows
    encoding: Encoding
    matrix: Array
    monitor: Monitor
    target: Target
    now: datetime

    @classmethod
    def of(cls, rows: Rows, monitor: Monitor, target: Target, now: datetime) -> Self:
        encoding = Encoding.learn(rows.features, monitor.columns.sensitive)
        return cls(rows, encoding, encoding.encode(rows.features), monitor, target, now)

    def before(self, end: np.datetime64) -> Self:
        """As if the later rows had never been logged: they leave no trace even in the vocabularies."""
        return self.of(self.rows[: self._times.searchsorted(end)], self.monitor, self.target, self.now)

    @property
    def _times(self) -> Times:
        assert self.rows.timestamp is not None
        return self.rows.timestamp

    def examples(
        self,
        start: np.datetime64 | None = None,
        end: np.datetime64 | None = None,
        as_of: datetime | None = None,
    ) -> Examples:
        """The rows from `start` up to `end`, labelled as they were at `as_of`, or are now."""
        times = self._times
        part = slice(*(None if edge is None else times.searchsorted(edge) for edge in (start, end)))
        labelled = usable(self.rows[part], self.monitor, self.target, as_of or self.now)
        kept = labelled.positions if len(labelled) < len(times[part]) else slice(None)
        return Examples(
            matrix=self.matrix[part][kept],
            truth=labelled.truth,
            weights=labelled.weights,
            times=times[part][kept],
            levels=self.encoding.levels,
            classes=len(self.target.classes),
        )

    def fold(self, start: np.datetime64 | None, cut: np.datetime64, end: np.datetime64 | None = None) -> Fold:
        known, today = self.examples(start, cut, as_moment(cut)), self.examples(start, cut)
        if known.can_teach and len(known.telling_times) >= _LEAST_KNOWN_SHARE * len(today.telling_times):
            return Fold(known, self.examples(cut, end), as_moment(cut))
        return Fold(today, self.examples(cut, end), self.now)

    def folds(self, start: np.datetime64 | None = None) -> list[Fold]:
        """Each trains on all the rows before its cut, and is validated on those up to the next."""
        times = self.examples(start).telling_times
        cuts = np.unique(times[(np.array(CUTS) * len(times)).astype(int)])
        folds = [self.fold(start, cut, end) for cut, end in zip(cuts, [*cuts[1:], None], strict=True)]
        if folds := [fold for fold in folds if fold.training.can_teach]:
            return folds
        raise RefusedError(
            "the labelled rows share too few timestamps to leave later ones to validate on; "
            "train on a longer period"
        )
