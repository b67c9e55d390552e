"""Finding a fault inside the reference, which would otherwise be learned as normal."""

from dataclasses import dataclass

import numpy as np

from monitoring.domain.readings import Key
from monitoring.domain.windows import Span
from monitoring.policy.alarms.baseline import FULL_WEEK, Residuals

_GAP = 4.0
_SURE = 6.0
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
    watchlist, surprise = history.watchlist, np.abs(residuals.deviance)
    ranked = -np.sort(-residuals.daily(np.maximum, surprise), axis=0)[: int(days * _MOST_OF_THE_DAYS) + 1]
    gaps = ranked[:-1] / np.maximum(ranked[1:], 1)
    ordinary = ranked[gaps.argmax(axis=0) + 1, np.arange(len(watchlist))]
    gross = residuals.exceed(watchlist.gross).any(axis=0) & (surprise > np.maximum(ordinary, _SURE))
    fewest = min(_FEWEST_WINDOWS, len(history.windows) // days)
    faulty = (gaps.max(axis=0) >= _GAP) & (gross.sum(axis=0) >= fewest) & ~watchlist.distance

    faults: dict[str, ReferenceFault] = {}
    for series in sorted(np.flatnonzero(faulty), key=lambda series: -gross[:, series].sum()):
        key = watchlist.keys[series]
        windows = tuple(history.windows[at] for at in np.flatnonzero(gross[:, series]))
        faults.setdefault(key.column or key.signal, ReferenceFault(key, windows))
    return list(faults.values())
