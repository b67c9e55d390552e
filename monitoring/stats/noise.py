"""How healthy readings scatter around their cycle: sampling noise, jitter between windows, and wander."""

from dataclasses import dataclass

import numpy as np

from monitoring.domain.arrays import Floats

_JITTER_TO_SAMPLING = np.append(0, 2.0 ** np.arange(-4, 15))
_WANDER_LAGS = 3
_PLAUSIBLE_WANDER = 0.3**2


@dataclass(frozen=True)
class Noise:
    """The variance of each series' effect is sampling / information + jitter + wander.

    More rows shrink the first part, more windows average out the second, and nothing shrinks the third.
    """

    sampling: Floats
    jitter: Floats
    wander: Floats

    def passing(self, information: Floats) -> Floats:
        """The variance of a window's deviance that the next window does not share."""
        return self.sampling + self.jitter * information

    def total(self, information: Floats) -> Floats:
        return self.passing(information) + self.wander * information

    def weighed(self, deviance: Floats, information: Floats) -> Floats:
        """Each window's evidence and precision, both of which add up over a run of windows."""
        return np.array([deviance * np.sqrt(information), information]) / self.passing(information)

    def z_score(self, evidence: Floats, precision: Floats) -> Floats:
        """Of a run of windows that share their wander."""
        return evidence / np.sqrt(precision + self.wander * precision**2 + 1e-9)

    def widened(self, factor: Floats) -> "Noise":
        """With the standard deviations multiplied by `factor`."""
        return Noise(self.sampling * factor**2, self.jitter * factor**2, self.wander * factor**2)


def fit_noise(deviance: Floats, information: Floats) -> Noise:
    """Fit by maximum likelihood on held-out deviances (windows by series, both 0 where nothing was read)."""
    read = information > 0
    count = read.sum(axis=0)
    typical = information.sum(axis=0) / count
    squared = deviance**2
    fits = []
    for ratio in _JITTER_TO_SAMPLING:
        shape = 1 + ratio * information / typical
        scatter = (squared / shape).sum(axis=0) / count
        # Never quieter than independent rows would be.
        sampling = np.maximum(scatter, 1)
        misfit = np.log(shape).sum(axis=0) / count + np.log(sampling) + scatter / sampling
        # Where windows are all one size the fits tie. Prefer the one that stays safe if traffic grows.
        fits.append((misfit + np.log(sampling) / count, sampling, sampling * ratio / typical))
    misfits, samplings, levels = np.array(fits).transpose(1, 0, 2)
    best = misfits.argmin(axis=0), np.arange(len(count))
    sampling, level = samplings[best], levels[best]
    wander = _shared_by_neighbours(deviance, information, sampling + level * information)
    return Noise(sampling, np.maximum(level - wander, 0), wander)


def _shared_by_neighbours(deviance: Floats, information: Floats, variance: Floats) -> Floats:
    """The covariance of effects with the next few that were read, weighted by precision."""
    precision = information / variance
    weighted = deviance * np.sqrt(information) / variance
    # The deviance of a rare event leans negative, which must not pass for a lasting level.
    weighted -= precision * weighted.sum(axis=0) / precision.sum(axis=0)
    read_first = np.argsort(information == 0, axis=0, kind="stable")

    def lagged_products(values: Floats) -> Floats:
        values = np.take_along_axis(values, read_first, axis=0)
        return np.sum([(values[lag:] * values[:-lag]).sum(axis=0) for lag in range(1, _WANDER_LAGS + 1)], 0)

    weight = np.maximum(lagged_products(precision), 1e-12)
    # From a handful of rare events the estimate is mostly its own error, and would blind the sum for nothing.
    error = 1 / np.sqrt(weight)
    return np.maximum(lagged_products(weighted) / weight - 2 * error**2 / (error + _PLAUSIBLE_WANDER), 0)


def excursions(deviance: Floats, information: Floats, noise: Noise, lengths: list[int]) -> Floats:
    """For each window, the z-score of the most surprising run of windows that ends there, up and down.

    Returns an array of (2, windows, series), never negative.
    """
    evidence, precision = np.cumsum(noise.weighed(deviance, information), axis=1)
    worst = np.zeros((2, *deviance.shape))
    for length in lengths:
        run_evidence, run_precision = evidence.copy(), precision.copy()
        run_evidence[length:] -= evidence[:-length]
        run_precision[length:] -= precision[:-length]
        z = noise.z_score(run_evidence, run_precision)
        worst = np.maximum(worst, [z, -z])
    return worst
