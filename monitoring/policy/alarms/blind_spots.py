"""Where a reference varies so much that the alarms learned from it would miss even a gross change."""

from typing import NamedTuple

import numpy as np

from monitoring.domain.findings import Signal
from monitoring.domain.readings import Key
from monitoring.domain.windows import Span
from monitoring.policy.alarms.expectation import Tolerance
from monitoring.policy.alarms.history import FULL_WEEK, Residuals

_CLEARLY = 1.1


class BlindSpot(NamedTuple):
    key: Key
    worst: Span
    """The window of the reference that strayed furthest."""


def find_blind_spots(tolerance: Tolerance, residuals: Residuals) -> list[BlindSpot]:
    """One for each column whose wander reaches past a gross change. A short reference is wide throughout."""
    history, watchlist = residuals.history, residuals.history.watchlist
    if residuals.days < FULL_WEEK:
        return []
    # Distances and class rates only repeat, magnified, what other readings of their columns show.
    telling = ~watchlist.distance & [key.signal is not Signal.LABEL_SHIFT for key in watchlist.keys]
    excess = np.where(watchlist.watched & telling, tolerance.reach / residuals.gross_effect, 0)
    widest, worst = np.nan_to_num(excess).max(axis=0), np.abs(residuals.deviance).argmax(axis=0)
    spots: dict[str, BlindSpot] = {}
    for series in np.argsort(-widest)[: np.count_nonzero(widest > _CLEARLY)]:
        key = watchlist.keys[series]
        spots.setdefault(key.column or key.signal, BlindSpot(key, history.windows[worst[series]]))
    return list(spots.values())
