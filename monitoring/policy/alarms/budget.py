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

ALLOWANCE = 0.8
"""Half the shift, in standard deviations of a typical window, that a sum is quickest to find."""

_MONTH = timedelta(days=30)
_AIM = 1 / 3
"""The budget is a ceiling, and four weeks give a rough estimate of a rate, so aim well below it."""
_PARTS = 16
"""One for each kind of signal, whether or not the monitor has it, and one for freak days."""
_PRIOR_FREEDOM = 6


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

    @property
    def quiet_days_of_a_part(self) -> float:
        return self.quiet_days * _PARTS

    def thresholds(self, watchlist: Watchlist, windows: Floats, days: Floats) -> tuple[Floats, Floats]:
        """The z-scores that each series' passing noise, and its wander, may reach without an alarm.

        Each kind of signal gets an equal part of the budget and divides it among its sums, so that 200
        columns do not blunt the one sum that watches errors. A spread that was estimated from few
        `windows` or `days` follows Student's law and gets more room.
        """
        sums: Counter[Signal] = Counter()
        for key, sides in zip(watchlist.keys, watchlist.watched.sum(axis=0), strict=True):
            sums[key.signal] += sides
        quiet_days = self.quiet_days_of_a_part * np.array([sums[key.signal] for key in watchlist.keys])
        quiet_days = np.maximum(quiet_days, 30)
        nats = 2 * ALLOWANCE * limit_for(quiet_days * (DAY / self.window), ALLOWANCE)
        # One window gives no estimate to doubt: the noise is then the law's own.
        freedom = np.where(windows > 1, windows + _PRIOR_FREEDOM, np.inf)
        passing = -stdtrit(freedom, ndtr(-np.sqrt(2 * nats)))
        return passing, -stdtrit(days + _PRIOR_FREEDOM, 1 / quiet_days)
