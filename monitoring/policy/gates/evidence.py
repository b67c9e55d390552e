"""E-values, in logs. Under its null an e-value ever reaches 1/α with probability at most α.

That is Ville's inequality, and it is why a gate keeps its error rate however often it is read.
"""

from bisect import bisect_left
from math import log, sqrt

import numpy as np
from scipy.special import expit, log_ndtr, logsumexp

from monitoring.domain.errors import InputError

# The odds ratios that `evidence_above` bets on. Most of the stake is near a doubling, where canaries decide.
_ODDS_RATIOS = np.array([1.3, 1.9, 3.5, 20.0])
_STAKES = np.array([0.15, 0.6, 0.15, 0.1])
_RATES = expit(np.linspace(-15, 15, 3_001)).tolist()


def enough(alpha: float) -> float:
    """The evidence that rejects a null at level `alpha`."""
    if not 0 < alpha < 1:
        raise InputError(f"alpha must lie between 0 and 1, such as 0.05, but is {alpha}")
    return -log(alpha)


def evidence_positive(z: float, size: float, patience: float) -> float:
    """Against "the mean is zero or less", from the z-score of `size` observations.

    The likelihood ratio is averaged over a half-normal prior on the effect, in standard deviations, with
    variance 1 / `patience`. The test is sharpest at some ten times `patience` observations.

    Examples
    --------
    >>> [evidence_positive(z, 10_000, patience=400) > enough(0.05) for z in (2.0, 3.0)]
    [False, True]

    References
    ----------
    Robbins (1970), Annals of Mathematical Statistics 41(5), 1397-1409.
    """
    shrunk = z * sqrt(size / (size + patience))
    return log(2) - log(1 + size / patience) / 2 + shrunk**2 / 2 + float(log_ndtr(shrunk))


def evidence_above(events: float, trials: float, rate: float) -> float:
    """Against "events happen at `rate` or less". Exact for counts of any size."""
    ratios = events * np.log(_ODDS_RATIOS) - trials * np.log1p(rate * (_ODDS_RATIOS - 1))
    return float(logsumexp(ratios, b=_STAKES))


def evidence_below(events: float, trials: float, rate: float) -> float:
    """Against "events happen at `rate` or more"."""
    return evidence_above(trials - events, trials, 1 - rate)


def lowest_rate(events: float, trials: float, alpha: float) -> float:
    """A lower confidence sequence for a rate."""

    def is_plausible(rate: float) -> bool:
        return evidence_above(events, trials, rate) < enough(alpha)

    ruled_out = bisect_left(_RATES, True, key=is_plausible)
    return _RATES[ruled_out - 1] if ruled_out else 0.0
