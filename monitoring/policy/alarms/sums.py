"""The CUSUMs: a pure fold over windows that keeps only the sums that are off zero."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from typing import NamedTuple

import numpy as np

from monitoring.domain.readings import Alarm, Key
from monitoring.domain.windows import Span
from monitoring.policy.alarms.expectation import Expectation
from monitoring.policy.alarms.watchlist import Sample
from monitoring.stats.cusum import accumulate

_LARGEST_STEP = 0.55
"""As a share of the limit: one odd window cannot alarm, two can."""
_CLEARS_AT = 0.4
_RECENCY = 0.9
_HELD_UNREAD = timedelta(days=7)
"""An empty night is no recovery, so an alarm outlives its readings, but not for ever."""


class Means(NamedTuple):
    value: float = 0
    expected: float = 0
    surprise: float = 0
    change: float = 0
    """Net of noise, and relative for a rate."""


@dataclass(frozen=True)
class Excursion:
    """One sum's story since it last left zero."""

    key: Key
    side: int
    since: datetime
    last_read: datetime
    level: float = 0
    """The sum as a share of its limit. It stops at 1, so that a long fault clears as fast as a short one."""
    alarming: bool = False
    gross: bool = False
    size: float = 0
    means: Means = field(default_factory=Means)
    """Over the windows that raised the sum, weighted by their size and toward the newest."""

    def advanced(self, step: float, gross: bool, window: Span) -> "Excursion | None":
        """After a step given as a share of the limit; None once the sum is back at zero."""
        # What alarmed at once may clear at once.
        step = min(max(step, -1 if self.gross else -_LARGEST_STEP), _LARGEST_STEP)
        level = 1 if gross else min(accumulate(self.level, step), 1)
        if level <= (_CLEARS_AT if self.alarming else 0):
            return None
        alarming = self.alarming or level == 1
        return replace(self, level=level, alarming=alarming, gross=self.gross or gross, last_read=window.end)

    def with_reading(self, size: float, reading: Means) -> "Excursion":
        pooled = _RECENCY * self.size + size
        weight = size / pooled
        means = Means(*(mean + weight * (new - mean) for mean, new in zip(self.means, reading, strict=True)))
        return replace(self, size=pooled, means=means)

    def alarm(self, window: Span) -> Alarm:
        means, fading = self.means, self.level < 1 or self.last_read < window.end
        return Alarm(*self.key, self.since, means.value, means.expected, means.surprise, self.gross, fading)


def advance(
    excursions: Sequence[Excursion], expectation: Expectation, sample: Sample, window: Span
) -> list[Excursion]:
    """Fold one window into the sums of the expectation's series."""
    watchlist, level = expectation.watchlist, expectation.level
    known = {(e.side, watchlist.position[e.key]): e for e in excursions if e.key in watchlist.position}
    unit = np.where(watchlist.laws.rate, level, 1)
    change = np.zeros((2, len(watchlist)))
    for at, excursion in known.items():
        change[at] = excursion.alarming * excursion.means.change
    steps = np.nan_to_num(expectation.steps(sample, level + change * unit) / expectation.tolerance.limit)
    surprise = expectation.surprise(sample)
    gross = expectation.gross(sample, surprise)
    rising = ((steps > 0) | gross) & watchlist.watched & (sample.size > 0)
    expected = watchlist.with_noise(level, sample.null)
    strength = np.abs(surprise).min(axis=0)
    readings = np.nan_to_num([sample.raw, expected, strength, (sample.value - level) / unit])

    after: list[Excursion | None] = []
    for side, series in sorted({*known, *map(tuple, np.argwhere(rising).tolist())}):
        at = side, series
        fresh = Excursion(watchlist.keys[series], side, window.start, window.end)
        excursion = known.get(at, fresh)
        if sample.size[series] == 0:
            after.append(excursion if window.end - excursion.last_read < _HELD_UNREAD else None)
            continue
        # A gross change starts here, whatever noise had been lifting the sum before.
        if gross[at] and excursion.level < _LARGEST_STEP and not excursion.alarming:
            excursion = fresh
        if rising[at]:
            reading = Means(*readings[:, series].tolist())
            excursion = excursion.with_reading(float(sample.size[series]), reading)
        after.append(excursion.advanced(float(steps[at]), bool(gross[at]), window))
    return [excursion for excursion in after if excursion]
