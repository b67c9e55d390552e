"""Finding a fault inside the reference, which would otherwise be learned as normal."""

from dataclasses import dataclass
from math import ceil

import numpy as np

from monitoring.domain.arrays import Bools, Floats
from monitoring.domain.readings import Key
from monitoring.domain.windows import Span
from monitoring.policy.alarms.baseline import FULL_WEEK, Residuals

_GAP = 4.0
_ORDINARY, _SURE = 2.0, 6.0
"""Deviances: what any day reaches, and what chance does not."""
_MOST_OF_THE_DAYS = 0.25
_FEWEST_WINDOWS = 3


@dataclass(frozen=True)
class ReferenceFault:
    key: Key
    windows: tuple[Span, ...]

    @property
    def span(self) -> Span:
        return Span(self.windows[0].start, self.windows[-1].end)


def find_faults(residuals: Residuals) -> list[ReferenceFault]:
    """The worst fault of each column: a gross change on a few days, with nothing like it on any other.

    Bad weather comes in all sizes, so it leaves no such gap and is learned as a heavy tail.
    """
    history, days = residuals.history, residuals.day.max() + 1
    if days < FULL_WEEK:
        return []
    watchlist = history.watchlist
    gross = residuals.exceed(watchlist.gross) & ~watchlist.distance
    # A fault lifts what is expected of all other days, so each side is looked at alone.
    apart = [_stands_apart(side * residuals.deviance, residuals, days) for side in (1, -1)]
    faulty = (gross[0] & apart[0]) | (gross[1] & apart[1])
    counts = faulty.sum(axis=0)
    lasting = np.flatnonzero(counts >= min(_FEWEST_WINDOWS, len(history.windows) // days))

    faults: dict[str, ReferenceFault] = {}
    for series in sorted(lasting, key=lambda series: -counts[series]):
        key = watchlist.keys[series]
        windows = tuple(history.windows[at] for at in np.flatnonzero(faulty[:, series]))
        faults.setdefault(key.column or key.signal, ReferenceFault(key, windows))
    return list(faults.values())


def _stands_apart(surprise: Floats, residuals: Residuals, days: int) -> Bools:
    """Which windows lie above a wide gap among the worst days of their series."""
    worst = -np.sort(-residuals.daily(np.maximum, surprise), axis=0)[: ceil(days * _MOST_OF_THE_DAYS) + 1]
    gaps = worst[:-1] / np.maximum(worst[1:], _ORDINARY)
    below_gap = worst[gaps.argmax(axis=0) + 1, np.arange(worst.shape[1])]
    return (gaps.max(axis=0) >= _GAP) & (surprise > np.maximum(below_gap, _SURE))
