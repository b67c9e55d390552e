"""What is normal in one window, and how much evidence against it a reading carries."""

from dataclasses import dataclass

import numpy as np

from monitoring.domain.arrays import Bools, Floats
from monitoring.policy.alarms.budget import ALLOWANCE
from monitoring.policy.alarms.watchlist import SIDES, Sample, Watchlist
from monitoring.stats.noise import Noise

CAUTION = 2.5
"""The factor on practical sizes while the weekly cycle is unknown. It gives the trade's usual limits."""

SURE_TRAFFIC = 20
"""So many expected rows do not all stay away by chance."""

_LEAST_EVENTS = 3
_BAND = 3
_LEAST_INFORMATION = 0.25
"""An event too rare for a typical window to hold would otherwise get an allowance without bound."""
_STEEPEST_TILT = 8
"""In log odds. A break-even level of zero lies infinitely far away."""
_ON_THE_WAY = 0.4
"""How far toward its new level an alarming series breaks even."""


@dataclass(frozen=True)
class Tolerance:
    """How far each series may stray."""

    noise: Noise
    """By side."""
    threshold: Floats
    """The z-score of passing noise that alarms."""
    wander_threshold: Floats
    caution: Floats
    information: Floats
    """Of a typical window."""
    never_stops: Bools
    """The reference has no window in which a rate that was sure to be positive fell to zero."""

    @property
    def limit(self) -> Floats:
        """Of the sums, in nats."""
        return self.threshold**2 / 2

    @property
    def reach(self) -> Floats:
        """The largest effect, by side, that is put down to wander."""
        return self.wander_threshold * np.sqrt(self.noise.wander)


@dataclass(frozen=True)
class Expectation:
    watchlist: Watchlist
    level: Floats
    """NaN where there is nothing to expect yet."""
    tolerance: Tolerance

    def steps(self, sample: Sample, shifted: Floats) -> Floats:
        """Each sum's step in nats, by side: a log likelihood ratio, so that thin windows count for less.

        A sum grows while readings lie beyond a break-even level, which is past both the practical size and
        the reach of wander. The slope makes the sum's boundary touch, for a run of any length, the z-score
        that the budget allows.

        Parameters
        ----------
        shifted
            By side, the level that an alarming series has moved to. Breaking even on the way there lets
            an alarm clear soon after recovery.
        """
        laws, tolerance = self.watchlist.laws, self.tolerance
        typical = np.maximum(tolerance.information, _LEAST_INFORMATION)
        wander = tolerance.reach
        allowance = np.hypot(wander, ALLOWANCE * np.sqrt(tolerance.noise.passing(typical) / typical))
        candidates = [
            laws.moved(self.level, SIDES * allowance),
            laws.offset(self.level, SIDES * self.watchlist.practical * tolerance.caution),
            (1 - _ON_THE_WAY) * self.level + _ON_THE_WAY * shifted,
        ]
        break_even = SIDES * np.fmax.reduce(SIDES * np.array(candidates))
        tilt = np.minimum(laws.tilt(self.level, break_even), np.where(laws.counted, _STEEPEST_TILT, np.inf))
        beyond_wander = np.sqrt(1 - (wander / np.maximum(allowance, tilt)) ** 2)
        slope = tilt + beyond_wander * np.where(laws.counted, np.log1p(tilt), tilt)
        dispersion = tolerance.noise.passing(laws.information(self.level, sample.size))
        return slope * sample.size * SIDES * (sample.value - break_even) / dispersion

    def surprise(self, sample: Sample) -> Floats:
        """The z-score of this window alone, by side."""
        laws = self.watchlist.laws
        variance = self.tolerance.noise.total(laws.information(self.level, sample.size))
        return SIDES * laws.deviance(sample.value, self.level, sample.size) / np.sqrt(variance)

    def gross(self, sample: Sample, surprise: Floats) -> Bools:
        """Which readings, by side, are so large and so sure that waiting for another would be silly."""
        laws, tolerance = self.watchlist.laws, self.tolerance
        large = SIDES * (sample.value - laws.offset(self.level, SIDES * self.watchlist.gross)) > 0
        several = ~laws.counted | (np.abs(sample.value - self.level) * sample.size >= _LEAST_EVENTS)
        sure = surprise > np.maximum(tolerance.threshold, tolerance.wander_threshold)
        # With nothing to expect yet, silence is still not health.
        due = ~(self.level * sample.size < SURE_TRAFFIC)
        stopped = laws.rate & (sample.value == 0) & due & tolerance.never_stops & (SIDES < 0)
        return (large & several & sure) | stopped

    def band(self, sample: Sample) -> Floats:
        """The top and the bottom of the range in which nearly all healthy readings of this size lie."""
        laws = self.watchlist.laws
        information = laws.information(self.level, np.where(sample.size > 0, sample.size, np.nan))
        spread = np.sqrt(self.tolerance.noise.total(information) / information)
        return laws.moved(self.level, SIDES * _BAND * spread)
