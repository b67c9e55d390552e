"""Spending the monitor's budget of false alarms: how surprising each series must be before it alarms."""

from collections import Counter
from dataclasses import dataclass
from datetime import timedelta
from typing import Self

import numpy as np
from scipy.special import ndtr, stdtrit

from monitoring.domain.arrays import Floats
from monitoring.domain.findings import Signal
from monitoring.domain.settings.monitor import DAY, Monitor
from monitoring.policy.alarms.watchlist import Watchlist
from monitoring.stats.cusum import limit_for
from monitoring.stats.noise import Noise

ALLOWANCE = 0.8
"""Half the shift, in standard deviations of a typical window, that a sum is quickest to find."""

_MONTH = timedelta(days=30)
_AIM = 1 / 3
"""The budget is a ceiling, and four weeks give a rough estimate of a rate, so aim well below it."""
_PARTS = 16
"""One for each kind of signal, whether or not the monitor has it."""
_PRIOR_FREEDOM = 6
_WORST_SEEN_MARGIN = 1.3
_CHANCE_EXCESS, _MOST_FOR_FREAK_DAYS = 1.05, 1.7


@dataclass(frozen=True)
class Budget:
    per_month: float
    window: timedelta

    @classmethod
    def of(cls, monitor: Monitor) -> Self:
        return cls(monitor.false_alarms_per_month, monitor.window)

    @property
    def quiet_days(self) -> float:
        """The time between false alarms that the monitor aims for."""
        return _MONTH / DAY / (self.per_month * _AIM)

    def thresholds(self, watchlist: Watchlist, windows: Floats, days: Floats) -> tuple[Floats, Floats]:
        """The z-scores that each series' passing noise, and its wander, may reach without an alarm.

        Each kind of signal gets an equal part of the budget and divides it among its sums, so that 200
        columns do not blunt the one sum that watches errors. A spread that was estimated from few
        `windows` or `days` follows Student's law and gets more room.
        """
        sums: Counter[Signal] = Counter()
        for key, sides in zip(watchlist.keys, watchlist.watched.sum(axis=0), strict=True):
            sums[key.signal] += sides
        quiet_days = self.quiet_days * _PARTS * np.array([sums[key.signal] for key in watchlist.keys])
        quiet_days = np.maximum(quiet_days, 30)
        nats = 2 * ALLOWANCE * limit_for(quiet_days * (DAY / self.window), ALLOWANCE)
        # One window gives no estimate to doubt: the noise is then the law's own.
        freedom = np.where(windows > 1, windows + _PRIOR_FREEDOM, np.inf)
        passing = -stdtrit(freedom, ndtr(-np.sqrt(2 * nats)))
        return passing, -stdtrit(days + _PRIOR_FREEDOM, 1 / quiet_days)

    def widened(self, noise: Noise, peaks: Floats, scatter: Floats, threshold: Floats) -> Noise:
        """Each series' noise, by side, with room for tails heavier than the normal law's.

        A series must clearly pass the worst that it did in the reference. Each day of the reference is
        then judged by that rule as learned from the other days, and a tail fitted to the monitor's worst
        excess of each day says how much more room the monitor as a whole needs.

        Parameters
        ----------
        peaks
            Each day's highest z-score, as (side, day, series).
        scatter
            Each day's mean squared z-score, as (day, series).
        threshold
            The z-score at which each series would alarm under the normal law.
        """
        days = np.arange(len(scatter))
        excess = []
        for day in days:
            # A storm runs over midnight, so a day's neighbours cannot vouch for it.
            if (others := np.abs(days - day) > (self.window < DAY)).any():
                narrowing = np.sqrt((scatter[others].mean(axis=0) + 0.1) / (scatter.mean(axis=0) + 0.1))
                bar = np.maximum(threshold * narrowing, _WORST_SEEN_MARGIN * peaks[:, others].max(axis=1))
                excess.append((peaks[:, day] / bar).max(initial=0))
        own = np.maximum(1, _WORST_SEEN_MARGIN * peaks.max(axis=1) / threshold)
        overall = max(1, _rarely_exceeded(np.array(excess), self.quiet_days))
        # A day that would have alarmed shows that days come in heavy tails, for the other series too.
        freak_days = min((max(excess, default=0) / _CHANCE_EXCESS) ** 3, _MOST_FOR_FREAK_DAYS)
        return noise.widened(own * overall, wander=own * max(overall, freak_days))


def _rarely_exceeded(values: Floats, once_in: float) -> float:
    """Fit an exponential tail to the median and the 85th percentile, which one freak cannot move."""
    if len(values) < 7:
        return 0
    middle, high = np.quantile(values, [0.5, 0.85])
    return middle + (high - middle) * np.log(once_in * 0.5) / np.log(0.5 / 0.15)
