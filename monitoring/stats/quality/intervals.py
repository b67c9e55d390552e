"""95% confidence intervals."""

import math
from typing import NamedTuple

from monitoring.domain.arrays import Floats

Z = 1.959963984540054


class Measured(NamedTuple):
    """A value and its 95% confidence interval."""

    value: float
    low: float
    high: float


def share(value: float, variance: float, size: float) -> Measured:
    """Wilson's interval for as many rows as `variance` implies, or for `size` rows where it is zero.

    Examples
    --------
    >>> [round(end, 3) for end in share(0.0, 0.0, 20)]
    [0.0, 0.0, 0.161]
    """
    spread = max(value * (1 - value), 0.0)
    n = spread / variance if spread > 1e-12 and variance > 1e-24 else size
    centre = (value + Z**2 / (2 * n)) / (1 + Z**2 / n)
    half = Z * math.sqrt(spread / n + Z**2 / (4 * n**2)) / (1 + Z**2 / n)
    return Measured(value, max(min(centre - half, value), 0.0), min(max(centre + half, value), 1.0))


def mean_loss(losses: Floats, weights: Floats) -> Measured:
    """A weighted mean of losses. They are skewed, so the interval is symmetric in the logarithm."""
    total = weights.sum()
    mean = float(weights @ losses / total)
    deviations = weights * (losses - mean)
    factor = math.exp(Z * math.sqrt(deviations @ deviations) / (total * mean)) if mean > 0 else 1.0
    return Measured(mean, mean / factor, mean * factor)
