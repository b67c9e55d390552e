"""Normal, binomial and Poisson readings on one scale, so that one noise model and one CUSUM serve them all.

A reading's *deviance* is about N(0, 1) by chance alone, also for rare events. Its *effect*, the deviance over
the root of its *information*, does not grow with the window: it is in standard deviations for a mean, and
near the relative change for a share or a rate.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import kl_div

from monitoring.domain.arrays import Bools, Floats

_TINY = 1e-12


@dataclass(frozen=True)
class Laws:
    """The law of each series along the last axis. What is neither a share nor a rate is a mean."""

    share: Bools
    rate: Bools

    @property
    def counted(self) -> Bools:
        return self.share | self.rate

    def information(self, expected: Floats, size: Floats) -> Floats:
        return size * np.where(self.counted, expected, 1) * np.where(self.share, 1 - expected, 1)

    def deviance(self, value: Floats, expected: Floats, size: Floats) -> Floats:
        """The signed root of twice the log likelihood ratio.

        Examples
        --------
        Three errors where 0.1 were expected are 9 standard errors out, but only this surprising:

        >>> Laws(np.array([True]), np.array([False])).deviance(np.array([0.06]), 0.002, 50).round(1)
        array([3.8])
        """
        divergence = kl_div(value, expected) + np.where(self.share, kl_div(1 - value, 1 - expected), 0)
        squared = np.where(self.counted, 2 * np.maximum(divergence, 0), (value - expected) ** 2)
        return np.sign(value - expected) * np.sqrt(size * squared)

    def effect(self, level: Floats, expected: Floats) -> Floats:
        """How far `level` lies from `expected`: infinitely, or NaN, where the law does not allow it."""
        one = np.ones_like(expected)
        return np.abs(self.deviance(level, expected, one)) / np.sqrt(self.information(expected, one))

    def moved(self, expected: Floats, effect: Floats) -> Floats:
        """The level that lies `effect` above `expected`, or below it where `effect` is negative."""
        p = np.clip(expected, 0, 1)
        angle = np.arcsin(np.sqrt(p)) + effect * np.sqrt(p * (1 - p)) / 2
        share = np.sin(np.clip(angle, 0, np.pi / 2)) ** 2
        rate = expected * np.maximum(1 + effect / 2, 0) ** 2
        return np.where(self.share, share, np.where(self.rate, rate, expected + effect))

    def offset(self, expected: Floats, change: Floats) -> Floats:
        """The level after a change as people state it: relative for a rate, else in the value's unit."""
        relative = expected * (1 + np.abs(change)) ** (np.sign(change) * self.rate)
        return np.where(self.rate, relative, expected + change)

    def tilt(self, expected: Floats, level: Floats) -> Floats:
        """How far apart two levels are in the law's natural parameter: the mean, log odds or log rate."""
        return np.abs(self._natural(level) - self._natural(expected))

    def _natural(self, level: Floats) -> Floats:
        odds = np.maximum(level, _TINY) / np.where(self.share, np.maximum(1 - level, _TINY), 1)
        return np.where(self.counted, np.log(odds), level)
