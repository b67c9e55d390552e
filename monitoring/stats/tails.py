"""How far a healthy series strays on a day rarer than any that was seen."""

import numpy as np

from monitoring.domain.arrays import Bools, Floats

FEWEST_DAYS = 7
_ORDINARY = 2
"""The z-score that any day reaches."""
_FREAK = 4
"""A day more than this many times as bad as the others counts as no worse, for it may be a fault."""
_NORMAL_FREEDOM = 30
"""Normal days look like this once they are scaled by four weeks of others."""
_PROOF = 2.5
"""A log likelihood ratio."""
_WINSOR = 3
"""In medians of the absolute value: two standard deviations of a normal law."""


def tail_index(peaks: Floats) -> Floats:
    """Hill's estimate from the worst days, along the last axis but one.

    A day `r` times as rare is `r ** index` times as bad. The index is 0 where there are too few days.

    Examples
    --------
    >>> storms, calm = [2, 2, 3, 3, 4, 6, 9], [2, 2, 2, 2, 2, 3, 3]
    >>> tail_index(np.array([storms, calm]).T).round(1)
    array([0.7, 0.1])

    References
    ----------
    Hill (1975), The Annals of Statistics 3(5), 1163-1174.
    """
    if peaks.shape[-2] < FEWEST_DAYS:
        return np.zeros_like(peaks[..., 0, :])
    worst = np.sort(np.maximum(peaks, _ORDINARY), axis=-2)[..., -FEWEST_DAYS - 1 :, :]
    return np.log(np.minimum(worst[..., 1:, :] / worst[..., :1, :], _FREAK)).mean(axis=-2)


def rarely_exceeded(values: Floats, once_in: float) -> float:
    """Fit an exponential tail to the median and the 85th percentile, which one freak cannot move."""
    if len(values) < FEWEST_DAYS:
        return 0
    middle, high = np.quantile(values, [0.5, 0.85])
    return middle + (high - middle) * np.log(once_in * 0.5) / np.log(0.5 / 0.15)


def rare_day(levels: Floats, pooled: Bools, once_in: float) -> Floats:
    """For each series, the level that only one day in `once_in` passes in any series.

    Four weeks of one series say nothing of its tail, but those of twenty do. So each day is scaled by the
    other days of its series, as a future day would be, and one Student's law is fitted to them all.
    The result is 0 where there are too few days.

    Parameters
    ----------
    levels
        Days by series, centred on 0, and 0 where nothing was read.
    pooled
        The series that the law is fitted to.
    """
    # Only learning comes here, and the import would add half a second to every run.
    from scipy.stats import t as student

    days = np.count_nonzero(levels, axis=0)
    if not (pooled := pooled & (days >= FEWEST_DAYS)).any():
        return np.zeros(len(days))
    size = np.abs(levels)
    size = np.minimum(size, _WINSOR * np.nanmedian(np.where(size > 0, size, np.nan)[:, pooled]))
    on_other_days = (size.sum(axis=0) - size)[:, pooled] / (days[pooled] - 1)
    scaled = (levels[:, pooled] / on_other_days)[levels[:, pooled] != 0]
    heavy, light = student.fit(scaled, floc=0), student.fit(scaled, floc=0, fdf=_NORMAL_FREEDOM)
    # A few series seem heavy-tailed by chance, which would cost small shifts their alarm for nothing.
    proven = student.nnlf(light, scaled) - student.nnlf(heavy, scaled) > _PROOF
    freedom, _, scale = heavy if proven else light
    furthest = student.isf(1 / (2 * pooled.sum() * once_in), freedom, scale=scale)
    return furthest * size.sum(axis=0) / np.maximum(days, 1)
