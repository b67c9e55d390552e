"""Page's cumulative sum, and the limit that gives it a chosen time between false alarms."""

import numpy as np

from monitoring.domain.arrays import Floats

_OVERSHOOT = 1.166


def accumulate(total: float, step: float) -> float:
    """One step of the sum, where `step` is the reading less its expected value and the allowance.

    The change is dated to the step after the last zero.

    Examples
    --------
    >>> from itertools import accumulate as fold
    >>> list(fold([0.5, -1.0, 2.0, 1.5], accumulate, initial=0.0))
    [0.0, 0.5, 0.0, 2.0, 3.5]

    References
    ----------
    Page (1954), Biometrika 41, 100-115.
    """
    return max(0.0, total + step)


def limit_for(run_length: Floats, allowance: float) -> Floats:
    """The limit at which a one-sided sum of independent N(0, 1) steps alarms every `run_length` steps.

    Inverts Siegmund's approximation (exp(2kb) − 2kb − 1) / 2k², where b is the limit plus 1.166.

    Examples
    --------
    >>> limit_for(np.array([77.0, 738.0]), allowance=0.25).round(1)
    array([4., 8.])
    """
    target = 2 * allowance**2 * run_length + 1
    exponent = np.log(target)
    for _ in range(5):
        exponent = np.log(target + exponent)
    return exponent / (2 * allowance) - _OVERSHOOT
